"""What a run tells those who watch it. Events are live only; the journal is the record."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Literal, TypeAlias

from flowc.compiler.ir.node import Json, frozen

if TYPE_CHECKING:
    from flowc.engine.decisions import Decision
    from flowc.engine.delegations import Delegation
    from flowc.engine.spending import Usage
    from flowc.engine.views import Question, Run

StepKind: TypeAlias = Literal[
    "tool", "model", "agent", "flow", "fork", "question", "signal", "timer", "builtin"
]


@frozen
class Event:
    run_id: str
    path: str
    """Where in the run, such as `notes[2]/ask/request#3`. Concurrent instances differ in it."""
    _: KW_ONLY
    step: str | None = None
    agent: str | None = None
    """The innermost agent that it happened in."""


@frozen
class RunStarted(Event):
    """This process has begun to drive the run, for the first time or again."""


@frozen
class RunEnded(Event):
    """The run has finished or parked."""

    run: Run


@frozen
class StepStarted(Event):
    function: str
    """The name of the tool, agent or flow, or of a built-in such as `flowc.model`."""
    kind: StepKind = "tool"


@frozen
class StepFinished(Event):
    function: str
    seconds: float
    error: str | None
    output: Json = None
    kind: StepKind = "tool"
    usage: Usage | None = None
    """What a request or a tool call has spent. Steps that hold others have none of their own."""
    model: str | None = None
    """The one that answered a request."""


@frozen
class StepCancelled(Event):
    function: str
    kind: StepKind = "tool"


@frozen
class ToolCalled(Event):
    tool: str
    arguments: dict[str, Json]


@frozen
class ModelRequested(Event):
    request: dict[str, Json]


@frozen
class TextStreamed(Event):
    text: str


@frozen
class Progressed(Event):
    """From a tool, through `Context.progress`."""

    value: Json


@frozen
class LoopPassed(Event):
    """A `for` or a `loop` has begun a pass, or a `machine` has entered a `state`."""

    count: int
    state: str | None = None


@frozen
class Retrying(Event):
    failures: int
    error: str


@frozen
class FellBack(Event):
    error: str


@frozen
class EdgeTaken(Event):
    """An edge of the core IR. `index` is its place among the edges of its state."""

    graph: str
    state: str
    index: int
    to: str
    on: str


@frozen
class QuestionAsked(Event):
    question: Question


@frozen
class QuestionClosed(Event):
    """It has been answered, has timed out or has been cancelled."""

    question_id: str


@frozen
class Decided(Event):
    """A governor or a hook has had its say about a call."""

    decision: Decision


@frozen
class DelegationStarted(Event):
    """An agent is trying to set a member or a peer a task. One of the next two follows."""

    delegation: Delegation


@frozen
class DelegationCompleted(Event):
    delegation: Delegation


@frozen
class DelegationFailed(Event):
    """Its `status` says whether it failed, was refused or was cancelled."""

    delegation: Delegation


@frozen
class Emitted(Event):
    name: str
    value: Json


@frozen
class Warned(Event):
    message: str


Listener: TypeAlias = Callable[[Event], object]

NOTED: dict[str, Callable[..., Event]] = {
    "pass": LoopPassed,
    "retry": Retrying,
    "fallback": FellBack,
}
"""By the `event` of an edge's note. The rest of the note is the event's fields."""
