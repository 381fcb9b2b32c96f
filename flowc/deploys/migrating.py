"""Moving waiting runs to a new version of their flow: which runs, and the one write for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from sys import maxsize
from typing import TYPE_CHECKING, Final, Literal

from flowc.compiler.ir.module import Module
from flowc.compiler.ir.references import reachable
from flowc.deploys.moves import Move, plan
from flowc.deploys.retracing import Obstacle
from flowc.engine.archive import Archive
from flowc.engine.errors import Refused, StoreError
from flowc.engine.interpreter.program import Program
from flowc.engine.stores.protocol import Launch, Store
from flowc.flows import Flow
from flowc.runtime.launching import program_for

if TYPE_CHECKING:
    from flowc.runtime.engine import Engine

_ATTEMPTS: Final = 3


@dataclass(frozen=True, slots=True)
class Migration:
    """What came of one run. `movable` is a dry run's `moved`; `current` needed no moving."""

    id: str
    status: Literal["moved", "movable", "current", "refused"]
    reason: str | None = None


def movable(engine: Engine, old: Module | None, new: Flow) -> list[tuple[str, str | None]]:
    """Each waiting run of the old version, with the reason if it cannot move to the new."""
    migrations = migrate(engine._core.archive, new, None, old, engine._core.clock.now, dry_run=True)
    return [(migration.id, migration.reason) for migration in migrations]


def migrate(
    archive: Archive,
    flow: Flow,
    run_ids: Sequence[str] | None,
    old: Module | None,
    clock: Callable[[], float],
    dry_run: bool,
) -> list[Migration]:
    is_of_old = _test_for_version(archive, old) if old else lambda _: True
    if run_ids is None:
        wanted = is_of_old if old else lambda launch: _is_of_the_file(archive, launch, flow)
        launches = [launch for launch in _waiting(archive.store, flow) if wanted(launch)]
    else:
        launches = [archive.launch(run_id) for run_id in dict.fromkeys(run_ids)]
    return [
        _migrate_one(archive, launch.id, flow, clock, dry_run)
        if is_of_old(launch)
        else Migration(launch.id, "refused", "it is not a run of the old version")
        for launch in launches
    ]


# Choosing runs


def _waiting(store: Store, flow: Flow) -> Iterator[Launch]:
    """Oldest first."""
    entries = [flow._chosen] if flow._chosen else flow.ir.flows
    for info in reversed(store.runs(maxsize, "waiting")):
        if (launch := store.launch(info.id)) and launch.entry in entries:
            yield launch


def _test_for_version(archive: Archive, module: Module) -> Callable[[Launch], bool]:
    version, hash_of = Program(module), cache(lambda program: program.module.hash())

    def is_of_it(launch: Launch) -> bool:
        if launch.entry not in module.flows:
            return False
        wanted = program_for(version, launch.entry, launch.settings)
        return bool(hash_of(wanted) == hash_of(archive.program(launch)))

    return is_of_it


def _is_of_the_file(archive: Archive, launch: Launch, flow: Flow) -> bool:
    then = _file_of(archive.program(launch).module, launch.entry)
    today = _file_of(flow.ir, launch.entry)
    return Path(launch.settings["folder"], then) == flow.folder / today


def _file_of(module: Module, flow: str) -> str:
    graphs = (module.graphs[name] for name in reachable(module, module.flows[flow].graph))
    places = (state.position for graph in graphs for state in graph.states.values())
    return next((place.file for place in places if place), "")


# Moving one


def _migrate_one(
    archive: Archive, run_id: str, flow: Flow, clock: Callable[[], float], dry_run: bool
) -> Migration:
    """The proof holds no lock. If the run goes on meanwhile, it is made again."""
    for _ in range(_ATTEMPTS):
        try:
            if (status := archive.info(run_id).status) != "waiting":
                raise Obstacle(f"it is {status}, and only a waiting run can move")
            move = plan(archive, run_id, flow, clock())
        except (Obstacle, Refused, StoreError) as obstacle:
            return Migration(run_id, "refused", str(obstacle))
        if move is None:
            return Migration(run_id, "current")
        if dry_run:
            return Migration(run_id, "movable")
        if _commit(archive.store, move):
            return Migration(run_id, "moved")
    return Migration(run_id, "refused", "it keeps going on, or has a message waiting; try again")


def _commit(store: Store, move: Move) -> bool:
    run_id, is_claimed = move.launch.id, False
    try:
        with store.transaction():
            info = store.info(run_id)
            has_news = store.entries(run_id, after=move.entry.seq - 1) or store.mail(run_id)
            if not info or info.status != "waiting" or has_news or not store.claim(run_id):
                return False
            is_claimed = True
            store.repin(move.launch, move.program.text)
            store.append(run_id, [move.entry], move.snapshot)
            return store.release(run_id, "waiting", info.wake_at)
    except BaseException:
        if is_claimed:
            store.abandon(run_id)
        raise
