"""The interpreter: journal entries go in, commands come out.

A run is a tree of frames. Each walks one graph, through `set` states, until it blocks: on an
operation (`effect`, `wait`) or on children (`call`, `fork`). An entry settles one operation, and
the interpreter then runs every frame that can run, depth first, until all are blocked again. It
reads no clock but the entries' own, so the same entries always rebuild the same state.

A frame may also block on cells. Once a cell has changed and no frame can run, those frames look
again, in the order that they blocked, and the first whose wait is over runs. If none can ever be,
the first fails.

Cancellation is a flag, which goes down the tree. A cancelled frame finishes its current blocking
state, and every later one that is not shielded, as `unwind`; pure states between them still run.
A parent goes on only when all its children have ended, so none outlives it.

Pure work comes in slices, which count states and the work of their expressions. When a slice is
used up the interpreter asks for a pause, whose end is an entry like any other: a busy loop can be
cancelled, and replays to the very same step.
"""

import heapq
from collections import deque
from dataclasses import dataclass
from typing import Final, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.states import (
    ERROR,
    INTERRUPTED,
    OK,
    TIMEOUT,
    UNWIND,
    Call,
    Effect,
    End,
    Fork,
    Set,
    Wait,
)
from flowc.engine.interpreter.digests import Digests
from flowc.engine.interpreter.failures import error_of, located, traced
from flowc.engine.interpreter.frames import Frame, Operation, OperationKind, Outcome
from flowc.engine.interpreter.joins import Join
from flowc.engine.interpreter.passages import BLOCKED, Passage
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry

MAX_DEPTH: Final = 100
STATE_WORK: Final = 2_000
"""What a state takes, before the size of its values."""
WORK_PER_SLICE: Final = 20_000 * STATE_WORK
"""Journals record the pauses that follow from these, and from `semantics.work`: they are fixed."""
PAUSE: Final = "(pause)"
CANCELLED: Final[Outcome] = (UNWIND, {"status": "cancelled", "output": None})
_DONE: Final[Outcome] = (OK, None)


@dataclass(slots=True)
class Start:
    operation: Operation


@dataclass(slots=True)
class Stop:
    operation: Operation


@dataclass(slots=True)
class Report:
    """An error that came too late to decide anything, but must not go unseen."""

    error: dict[str, Json]


Command: TypeAlias = Start | Stop | Report


