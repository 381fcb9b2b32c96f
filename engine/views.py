"""What a caller sees of a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowc.compiler.ir.node import Json, frozen
from flowc.compiler.ir.semantics.codec import decode, encode, plain
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.states import ERROR, OK, Wait
from flowc.engine.decisions import Decision, decisions_in
from flowc.engine.delegations import Delegation, delegations_in
from flowc.engine.errors import Refused, RunFailed
from flowc.engine.holdings import parcel_of
from flowc.engine.interpreter.core import Interpreter
from flowc.engine.interpreter.frames import Operation, Outcome
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.media import Media, resolving
from flowc.engine.replay import Replica
from flowc.engine.spending import Usage
from flowc.engine.stores.protocol import Launch, Status

if TYPE_CHECKING:
    from flowc.engine.traces import Pass, StepRecord, StepTotal, Trace

_ERROR_FIELDS = ("kind", "message", "step", "file", "line")


@frozen
class Question:
    """Something that a run waits for: a person's answer, or a signal."""

    id: str
    kind: str
    """`approve`, `input`, `review`, `call` (to be approved), `once` (in doubt) or `signal`."""
    shows: Json
    """The prompt, the value, the callee and its arguments, or the signal's name."""
    schema: dict[str, Json]
    step: str
    _check: Callable[[Json], Json] = field(repr=False, compare=False)

    def problem_with(self, answer: Json) -> str | None:
        """Why this answer would be refused."""
        try:
            self._check(plain(parcel_of(answer).value))
        except Fault as fault:
            return str(fault)
        return None

    def to_json(self) -> dict[str, Json]:
        return {name: getattr(self, name) for name in ("id", "kind", "shows", "schema", "step")}


@dataclass(frozen=True)
class Run:
    """A run, as it stood at one moment."""

    id: str
    flow: str
    status: Status
    error: RunFailed | None
    waiting: list[Question]
    usage: Usage
    wake_at: float | None
    """When its next timer is due, in seconds since the epoch."""
    _output: Json = field(repr=False)
    _launch: Launch = field(repr=False, compare=False)
    _program: Program = field(repr=False, compare=False)
    _seq: int = field(repr=False)
    _entries: Callable[[], list[Entry]] | None = field(default=None, repr=False, compare=False)
    _read: Callable[[Json], Any] | None = field(default=None, repr=False, compare=False)
    _capture: Callable[[dict[str, Json]], dict[str, Json]] = field(
        default=dict, repr=False, compare=False
    )
    artifacts: list[Media] = field(default_factory=list)
    """The images and PDFs that are in its output, or that a model's answer has cited."""
    stalled: str | None = None
    """Why it is getting nowhere, if a worker has found that it is."""

    @property
    def output(self) -> Any:
        """What the flow returned; None until it has. Raises `RunFailed` if the run failed."""
        if self.error:
            raise self.error
        if self._read and self.status == "completed":
            with resolving(self._artifact):
                return self._read(self._output)
        return self._output

    @property
    def metadata(self) -> dict[str, Json]:
        return dict(copy_of(self._launch.settings.get("metadata") or {}))

    @property
    def variables(self) -> dict[str, Json]:
        """Those of the entry flow. For a run that did not complete, its partial results."""
        return self._trace.variables

    @property
    def steps(self) -> list[StepRecord]:
        """Every attempt at every step, at any depth, in the order in which they started."""
        return self._trace.steps

    @property
    def loops(self) -> dict[str, list[Pass]]:
        """The passes of each `for` and `loop`, and the states of each `machine`, by path."""
        return self._trace.loops

    @property
    def by_step(self) -> dict[str, StepTotal]:
        """Attempts, time and usage, by the name of the step."""
        return self._trace.by_step

    @property
    def by_agent(self) -> dict[str, Usage]:
        """Usage, by the name of the agent."""
        return self._trace.by_agent

    @property
    def by_model(self) -> dict[str, Usage]:
        """Usage, by the name of the model."""
        return self._trace.by_model

    @property
    def decisions(self) -> list[Decision]:
        """What governors, hooks and the people that they asked have said, in order."""
        return decisions_in(self._journal())

    @property
    def delegations(self) -> list[Delegation]:
        """Each task that an agent has tried to set a member or a peer, in order."""
        return delegations_in(self._journal())

    def to_json(self) -> dict[str, Json]:
        return {
            "id": self.id,
            "status": self.status,
            "output": self._output,
            "error": self.error and _error_to_json(self.error),
            "waiting": [question.to_json() for question in self.waiting],
            "usage": asdict(self.usage),
            "wake_at": self.wake_at,
            "artifacts": [media.to_json() for media in self.artifacts],
            **({"stalled": self.stalled} if self.stalled else {}),
        }

    def trace(self) -> dict[str, Json]:
        """All of the above, as JSON."""
        launch = self._launch
        start = {"flow": self.flow, "started_at": launch.at, "inputs": copy_of(launch.inputs)}
        whole = self.to_json() | start | {"metadata": self.metadata} | asdict(self._trace)
        return self._capture(whole)

    def _artifact(self, reference: Json) -> Media:
        for media in self.artifacts:
            if media.id == reference["id"]:
                return Media(media.data, type=media.type, name=reference["name"])
        raise ValueError(f"run {self.id} was not given {reference['id']}")

    @cached_property
    def _trace(self) -> Trace:
        """Worked out from the journal when first asked for, so that it costs a run nothing."""
        from flowc.engine.traces import trace_of

        return trace_of(self._program, self._launch, self._journal())

    def _journal(self) -> list[Entry]:
        assert self._entries, "only the runs that an Engine returns can be traced"
        entries = self._entries()[: self._seq]
        if len(entries) < self._seq:
            raise Refused(f"run {self.id} has been deleted from its store")
        return entries


