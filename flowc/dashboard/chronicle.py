"""All that a run has done, found by replaying its journal and extended as the journal grows."""

from __future__ import annotations

import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Final, Literal, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import ERROR, INTERRUPTED, TIMEOUT, UNWIND, Effect
from flowc.dashboard.sites import Fact, site_of
from flowc.engine.archive import Archive
from flowc.engine.events import StepKind
from flowc.engine.interpreter.frames import key_of
from flowc.engine.interpreter.passages import BLOCKED, Passage
from flowc.engine.interpreter.program import Program, Step
from flowc.engine.journal import Entry
from flowc.engine.migrations import amended, original_inputs
from flowc.engine.replay import Replica, taken_back
from flowc.engine.spending import Spending, add_spending
from flowc.engine.steps import describe
from flowc.engine.stores.protocol import Launch
from flowc.engine.traces import spending_by_path, steps_around

Standing: TypeAlias = Literal["running", "waiting", "completed", "failed", "cancelled"]

_RUNS_KEPT: Final = 8
_ENDINGS: Final[dict[str, Standing]] = {
    ERROR: "failed",
    TIMEOUT: "failed",
    INTERRUPTED: "failed",
    UNWIND: "cancelled",
}


@dataclass(slots=True, eq=False)
class Visit:
    """One attempt at a state that takes time."""

    path: str
    site: str
    step: Step
    known_as: tuple[StepKind, str] | None
    """None for a state that only serves another."""
    agent: str | None
    started_at: float
    started: int
    """Many things happen at one time, so their order is kept as well."""
    input: Json = None
    ended_at: float | None = None
    ended: int | None = None
    outcome: str = BLOCKED
    value: Json = None
    parent: Visit | None = None
    children: list[Visit] = field(default_factory=list)

    @property
    def box(self) -> str:
        """The site of the step that it serves, as an approval serves a call."""
        return self.site.removesuffix(self.step.id) + self.step.name


