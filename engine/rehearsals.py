"""Interpreters that go through a journal again in order to watch it, or to stop part of the way.

They extend the interpreter's own steps, so that a live run pays nothing for them.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from flowc.compiler.ir.states import Wait
from flowc.engine.interpreter.core import PAUSE, Command, Interpreter
from flowc.engine.interpreter.frames import Frame, Operation, Outcome
from flowc.engine.interpreter.program import Program, Step
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica, at_rest
from flowc.engine.stores.protocol import Launch


class Rehearsal(Interpreter):
    """Starts as the run did."""

    def __init__(self, program: Program, launch: Launch) -> None:
        vars(self).update(vars(at_rest(program, launch)))
        self._launch = launch

    def through(self, entries: Sequence[Entry]) -> Self:
        Replica.starting(self, self._launch).catch_up(entries)
        return self


class Straightener(Rehearsal):
    """Finds the journal that the run would have had if it had never been rewound."""

    def __init__(self, program: Program, launch: Launch) -> None:
        super().__init__(program, launch)
        self.applied: list[Entry] = []

    def apply(self, entry: Entry) -> list[Command]:
        if entry.kind not in ("result", "late"):
            self.applied.append(entry)
        return super().apply(entry)

    def _receive(self, operation: Operation, entry: Entry) -> None:
        if entry.kind != "signal":
            self.applied.append(replace(entry, kind="result", at=self.now))
        super()._receive(operation, entry)


@dataclass(frozen=True, slots=True)
class Arrival:
    """A frame coming to a step as it was written, which may be several states."""

    path: str
    name: str
    moment: int
    """How many states the run had entered by then."""


class Scout(Rehearsal):
    """Finds the arrivals that a path or a step's name can mean."""

    def __init__(self, program: Program, launch: Launch, wanted: str) -> None:
        super().__init__(program, launch)
        self.names: set[str] = set()
        """Of the steps in the source that the run came to."""
        self._wanted = wanted
        self._moment = 0
        self._latest: dict[Frame, Arrival] = {}
        self._counts: Counter[str] = Counter()
        self._at_path: Arrival | None = None
        self._blocking: dict[Arrival, None] = {}
        self._any: list[Arrival] = []

    @property
    def found(self) -> list[Arrival]:
        """A path that is in the journal comes first, and a pure step last."""
        if self._at_path:
            return [self._at_path]
        exact = [arrival for arrival in self._any if arrival.path == self._wanted]
        return list(self._blocking) or exact or self._any

    def _enter(self, frame: Frame) -> Outcome | None:
        step, latest = frame.step, self._latest.get(frame)
        if latest is None or latest.name != step.name:
            path = frame.path + step.name
            self._counts[path] += 1
            path += f"#{self._counts[path]}" if self._counts[path] > 1 else ""
            arrival = self._latest[frame] = Arrival(path, step.name, self._moment)
            if step.state.position:
                self.names.add(step.name)
                if self._wanted in (path, step.name):
                    self._any.append(arrival)
        self._moment += 1
        return super()._enter(frame)

    def _block(self, frame: Frame) -> Outcome | None:
        is_first = not frame.visits
        finished = super()._block(frame)
        arrival, path = self._latest[frame], frame.visit_path()
        if _asks_afterwards(frame.step):
            arrival = replace(arrival, moment=self._moment - 1)
        if frame.step.id == self._wanted and frame.visits[frame.step.id][1] == 0:
            self._blocking[replace(arrival, path=path)] = None
        if path == self._wanted:
            # An agent's first request is its call, which is where its prompt is worked out.
            opens_agent = (
                is_first and self.program.module.graphs[frame.routine.name].role == "agent"
            )
            caller = self._latest.get(frame.parent) if opens_agent and frame.parent else None
            self._at_path = caller or replace(arrival, path=path)
        return finished

    def _end(self, frame: Frame, finished: Outcome) -> None:
        self._latest.pop(frame, None)
        super()._end(frame, finished)


def _asks_afterwards(step: Step) -> bool:
    """Whether it is a question about a call that has been made, and is not to be made again."""
    state = step.state
    return isinstance(state, Wait) and state.question in ("review", "once") and step.id != step.name


class _Arrived(Exception):
    def __init__(self, frame: Frame) -> None:
        self.frame = frame


class Halter(Rehearsal):
    """Stops at an arrival, in a state that a new run can start from."""

    def __init__(self, program: Program, launch: Launch, arrival: Arrival) -> None:
        super().__init__(program, launch)
        self._states_left = arrival.moment

    def halt(self, entries: Sequence[Entry]) -> Frame:
        """Returns the frame that has arrived."""
        try:
            self.through(entries)
        except _Arrived as arrived:
            return arrived.frame
        raise AssertionError("the same entries took the run another way")

    def pause(self, arrived: Frame, results: Iterable[Entry], now: float) -> None:
        """Take these results, but let nothing follow from them, or from the arrival, just yet.

        So a driver that takes the run over does not mistake those steps for ones cut short.
        """
        self.spares.clear()
        for entry in results:
            self._receive(self.pending[entry.subject], entry)
        self.runnable.appendleft(arrived)
        self.seq, self.now = 0, now
        self._open(PAUSE, "pause", self.root, 0)

    def _enter(self, frame: Frame) -> Outcome | None:
        if not self._states_left:
            raise _Arrived(frame)
        self._states_left -= 1
        return super()._enter(frame)
