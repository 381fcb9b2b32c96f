"""The schedules in a store, and what a deployment or a person does to them."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Final, Literal

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.schedules import Schedule
from flowc.compiler.ir.semantics.calendars import BadCalendar, next_tick
from flowc.engine.errors import Refused
from flowc.engine.stores.protocol import FINISHED, Store
from flowc.engine.succession import latest_of
from flowc.runtime.launching import name_of

if TYPE_CHECKING:
    from flowc.flows import Flow

_KIND: Final = "schedule"


@dataclass(frozen=True)
class Tick:
    at: int
    outcome: Literal["starting", "started", "skipped", "refused"]
    """`starting` is a promise in the store, which any keeper that sees it carries out."""
    run: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Standing:
    """A deployed schedule, and how far it has come."""

    name: str
    schedule: Schedule
    """Its `flow` is the name that the flow is deployed under."""
    file: str | None
    due: int
    """The first tick that has not been dealt with."""
    paused: bool = False
    last: Tick | None = None
    runs: tuple[str, ...] = ()
    """Those of its runs that a tick could overlap."""


class Timetable:
    """`put` and `remove` are called inside the store's transaction. The rest make their own."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Standing]:
        return [_read(record) for record in self._store.records.all(_KIND).values()]

    def find(self, name: str) -> Standing | None:
        record = self._store.records.get(_KIND, name) if name.isidentifier() else None
        return _read(record) if record else None

    def get(self, name: str) -> Standing:
        if standing := self.find(name):
            return standing
        names = ", ".join(each.name for each in self.all())
        others = f"there are: {names}" if names else "`flowc deploy` stores those of a file"
        raise Refused(f"there is no schedule {name!r:.60}; {others}")

    def put(self, standing: Standing) -> Standing:
        record = asdict(standing) | {
            "schedule": standing.schedule.model_dump(),
            "runs": list(standing.runs),
        }
        self._store.records.put(_KIND, standing.name, record)
        return standing

    def remove(self, name: str) -> None:
        self._store.records.delete(_KIND, name)

    def pause(self, name: str) -> Standing:
        with self._store.transaction():
            return self.put(replace(self.get(name), paused=True))

    def resume(self, name: str, now: float) -> Standing:
        """It also brings back a schedule that a wrong clock has sent into the future."""
        with self._store.transaction():
            standing = self.get(name)
            due = _first_tick(name, standing.schedule, now)
            due = due if standing.paused else min(due, standing.due)
            return self.put(replace(standing, paused=False, due=due))

    def delete(self, name: str) -> Standing:
        with self._store.transaction():
            standing = self.get(name)
            self.remove(name)
        return standing

    def going(self, standing: Standing) -> tuple[str, ...]:
        """The runs, or their successors, that keep it from starting another."""
        if standing.schedule.on_overlap == "run":
            return ()
        infos = (self._store.info(latest_of(self._store, run_id)) for run_id in standing.runs)
        return tuple(info.id for info in infos if info and info.status not in FINISHED)

    def with_run(self, standing: Standing, run_id: str) -> Standing:
        return replace(standing, runs=tuple(dict.fromkeys((*self.going(standing), run_id))))


def sync(store: Store, flow: Flow, now: float) -> None:
    """Makes the stored schedules of a file those that it declares, in the caller's transaction."""
    timetable, file = Timetable(store), _file_of(flow)
    deployed = {name: name_of(flow.ir, name) for name in flow.ir.flows}
    declared = {name: it.but(flow=deployed[it.flow]) for name, it in flow.ir.schedules.items()}
    stored = {standing.name: standing for standing in timetable.all()}
    for name, standing in stored.items():
        target, is_of_this_file = standing.schedule.flow, file and standing.file == file
        if name not in declared:
            if is_of_this_file or target == deployed[flow.name]:
                timetable.remove(name)
        elif not (is_of_this_file or target in deployed.values()):
            raise Refused(
                f"the schedule {name} already starts the flow {target} of another "
                f"file; rename one, or run `flowc schedules delete {name}`"
            )
    for name, schedule in declared.items():
        due = _first_tick(name, schedule, now)
        old = stored.get(name) or Standing(name, schedule, file, due)
        if _timing(old.schedule) == _timing(schedule):
            due = old.due
        timetable.put(replace(old, schedule=schedule, file=file, due=due))


def _timing(schedule: Schedule) -> object:
    return schedule.every, schedule.cron, schedule.timezone


def _first_tick(name: str, schedule: Schedule, now: float) -> int:
    try:
        return next_tick(schedule, now)
    except BadCalendar as error:
        raise Refused(f"the schedule {name}: {error}") from None


def _file_of(flow: Flow) -> str | None:
    path = flow.folder / Path(flow._source.name).name if flow._source else None
    return str(path) if path and path.is_file() else None


def _read(record: dict[str, Json]) -> Standing:
    parts: dict[str, Json] = {
        "schedule": Schedule(**record["schedule"]),
        "last": record["last"] and Tick(**record["last"]),
        "runs": tuple(record["runs"]),
    }
    return Standing(**record | parts)
