"""The ways in which today's source can part from a recorded run, put into words."""

from dataclasses import dataclass, replace
from typing import Final, Literal, TypeAlias

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import ERROR, OK, BaseState
from flowc.engine.interpreter.frames import Outcome
from flowc.engine.interpreter.program import Step
from flowc.engine.stores.protocol import Origin
from flowc.engine.views import final_status
from flowc.recordings.diffs import diff
from flowc.recordings.players import Call, Player, canonical

Kind: TypeAlias = Literal["changed", "new", "gone", "replaced", "ending", "start"]

_CHANGES: Final = {
    MODEL_EFFECT: "sends the model another request",
    "flowc.answer": "asks another question",
    "flowc.signal": "waits for another signal",
    "flowc.timer": "waits for another length of time",
    "flowc.deadline": "has another time-out",
}
_UNFINISHED: Final[Outcome] = (OK, None)
_INCIDENTAL: Final = {"edges", "position", "into", "step", "timeout"}


@dataclass(frozen=True, slots=True)
class Difference:
    kind: Kind
    message: str
    step: str | None = None
    file: str | None = None
    line: int | None = None
    """In today's source, except for a step that is gone."""
    diff: str = ""

    def __str__(self) -> str:
        was = " (as it was recorded)" if self.kind == "gone" else ""
        place = f"  --> {self.file}:{self.line}{was}" if self.line else ""
        return "\n".join(filter(None, [self.message, place, self.diff]))


def of_inputs(fault: Fault) -> Difference:
    return Difference("start", f"the flow no longer takes its inputs: {fault}")


def of_origin(origin: Origin) -> Difference:
    return Difference(
        "start",
        f"it is a fork that starts at {origin.step}, and the steps that were under way there have "
        "been renamed, moved or removed",
        origin.step,
    )


def of_missed_deadline(call: Call) -> Difference:
    message = f"would time out: it took more than the {call.operation.subject} s that it now has"
    return _about(call, "changed", message)


def of_result(call: Call, fault: Fault) -> Difference:
    return _about(call, "changed", f"expects another result from {call.what}: {fault}")


def of_endless_work(today: Player) -> Difference:
    frame = today.interpreter.runnable[0]
    message = "the flow computes far longer than the run did, and may never come to another step"
    return _at(frame.step, Difference("new", message, frame.path + frame.step.name))


def of_calls(olds: list[Call], news: list[Call], then: Player, today: Player) -> Difference:
    """Tell the first difference among calls that only one side has made."""
    if not olds:
        return _new(news[0])
    old = olds[0]
    is_deadline = old.operation.kind == "deadline"
    rivals = [new for new in news if (new.operation.kind == "deadline") == is_deadline]
    if not rivals:
        if is_deadline:
            return _about(old, "gone", "timed out, and no longer has a time-out")
        return _instead_of(old, today)
    new = max(rivals, key=lambda it: (it.operation.id == old.operation.id, it.what == old.what))
    is_kept, is_known = _has_step(today, old.written), _has_step(then, new.written)
    if is_kept != is_known:
        return _new(new) if is_kept else _gone(old)
    same_step = _essence(old.written.state) == _essence(new.written.state)
    if old.what == new.what and (same_step or not is_kept):
        message = _CHANGES.get(new.operation.label, f"calls {new.what} with other arguments")
        return _about(new, "changed", message, diff(old.operation.subject, new.operation.subject))
    message = f"({new.what}) comes where the run had {_path(old)} ({old.what})"
    return _about(new, "replaced", message, diff(_shown(old), _shown(new)))


def of_endings(then: Player, today: Player) -> Difference | None:
    old, new = _ending(then), _ending(today)
    if canonical(old) == canonical(new):
        return _of_signals(then, today)
    if old["status"] != new["status"]:
        message = f"it was {old['status']}, and is now {new['status']}"
        return _at_the_end(today, message, diff(old, new))
    part = "error" if "error" in old else "output"
    return _at_the_end(today, f"the {part} differs", diff(old[part], new[part]))


def _of_signals(then: Player, today: Player) -> Difference | None:
    """A `wait` for a signal that has already come opens no call, so it shows only here."""
    old, new = then.interpreter.signals, today.interpreter.signals
    for name in sorted(old.keys() | new.keys()):
        if (surplus := len(new.get(name, ())) - len(old.get(name, ()))) > 0:
            return Difference("gone", f"a wait for the signal {name} is gone")
        if surplus < 0:
            return Difference("new", f"a wait for the signal {name} is new")
    return None


def _new(call: Call) -> Difference:
    return _about(call, "new", f"({call.what}) is new", diff(after=call.operation.subject))


def _gone(call: Call) -> Difference:
    return _about(call, "gone", f"({call.what}) is gone", diff(before=call.operation.subject))


def _instead_of(call: Call, today: Player) -> Difference:
    """Today's side has made no call at all, perhaps because it has failed."""
    if error := _ending(today).get("error"):
        message = f"the flow now fails before {_path(call)}: {error['kind']}: {error['message']}"
        return _at_the_end(today, message)
    if _has_step(today, call.written):
        message = f"({call.what}) is not reached here any longer"
        return _about(call, "gone", message, diff(before=call.operation.subject))
    return _gone(call)


def _ending(player: Player) -> dict[str, Json]:
    status = final_status(player.interpreter) or "unfinished"
    outcome, value = player.interpreter.outcome or _UNFINISHED
    if outcome == ERROR:
        return {"status": status, "error": {"kind": value["kind"], "message": value["message"]}}
    return {"status": status, "output": value if outcome == OK else (value or {}).get("output")}


def _at_the_end(today: Player, message: str, lines: str = "") -> Difference:
    outcome, value = today.interpreter.outcome or _UNFINISHED
    if outcome == ERROR:
        place = value.get("step"), value.get("file"), value.get("line")
        return Difference("ending", message, *place, lines)
    difference = Difference("ending", message, diff=lines)
    return _at(today.last_return, difference) if today.last_return else difference


def _about(call: Call, kind: Kind, predicate: str, lines: str = "") -> Difference:
    path = _path(call)
    return _at(call.written, Difference(kind, f"step {path} {predicate}", path, diff=lines))


def _at(step: Step, difference: Difference) -> Difference:
    position = step.state.position
    return replace(difference, file=position.file, line=position.line) if position else difference


def _path(call: Call) -> str:
    return call.operation.id.removesuffix("!")


def _shown(call: Call) -> Json:
    return {call.what: call.operation.subject}


def _has_step(player: Player, step: Step) -> bool:
    """Whether that side's source has such a statement, under any name."""
    essence, graphs = _essence(step.state), player.interpreter.program.module.graphs.values()
    return any(_essence(state) == essence for graph in graphs for state in graph.states.values())


def _essence(state: BaseState) -> dict[str, Json]:
    return {name: value for name, value in state if name not in _INCIDENTAL}