class Interpreter:
    def __init__(self, program: Program, graph: str, now: float, recording: bool = False) -> None:
        routine = program.routine(graph)
        self.program = program
        self.root = Frame("", routine, routine.start, Scope())
        self.now = now
        self.seq = 0
        self.outcome: Outcome | None = None
        self.pending: dict[str, Operation] = {}
        self.runnable: deque[Frame] = deque()
        self.watchers: list[Frame] = []
        self.signals: dict[str, deque[Entry]] = {}
        self.spares: dict[str, Entry] = {}
        """Results from before a rewind, for operations that the run has not reached again."""
        self.passages: list[Passage] | None = [] if recording else None
        """If asked for: each state that blocked or finished, for those who watch the run."""
        self._reached: list[tuple[int, str]] = []
        """A heap of the spares whose operations are open, so that they apply in journal order."""
        self._commands: list[Command] = []
        self._digests = Digests()
        self._meter = self.root.scope.meter

    def begin(self, inputs: dict[str, Json]) -> list[Command]:
        self.root.scope.update(inputs)
        self.runnable.append(self.root)
        return self._run()

    def apply(self, entry: Entry) -> list[Command]:
        self.seq, self.now = entry.seq, entry.at
        match entry.kind:
            case "result":
                self._receive(self.pending[entry.subject], entry)
            case "signal":
                self._receive_signal(entry)
            case "cancel":
                self._cancel([self.root])
            case "rewind":
                for operation in self.pending.values():
                    if operation.kind in ("deadline", "effect"):
                        operation.began_at = entry.at
                    if operation.kind == "effect":
                        operation.frame.blocked_at = entry.at
        return self._run() if entry.kind != "late" else []

    def awaits(self, operation: Operation) -> bool:
        return self.pending.get(operation.id) is operation

    def expects(self, entry: Entry) -> bool:
        operation = self.pending.get(entry.subject)
        return operation is not None and operation.digest == entry.digest

    def vacate(self, operation: Operation) -> None:
        """Let the forks above it that outlive a failure go on, as if it had failed."""
        frame = operation.frame.parent
        while frame:
            join, state = frame.join, frame.step.state
            if join and join.limit and isinstance(state, Fork) and state.collect:
                join.limit += 1
                self._fill(frame, join)
            frame = frame.parent
        self._run()

    # Taking entries

    def _receive(self, operation: Operation, entry: Entry) -> None:
        frame = operation.frame
        if entry.outcome == INTERRUPTED:
            self._settle(frame.once_frame() or frame, (INTERRUPTED, None))
            if frame.operation:  # It is shielded, but must not start again unasked either.
                self._settle(frame, CANCELLED)
        elif operation.kind == "pause":
            del self.pending[PAUSE]
        elif operation.kind == "deadline":
            frame.last_seq = entry.seq
            self._settle(frame, (TIMEOUT, operation.subject))
        else:
            del self.pending[operation.id]
            frame.operation = None
            self._decide(frame, self._outcome_of(entry, frame))

    def _receive_signal(self, entry: Entry) -> None:
        for operation in self.pending.values():
            if operation.kind == "signal" and operation.subject == entry.subject:
                return self._receive(operation, entry)
        return self.signals.setdefault(entry.subject, deque()).append(entry)

    def _outcome_of(self, entry: Entry, frame: Frame) -> Outcome:
        frame.last_seq = entry.seq
        if entry.outcome == ERROR:
            return ERROR, traced(entry.value, self.seq, blame=entry.seq)
        try:
            return OK, frame.step.check(entry.value) if frame.step.check else entry.value
        except Fault as fault:
            return ERROR, traced(error_of(fault), self.seq, blame=entry.seq)

    # Walking a graph

    def _run(self) -> list[Command]:
        runnable, meter = self.runnable, self._meter
        meter.work = 0
        while True:
            if runnable and meter.work < WORK_PER_SLICE:
                self._walk(runnable.popleft())
            elif self.watchers and not runnable and self._wake_a_watcher():
                continue
            elif self._reached:
                self._take_spare()
            else:
                break
        if runnable and PAUSE not in self.pending:
            self._open(PAUSE, "pause", self.root, 0)
        elif not runnable and PAUSE in self.pending:
            self._withdraw(self.pending[PAUSE])
        commands, self._commands = self._commands, []
        return commands

    def _wake_a_watcher(self) -> bool:
        meter, work = self._meter, self._meter.work
        if meter.cells_changed:
            meter.cells_changed = any(self._look_again(frame) for frame in self.watchers)
            meter.work = work  # A restored run looks once more, and must pause at the same step.
            if meter.cells_changed:
                return True
        if any(id != PAUSE for id in self.pending):
            return False
        stuck = Fault("Invalid", "it waits for a condition that nothing can bring about")
        self._settle(self.watchers[0], (ERROR, traced(error_of(stuck), self.seq)))
        return True

    def _look_again(self, frame: Frame) -> bool:
        """Returns whether anything came of it."""
        state, join = frame.step.state, frame.join
        try:
            value = frame.step.evaluate(frame.scope)
        except Exception as exception:
            self._settle(frame, (ERROR, traced(error_of(exception), self.seq)))
            return True
        if not (join and isinstance(state, Fork)):
            return bool(value) and self._decide(frame, (OK, value))
        if has_changed := join.grow(value):
            self._watch(frame, join.is_open)
            self._carry_on(frame, join, state)
        return has_changed

    def _watch(self, frame: Frame, watching: bool) -> None:
        if watching != frame.watching:
            frame.watching = watching
            (self.watchers.append if watching else self.watchers.remove)(frame)

    def _take_spare(self) -> None:
        spare = self.spares.pop(heapq.heappop(self._reached)[1])
        if self.expects(spare):
            self._receive(self.pending[spare.subject], spare)

    def _walk(self, frame: Frame) -> None:
        """Run one frame until it blocks, ends or uses up a slice."""
        meter = self._meter
        slice_end = meter.work + WORK_PER_SLICE
        if not frame.started:
            frame.started = True
            if frame.cancelled:
                self._end(frame, CANCELLED)
                return
            self._start(frame)
        finished, frame.verdict = frame.verdict, None
        while finished or meter.work < slice_end:
            meter.work += STATE_WORK
            finished = finished or self._enter(frame)
            if finished is None:
                return
            step = frame.step
            if step.next and finished[0] == OK and self.passages is None:
                if step.into:
                    frame.scope[step.into] = finished[1]
                frame.step, frame.blocked_at = step.next, None
            elif not self._follow(frame, finished):
                return
            finished = None
        if frame.cancelled:
            self._end(frame, CANCELLED)
        else:
            self.runnable.append(frame)

    def _start(self, frame: Frame) -> None:
        if (parent := frame.parent) and parent.join:
            parent.join.has_queued = False
            self._fill(parent, parent.join)
        try:
            for cell, first in frame.routine.cells.items():
                frame.scope[cell] = first(frame.scope)
        except Exception as exception:
            frame.verdict = ERROR, traced(error_of(exception), self.seq)

    def _enter(self, frame: Frame) -> Outcome | None:
        """Start the frame's state. Returns how it finished, or None if it has blocked."""
        step, state = frame.step, frame.step.state
        try:
            if type(state) is Set:
                for assign in step.assignments:
                    assign(frame.scope)
                return _DONE
            if type(state) is End:
                value = step.evaluate(frame.scope)
                if state.outcome == ERROR:
                    value = traced(value, self.seq, frame.last_seq if state.blames_last else None)
                elif frame is self.root:
                    encode(value)
                return state.outcome, value
            return CANCELLED if frame.cancelled and not frame.must_go_on else self._block(frame)
        except Exception as exception:
            return ERROR, traced(error_of(exception), self.seq)

    def _follow(self, frame: Frame, finished: Outcome) -> bool:
        """Take the edge for an outcome. Returns False if there is none, and the frame has ended."""
        step, scope, (outcome, value) = frame.step, frame.scope, finished
        if outcome == ERROR:
            value = located(value, step)
        elif outcome == OK and step.into:
            scope[step.into] = value
        try:
            for route in step.routes.get(outcome, ()):
                if route.into:
                    scope[route.into] = value
                if route.when is None or route.when(scope):
                    if self.passages is not None:
                        self.passages.append(Passage.of(frame, outcome, value, route, self.now))
                    frame.step, frame.blocked_at = route.to, None
                    frame.again = frame.again or route.again
                    return True
            if outcome == OK and type(step.state) is not End:
                raise Fault("Invalid", f"the graph has no way on from {step.id}")
        except Exception as exception:
            outcome, value = ERROR, located(traced(error_of(exception), self.seq), step)
        if self.passages is not None:
            self.passages.append(Passage.of(frame, outcome, value, None, self.now))
        self._end(frame, (outcome, value))
        return False

    # Blocking

    def _block(self, frame: Frame) -> Outcome | None:
        step, state = frame.step, frame.step.state
        value = step.evaluate(frame.scope)
        seconds = step.timeout(frame.scope) if step.timeout else None
        frame.count_visit()
        frame.blocked_at = self.now
        if self.passages is not None:
            self.passages.append(Passage.of(frame, BLOCKED, value, None, self.now))
        finished = None
        if type(state) is Effect:
            path, digest = frame.visit_path(), self._digests.of(value)
            frame.operation = self._open(path, "effect", frame, value, state.function, digest)
        elif type(state) is Wait:
            finished = self._await(frame, state, value)
        elif type(state) is Call:
            self._call(frame, state, value)
        elif type(state) is Fork:
            finished = self._fork(frame, state, value)
        if finished is None and seconds is not None:
            frame.deadline = self._open(f"{frame.visit_path()}!", "deadline", frame, seconds)
        return finished

    def _await(self, frame: Frame, state: Wait, subject: Json) -> Outcome | None:
        if (kind := state.until) == "condition":
            self._watch(frame, not subject)
            return (OK, subject) if subject else None
        if kind == "signal" and self.signals.get(subject):
            return self._outcome_of(self.signals[subject].popleft(), frame)
        digest = self._digests.of(subject)
        frame.operation = self._open(frame.visit_path(), kind, frame, subject, digest=digest)
        return None

    def _open(
        self,
        id: str,
        kind: OperationKind,
        frame: Frame,
        subject: Json,
        label: str = "",
        digest: str = "",
    ) -> Operation:
        operation = Operation(id, kind, frame, subject, label or f"flowc.{kind}", digest, self.now)
        self.pending[id] = operation
        self._commands.append(Start(operation))
        if id in self.spares:
            heapq.heappush(self._reached, (self.spares[id].seq, id))
        return operation

    def _withdraw(self, operation: Operation) -> None:
        del self.pending[operation.id]
        self._commands.append(Stop(operation))

    def _call(self, frame: Frame, state: Call, arguments: dict[str, Json] | None) -> None:
        if state.scope == "fresh" and frame.depth >= MAX_DEPTH:
            raise Fault("Limit", f"calls are nested more than {MAX_DEPTH} levels deep")
        child = frame.adopt(self.program.routine(state.graph))
        child.scope.update(arguments or ())
        self.runnable.appendleft(child)

    def _fork(self, frame: Frame, state: Fork, terms: list[Json]) -> Outcome | None:
        join = Join.of(state, terms)
        if join.is_over(running=0):
            return OK, join.value(state)
        frame.join = join
        self._watch(frame, join.is_open)
        self._fill(frame, join)
        return None

    def _fill(self, frame: Frame, join: Join) -> None:
        """Queue the fork's next child, which queues the one after it as it starts."""
        slot = join.next_slot(running=len(frame.children))
        if slot is None:
            return
        step, state = frame.step, frame.step.state
        assert isinstance(state, Fork)
        work = state.each or state.branches[slot]
        name = slot if state.each else state.branches[slot].name
        child = frame.adopt(self.program.routine(work.graph), f"[{name}]", slot)
        self.runnable.appendleft(child)
        if step.bind and join.items:
            try:
                step.bind(child.scope, join.items[slot])
            except Exception as exception:
                child.verdict = ERROR, located(traced(error_of(exception), self.seq), step)

    # Ending

    def _end(self, frame: Frame, finished: Outcome) -> None:
        if frame.cancelled and finished[0] != UNWIND:
            self._overrule(finished)
            finished = CANCELLED
        parent = frame.parent
        if parent is None:
            self.outcome = finished
            return
        del parent.children[frame.slot]
        if parent.verdict and finished[0] == UNWIND and finished != CANCELLED:
            # Whoever ends the run on purpose outranks any other verdict.
            self._overrule(parent.verdict)
            parent.verdict = None
        if parent.join and parent.verdict is None:
            self._join(parent, parent.join, frame, finished)
        else:
            self._settle(parent, finished)

    def _overrule(self, finished: Outcome) -> None:
        if finished[0] == ERROR:
            self._commands.append(Report(finished[1]))

    def _join(self, frame: Frame, join: Join, child: Frame, finished: Outcome) -> None:
        state, (outcome, value) = frame.step.state, finished
        assert isinstance(state, Fork)
        if outcome == UNWIND or (outcome == ERROR and not state.collect):
            return self._settle(frame, finished)
        if outcome == ERROR:
            join.fail(child.slot, value)
        elif outcome == OK:
            join.succeed(child.slot, value)
            exports = state.branches[child.slot].exports if state.branches else ()
            frame.scope.update({name: child.scope[name] for name in exports if name in child.scope})
        return self._carry_on(frame, join, state)

    def _carry_on(self, frame: Frame, join: Join, state: Fork) -> None:
        if join.is_over(running=len(frame.children)):
            return self._settle(frame, (OK, join.value(state)))
        return self._fill(frame, join)

    def _settle(self, frame: Frame, verdict: Outcome) -> None:
        """Decide how a blocked frame's state finishes, and stop all that it has under way."""
        if self._decide(frame, verdict) and frame.children:
            self._cancel(list(frame.children.values()))

    def _decide(self, frame: Frame, verdict: Outcome) -> bool:
        """Returns whether the verdict is the first, which is the one that stands."""
        is_first = frame.verdict is None
        if is_first:
            frame.verdict = verdict
            if frame.operation:
                self._withdraw(frame.operation)
            if frame.deadline:
                self._withdraw(frame.deadline)
            if frame.watching:
                self._watch(frame, False)
            frame.operation = frame.deadline = frame.join = None
        if not frame.children:
            self.runnable.appendleft(frame)
        return is_first

    def _cancel(self, frames: list[Frame]) -> None:
        while frames:
            frame = frames.pop()
            frame.cancelled = True
            if frame.interruptible and self._decide(frame, CANCELLED):
                frames += frame.children.values()
