"""Turns what a tenure does into events, for its listeners and for the log."""

import logging
from collections.abc import Callable, Sequence
from threading import current_thread, main_thread
from typing import Any

from flowc.compiler.ir.effects import DECIDE_EFFECT, EMIT_EFFECT, WARN_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import ERROR, OK, UNWIND, Call, Fork
from flowc.engine import events
from flowc.engine.decisions import decision_of
from flowc.engine.delegations import delegation_of
from flowc.engine.events import Event, Listener, StepKind
from flowc.engine.interpreter.core import Interpreter
from flowc.engine.interpreter.frames import Frame, Operation
from flowc.engine.interpreter.passages import BLOCKED, Passage
from flowc.engine.interpreter.program import Step
from flowc.engine.journal import Entry
from flowc.engine.relaying import Relay
from flowc.engine.spending import Usage, model_of
from flowc.engine.steps import describe, summary_of
from flowc.engine.views import Run, copy_of, question_id, question_of, shown

logger = logging.getLogger("flowc")

_LEVELS: dict[type[Event], int] = {
    events.RunStarted: logging.INFO,
    events.RunEnded: logging.INFO,
    events.QuestionAsked: logging.INFO,
    events.Retrying: logging.INFO,
    events.FellBack: logging.INFO,
    events.StepStarted: logging.DEBUG,
    events.StepFinished: logging.DEBUG,
    events.StepCancelled: logging.DEBUG,
}
"""These are logged by name and place alone: values may be private, and are in the journal."""
_OF_DELEGATIONS = {"running": events.DelegationStarted, "completed": events.DelegationCompleted}

Place = tuple[str, str | None, str | None]
"""A path, a step and an agent."""
_RUN: Place = ("", None, None)