class Chronicle:
    def __init__(self, program: Program, launch: Launch) -> None:
        self.program, self.launch = program, launch
        self.seq, self.last_at = 0, launch.at
        self.visits: dict[str, Visit] = {}
        self.top: list[Visit] = []
        self.at_box: defaultdict[str, list[Visit]] = defaultdict(list)
        self.facts: set[Fact] = set()
        self.spent: defaultdict[str, Spending] = defaultdict(dict)
        self._replica = Replica.begin(program, launch, recording=True)
        self._ends: defaultdict[str, Counter[Standing]] = defaultdict(Counter)
        self._failures: set[str] = set()
        self._frames: defaultdict[str, Counter[Standing]] = defaultdict(Counter)
        self._open_frames: dict[str, str] = {}
        self._open: dict[str, Visit] = {}
        self._busy: set[str] = set()
        self._order = 0

    @property
    def is_finished(self) -> bool:
        return self._replica.interpreter.outcome is not None

    def extend(self, entries: Sequence[Entry]) -> None:
        """Only a whole journal may hold a rewind or a migration."""
        self._replica.catch_up(entries)
        interpreter = self._replica.interpreter
        passages, interpreter.passages = interpreter.passages or [], []
        for passage in passages:
            self._note(passage)
        gone, entries = taken_back(entries), amended(entries)
        for path, given in original_inputs(entries).items():
            if visit := self.visits.get(path):
                visit.input = given
        for path, spent in spending_by_path(entries, gone).items():
            add_spending(self.spent[path], spent)
        if entries:
            self.seq, self.last_at = entries[-1].seq, entries[-1].at
        effects = (path for path, visit in self._open.items() if type(visit.step.state) is Effect)
        self._busy = {around for path in effects for around in (path, *steps_around(path))}

    def standing_of(self, visit: Visit) -> Standing:
        if visit.ended is not None:
            return _ENDINGS.get(visit.outcome, "completed")
        return "running" if visit.path in self._busy else "waiting"

    def counts(self) -> dict[str, Counter[Standing]]:
        """By site. An attempt that has been made again does not count."""
        counts = defaultdict(Counter, {site: +ends for site, ends in self._ends.items()})
        for visit in self._open.values():
            counts[visit.site][self.standing_of(visit)] += 1
        return counts

    def items_of(self, site: str) -> Counter[Standing]:
        """How the children of a fork over items stand."""
        items = +self._frames.get(f"{site}/", Counter())
        busy = {path.rpartition("/")[0] + "/" for path in self._busy}
        for path, prefix in self._open_frames.items():
            if prefix == f"{site}/":
                items["running" if path in busy else "waiting"] += 1
        return items

    def _note(self, passage: Passage) -> None:
        frame, id = passage.frame.path, passage.step.id
        if (prefix := self._open_frames.get(frame)) is None:
            prefix = self._open_frames[frame] = site_of(frame)
        site = site_of(prefix + id) if ":" in id else prefix + id
        self._order += 1
        self.facts.add(site)
        visit = None
        if passage.began_at is not None:
            visit = self.visits.get(passage.path) or self._begin(passage, site, passage.began_at)
            visit.started_at = passage.began_at  # Later, if the run was resumed.
            if passage.outcome == BLOCKED:
                visit.input = passage.value
                return
            self._open.pop(visit.path, None)
            visit.ended, visit.ended_at = self._order, passage.at
            visit.outcome, visit.value = passage.outcome, passage.value
        standing = _ENDINGS.get(passage.outcome, "completed")
        self._ends[site][standing] += 1
        if visit and standing == "failed":
            self._failures.add(key_of(visit.path))
        self.facts.add((prefix, id, passage.route.index if passage.route else -1))
        if passage.route is None:
            self._frames[self._open_frames.pop(frame)][standing] += 1

    def _begin(self, passage: Passage, site: str, at: float) -> Visit:
        path, known_as = passage.path, describe(passage.step, self.program.module)
        agent = known_as[1] if known_as and known_as[0] == "agent" else passage.frame.title
        visit = Visit(path, site, passage.step, known_as, agent, at, self._order)
        self.visits[path] = self._open[path] = visit
        if (key := key_of(path)) in self._failures:
            self._failures.remove(key)
            self._ends[site]["failed"] -= 1
        if known_as:
            around = (self.visits.get(outer) for outer in reversed([*steps_around(path)]))
            visit.parent = next((outer for outer in around if outer and outer.known_as), None)
            (visit.parent.children if visit.parent else self.top).append(visit)
            self.at_box[visit.box].append(visit)
        return visit


@dataclass(slots=True)
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    chronicle: Chronicle | None = None


class Chronicles:
    """Those of the runs that were last looked at. Any thread may use it."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._lock = threading.Lock()
        self._slots: OrderedDict[tuple[str, float], _Slot] = OrderedDict()

    @contextmanager
    def of(self, run_id: str) -> Iterator[Chronicle]:
        """The run as the store has it now. It stays still until the block ends."""
        key = run_id, self._archive.info(run_id).started_at  # A pruned run's id can be used again.
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
            if len(self._slots) > _RUNS_KEPT:
                self._slots.popitem(last=False)
        with slot.lock:
            known, slot.chronicle = slot.chronicle, None  # One that fails midway is dropped.
            slot.chronicle = self._caught_up(run_id, known)
            yield slot.chronicle

    def _caught_up(self, run_id: str, known: Chronicle | None) -> Chronicle:
        store = self._archive.store
        if known:
            news = store.entries(run_id, after=known.seq)
            if not any(entry.kind in ("rewind", "migration") for entry in news):
                if news:
                    known.extend(news)
                return known
        while True:
            launch, entries = self._archive.launch(run_id), store.entries(run_id)
            if store.pinned(run_id) == launch.program:  # Else a migration came between the reads.
                chronicle = Chronicle(self._archive.program(launch), launch)
                chronicle.extend(entries)
                return chronicle