@frozen
class History:
    run: Run
    started_at: float
    inputs: dict[str, Json]
    variables: dict[str, Json]
    """Those of the entry flow, as they stand."""
    entries: list[Entry]


def view_of(replica: Replica, unfinished: Status = "waiting") -> Run:
    interpreter = replica.interpreter
    finished: Outcome = interpreter.outcome or (OK, None)
    outcome, value = finished
    error = _failure_of(value, replica.launch) if outcome == ERROR else None
    output = value if outcome == OK else value.get("output")
    return Run(
        id=replica.launch.id,
        flow=replica.launch.flow,
        status=final_status(interpreter) or unfinished,
        error=error,
        waiting=[
            question_of(operation, interpreter)
            for operation in interpreter.pending.values()
            if operation.kind == "answer" or _is_a_signal_from_outside(operation)
        ],
        usage=Usage.of(replica.spent),
        wake_at=next_due(interpreter),
        _output=copy_of(output),
        _launch=replica.launch,
        _program=interpreter.program,
        _seq=interpreter.seq,
    )


def _failure_of(error: dict[str, Json], launch: Launch) -> RunFailed:
    """The IR names files from the flow's folder. The caller needs them from where it stands."""
    if "file" in error and (file := Path(launch.settings["folder"], error["file"])).is_file():
        here = Path.cwd()
        error = error | {"file": str(file.relative_to(here) if file.is_relative_to(here) else file)}
    return RunFailed(
        **{name: error[name] for name in (*_ERROR_FIELDS, "violation") if name in error}
    )


def _is_a_signal_from_outside(operation: Operation) -> bool:
    """Those that an effect sends to its own run are nobody else's to send."""
    return operation.kind == "signal" and not operation.subject.startswith("flowc.")


def _error_to_json(error: RunFailed) -> dict[str, Json]:
    fields = {name: getattr(error, name) for name in _ERROR_FIELDS}
    return fields | {"violation": error.violation} if error.violation else fields


def history_of(replica: Replica, run: Run, entries: list[Entry]) -> History:
    launch = replica.launch
    return History(run, launch.at, copy_of(launch.inputs), variables_of(replica), entries)


def variables_of(replica: Replica) -> dict[str, Json]:
    scope = replica.interpreter.root.scope
    return {name: shown(value) for name, value in scope.items() if name[0] not in "$@"}


def shown(value: Json) -> Json:
    """A variable never crosses the codec, so it may hold what the codec cannot."""
    try:
        return plain(value)
    except Fault as fault:
        return f"({fault})"


def final_status(interpreter: Interpreter) -> Status | None:
    match interpreter.outcome:
        case None:
            return None
        case ("ok", _):
            return "completed"
        case ("error", _):
            return "failed"
        case (_, {"status": "stopped"}):
            return "stopped"
        case _:
            return "cancelled"


def next_due(interpreter: Interpreter) -> float | None:
    dues = (operation.due for operation in interpreter.pending.values())
    return min((due for due in dues if due is not None), default=None)


def question_id(operation: Operation) -> str:
    """Short enough to type, which a path is not."""
    return blake2b(operation.id.encode(), digest_size=5).hexdigest()


def question_of(operation: Operation, interpreter: Interpreter) -> Question:
    step = operation.frame.step
    assert isinstance(step.state, Wait)
    assert step.check
    return Question(
        id=question_id(operation),
        kind=step.state.question or operation.kind,
        shows=copy_of(operation.subject),
        schema=json_schema(step.state.type, interpreter.program.module.types),
        step=operation.id,
        _check=step.check,
    )


def copy_of(value: Json) -> Json:
    """For the caller to keep: the original may be a constant that other runs share."""
    return decode(encode(value))