class Announcer:
    def __init__(
        self, run_id: str, interpreter: Interpreter, listeners: Sequence[Listener], edges: bool
    ) -> None:
        self._run_id, self._interpreter, self._module = (
            run_id,
            interpreter,
            interpreter.program.module,
        )
        self._listeners = [it for it in listeners if type(it) is not Relay]
        self._relay = next((it for it in listeners if type(it) is Relay), None)
        self._streaming: set[str] = set()
        self._edges = edges
        self.is_heard = has_audience(listeners)
        self._under_way: dict[str, tuple[Place, StepKind]] = {}
        self.already_asked: set[Operation] = set()
        if self.is_heard and interpreter.passages is None:
            interpreter.passages = []

    def run_started(self) -> None:
        self._tell(events.RunStarted, _RUN)

    def run_ended(self, run: Run) -> None:
        self._tell(events.RunEnded, _RUN, run)

    def started(self, operation: Operation) -> None:
        if not self.is_heard or operation.kind in ("deadline", "pause", "signal"):
            return
        step, label = operation.frame.step, operation.label
        place = _place(operation.id, operation.frame, step)
        if operation.kind == "answer":
            if operation not in self.already_asked:
                self._tell(events.QuestionAsked, place, question_of(operation, self._interpreter))
            return
        kind, _ = describe(step, self._module) or (None, None)
        kind = kind or ("timer" if operation.kind == "timer" else "builtin")
        self._under_way[operation.id] = place, kind
        self._tell(events.StepStarted, place, label, kind)
        if kind == "tool":
            self._tell(events.ToolCalled, place, label, copy_of(operation.subject))
        elif kind == "model":
            self._tell(events.ModelRequested, place, copy_of(operation.subject))

    def closed(self, question: Operation) -> None:
        self._tell(events.QuestionClosed, (question.id, None, None), question_id(question))

    def stopped(self, operation: Operation) -> None:
        if known := self._under_way.pop(operation.id, None):
            self._tell(events.StepCancelled, known[0], operation.label, known[1])

    def announce(self, news: Sequence[Entry | Passage]) -> None:
        for item in news:
            if isinstance(item, Entry):
                self._committed(item)
            else:
                self._passed(item)

    def _committed(self, entry: Entry) -> None:
        if entry.kind != "result":
            return
        place: Place = (entry.subject, None, None)
        if known := self._under_way.pop(entry.subject, None):
            place, kind = known
            self._finished(place, entry.label, kind, entry.outcome, entry.value, entry)
        if delegation := delegation_of(entry):
            news = _OF_DELEGATIONS.get(delegation.status, events.DelegationFailed)
            self._tell(news, place, delegation)
        elif entry.outcome == OK and entry.label == EMIT_EFFECT:
            self._tell(events.Emitted, place, **copy_of(entry.value))
        elif entry.outcome == OK and entry.label == DECIDE_EFFECT:
            decision = decision_of(entry)
            self._tell(events.Decided, (entry.subject, decision.step, decision.agent), decision)
        elif entry.outcome == OK and entry.label == WARN_EFFECT:
            for message in entry.value:
                self._tell(events.Warned, place, message)

    def _passed(self, passage: Passage) -> None:
        step, route = passage.step, passage.route
        place = _place(passage.path, passage.frame, step)
        if isinstance(step.state, Call | Fork) and (known := describe(step, self._module)):
            kind, function = known
            place = (*place[:2], function) if kind == "agent" else place
            if passage.outcome == BLOCKED:
                self._tell(events.StepStarted, place, function, kind)
            elif passage.outcome != UNWIND:
                self._finished(place, function, kind, passage.outcome, passage.value, passage)
            elif passage.began_at is not None:
                self._tell(events.StepCancelled, place, function, kind)
        if route and self._edges:
            edge = passage.frame.routine.name, step.id, route.index, route.to.id, passage.outcome
            self._tell(events.EdgeTaken, place, *edge)
        if note := passage.note:
            fields = {name: value for name, value in note.items() if name != "event"}
            place = _place(passage.frame.path + step.name, passage.frame, step)
            self._tell(events.NOTED[note["event"]], place, **fields)

    def report(self, operation: Operation, kind: Callable[..., Event], value: Json) -> None:
        """What an effect tells of itself while it runs."""
        path, step, agent = _place(operation.id, operation.frame, operation.frame.step)
        event = kind(self._run_id, path, value, step=step, agent=agent)
        if self._relay:
            if kind is events.TextStreamed and path not in self._streaming:
                self._streaming.add(path)
                self._relay.begin_text(self._run_id, path)
            self._relay(event)
        self.repeat(event)

    def warn_of_run(self, message: str) -> None:
        self._tell(events.Warned, _RUN, message)

    def overruled(self, error: dict[str, Json]) -> None:
        step = error.get("step")
        message = f"{step or 'a step'} failed while stopping: {summary_of(error)}"
        self._tell(events.Warned, ("", step, None), message)

    def warn(self, operation: Operation, message: str) -> None:
        self.report(operation, events.Warned, message)

    def failed(self, operation: Operation, exception: BaseException) -> None:
        place = _place(operation.id, operation.frame, operation.frame.step)
        self._log(logging.DEBUG, place, "the step raised", exception)

    def _finished(
        self,
        place: Place,
        function: str,
        kind: StepKind,
        outcome: str,
        value: Json,
        timed: Entry | Passage,
    ) -> None:
        seconds = timed.at - (timed.began_at or timed.at)
        error = None if outcome == OK else summary_of(value) if outcome == ERROR else outcome
        output = shown(value) if outcome == OK else None
        spent = timed.spent if isinstance(timed, Entry) else None
        usage, model = (Usage.of(spent), model_of(spent)) if spent else (None, None)
        self._tell(events.StepFinished, place, function, seconds, error, output, kind, usage, model)

    def _tell(self, kind: Callable[..., Event], place: Place, *args: Any, **fields: Any) -> None:
        path, step, agent = place
        self.repeat(kind(self._run_id, path, *args, **fields, step=step, agent=agent))

    def repeat(self, event: Event) -> None:
        """To the log and the listeners. It is not relayed."""
        place = event.path, event.step, event.agent
        if level := _LEVELS.get(type(event)):
            status = f": {event.run.status}" if isinstance(event, events.RunEnded) else ""
            self._log(level, place, type(event).__name__ + status)
        elif isinstance(event, events.Warned):
            # With nobody listening, the log is the only place where a warning can be seen.
            self._log(logging.INFO if self._listeners else logging.WARNING, place, event.message)
        for listener in self._listeners:
            try:
                listener(event)
            except BaseException as exception:
                if is_ctrl_c(exception):
                    raise
                what = f"a listener failed on {type(event).__name__}"
                self._log(logging.ERROR, place, what, exception)

    def _log(self, level: int, place: Place, what: str, error: BaseException | None = None) -> None:
        if logger.isEnabledFor(level):
            path, step, agent = place
            extra = {"run": self._run_id, "step": step, "agent": agent, "path": path}
            where = f"{self._run_id} at {path}" if path else self._run_id
            logger.log(level, "run %s: %s", where, what, extra=extra, exc_info=error)


def is_ctrl_c(exception: BaseException) -> bool:
    """On any other thread, a `KeyboardInterrupt` is one that the code raised itself."""
    return isinstance(exception, KeyboardInterrupt) and current_thread() is main_thread()


def has_audience(listeners: Sequence[Listener]) -> bool:
    return any(type(it) is not Relay for it in listeners) or logger.isEnabledFor(logging.INFO)


def _place(path: str, frame: Frame, step: Step) -> Place:
    return path, step.name, frame.title
