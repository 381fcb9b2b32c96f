"""Whether a run can take a message, and the journal entry that it becomes."""

from dataclasses import replace

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import OK, Wait
from flowc.engine.errors import Conflict, Refused
from flowc.engine.interpreter.frames import Operation
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.stores.protocol import Message
from flowc.engine.views import final_status, question_id, question_of


def admit(replica: Replica, message: Message, at: float) -> Entry:
    """The message as the run's next entry. Raises `Refused` if the run cannot take it."""
    interpreter, run_id = replica.interpreter, replica.launch.id
    if status := final_status(interpreter):
        raise Conflict(f"run {run_id} has finished ({status}), and takes no {message.kind}")
    seq = interpreter.seq + 1
    match message.kind:
        case "cancel":
            return Entry(seq, at, "cancel", by=message.by)
        case "signal":
            check_signal(replica, message)
            return Entry(seq, at, "signal", message.to, value=message.value, by=message.by)
        case "answer":
            operation = _open_question(replica, message.to)
            if problem := question_of(operation, interpreter).problem_with(message.value):
                raise Refused(f"{problem}. The question is still open.")
            return replace(operation.result(seq, at, OK, message.value), by=message.by)


def _open_question(replica: Replica, id: str) -> Operation:
    questions = {
        question_id(operation): operation
        for operation in replica.interpreter.pending.values()
        if operation.kind in ("answer", "signal")
    }
    if id not in questions:
        others = f"Still open: {', '.join(list(questions)[:10])}" if questions else "None is open"
        raise Conflict(
            f"run {replica.launch.id} has no open question {id}: it has been answered, has timed "
            f"out or was never asked. {others}."
        )
    return questions[id]


def check_signal(replica: Replica, message: Message) -> None:
    """Refuse a value that the waiting step, or else every step that might come to wait, would."""
    interpreter = replica.interpreter
    for operation in interpreter.pending.values():
        if operation.kind == "signal" and operation.subject == message.to:
            problems = [question_of(operation, interpreter).problem_with(message.value)]
            break
    else:
        problems = _problems_of_an_early_signal(interpreter.program.module, message)
    if problems and all(problems):
        raise Refused(f"cannot send {message.to}: {problems[0]}")


def _problems_of_an_early_signal(module: Module, message: Message) -> list[str | None]:
    return [
        _problem_with(message.value, state, module)
        for graph in module.graphs.values()
        for state in graph.states.values()
        if isinstance(state, Wait) and state.until == "signal"
        if not isinstance(state.subject, Const) or state.subject.value == message.to
    ]


def _problem_with(value: Json, state: Wait, module: Module) -> str | None:
    try:
        build_check(state.type, module.types, "the signal")(value)
    except Fault as fault:
        return str(fault)
    return None
