"""A run that restarts is let go, and its successor is stored, in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.runs import SUCCESSOR_INPUTS
from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.states import UNWIND
from flowc.engine.families import Offspring
from flowc.engine.holdings import fetch, hold, mentioned
from flowc.engine.hosts import Host
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.media import Media
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.stores.protocol import Launch, Store
from flowc.engine.tenure import Tenure

_FIRST: Final = "restart.first"
"""By a successor's id, that of the run which its chain began with."""
_LATEST: Final = "restart.latest"
"""By the id of a chain's first run, that of its newest."""


class Upgrades:
    """Says what graph a successor has. The host, which knows of deployments, sets `choose`."""

    def __init__(self, _: Resources) -> None:
        self.choose: Callable[[Program, Launch], tuple[Program, Launch]]
        self.choose = lambda program, launch: (program, launch)


class RestartingTenure(Tenure):
    """For a graph that may restart. `successor` is stored and claimed, and has yet to be driven."""

    def __init__(self, replica: Replica, host: Host, resources: Resources) -> None:
        super().__init__(replica, host, resources)
        self._resources = resources
        self._planned: Offspring | None = None
        self.successor: Offspring | None = None

    def prepare(self) -> bool:
        if is_ready := super().prepare():
            try:
                self._planned = heir_of(self._replica, self._scribe.entries, self._resources)
            except Exception as error:
                self.fail(error)
                return False
        return is_ready

    def write(self) -> None:
        super().write()
        if self.released and (heir := self._planned) and succeed(self._store, self._run_id, heir):
            self.successor = heir


def heir_of(replica: Replica, unwritten: Sequence[Entry], resources: Resources) -> Offspring | None:
    """The successor that the run has ended by asking for, unless that has been stored before."""
    interpreter, old, store = replica.interpreter, replica.launch, resources.store
    outcome, ending = interpreter.outcome or ("", {})
    if outcome != UNWIND or SUCCESSOR_INPUTS not in ending or latest_of(store, old.id) != old.id:
        return None
    inputs, now = ending[SUCCESSOR_INPUTS], resources.clock.now()
    id, settings = ending["output"]["successor"], settings_after(old)
    launch = Launch(id, old.program, old.flow, inputs, settings, now)
    program, launch = resources.get(Upgrades).choose(interpreter.program, launch)
    queued = (entry for queue in interpreter.signals.values() for entry in queue)
    sent = sorted(queued, key=lambda entry: entry.seq)
    if interpreter.root.cancelled:  # It came while `finally` ran.
        journal = (*store.entries(old.id), *unwritten)
        sent += [entry for entry in journal if entry.kind == "cancel"][:1]
    entries = [replace(entry, seq=seq, at=now) for seq, entry in enumerate(sent, 1)]
    media = media_in([inputs, *(entry.value for entry in entries)], store, old.id)
    return Offspring(launch, program, media, entries)


def succeed(store: Store, run_id: str, heir: Offspring) -> bool:
    """Within the transaction that lets the run go. False if the heir's id is taken."""
    if created := create(store, heir):
        records, heir_id = store.records, heir.launch.id
        first = records.get(_FIRST, run_id) or run_id
        records.put(_FIRST, heir_id, first, heir_id)
        records.put(_LATEST, first, heir_id, heir_id)
    return created


def settings_after(launch: Launch) -> dict[str, Json]:
    """Those of a run that this one leads to. A host may know the ancestor's flow, and its tools."""
    ancestor = {"id": launch.id, "flow": launch.entry}
    return {"ancestor": ancestor} | launch.settings | {"started_by": launch.id}


def media_in(value: Json, store: Store, run_id: str) -> list[Media]:
    """Those of the run's that the value refers to."""
    held = store.media(run_id)
    return [fetch(store, run_id, it) for it in mentioned(text_of(value), held)] if held else []


def create(store: Store, offspring: Offspring) -> bool:
    """Within a transaction. False if its id is taken."""
    launch = offspring.launch
    if created := store.create(launch, offspring.program.text):
        hold(store, launch.id, offspring.media)
        if offspring.entries:
            store.append(launch.id, offspring.entries, None)
    return created


def latest_of(store: Store, run_id: str) -> str:
    """The newest run of the chain that this one is in, even if it has been pruned itself."""
    latest = store.records.get(_LATEST, store.records.get(_FIRST, run_id) or run_id)
    if latest and ((info := store.info(run_id)) is None or info.status == "stopped"):
        return str(latest)
    return run_id
