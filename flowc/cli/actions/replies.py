"""`answer`, `approve`, `reject`, `signal` and `cancel`: from what was typed to what is sent."""

from getpass import getuser

from flowc import Engine, Question, Refused, Run
from flowc.cli.actions.values import from_json, names_a_file, origin_of, text_of, value_of
from flowc.cli.shell import Shell
from flowc.cli.wording.phrases import brief
from flowc.cli.wording.questions import is_yes_or_no, no_because
from flowc.compiler.ir.node import Json
from flowc.runtime.launching import valid

_MOST_LISTED = 20


def answer(engine: Engine, run_id: str, question_id: str, word: str) -> Run:
    question = _find(engine.get(run_id), question_id)
    # For a question that is not open, the engine has the better refusal.
    value = _value(word, question, "the answer") if question else None
    return engine.answer(run_id, question_id, value, by=_user())


def signal(engine: Engine, run_id: str, name: str, word: str) -> Run:
    waiting = engine.get(run_id).waiting
    awaited = next((q for q in waiting if q.kind == "signal" and q.shows == name), None)
    return engine.signal(run_id, name, _value(word, awaited, "the signal"), by=_user())


def approve(shell: Shell, engine: Engine, run_id: str, question_id: str | None) -> Run:
    question = _to_decide(shell, engine.get(run_id), question_id, "approve")
    return engine.answer(run_id, question.id, True, by=_user())


def reject(
    shell: Shell, engine: Engine, run_id: str, question_id: str | None, reason: str | None
) -> Run:
    question = _to_decide(shell, engine.get(run_id), question_id, "reject")
    return engine.answer(run_id, question.id, no_because(question, reason), by=_user())


def cancel(engine: Engine, run_id: str) -> Run:
    return engine.cancel(run_id, by=_user())


def _user() -> str | None:
    """None for an account with no usable name, as in some containers."""
    try:
        return valid(getuser())
    except (KeyError, OSError, Refused):
        return None


def _value(word: str, question: Question | None, subject: str) -> Json:
    schema = question.schema if question else {}
    if names_a_file(word):
        return value_of(word, schema, subject)
    if word.startswith("--"):
        raise Refused(f"there is no option {word}; to send it as text, write it as a JSON string")
    return from_json(text_of(word, subject), schema, origin_of(word, subject))


def _find(run: Run, question_id: str) -> Question | None:
    return next((question for question in run.waiting if question.id == question_id), None)


def _to_decide(shell: Shell, run: Run, question_id: str | None, verb: str) -> Question:
    asked = [question for question in run.waiting if question.kind != "signal"]
    if not asked:
        raise Refused(f"run {run.id} has no open question (its status is {run.status})")
    if question_id is None and len(asked) == 1:
        question_id = asked[0].id
    if question_id is None or (question := _find(run, question_id)) is None:
        problem = f"no open question {question_id}" if question_id else "several open questions"
        choices = (
            f"\n  {shell.command(verb, run.id, each.id)}  # {brief(each.shows)}"
            for each in asked[:_MOST_LISTED]
        )
        more = f"\n  and {len(asked) - _MOST_LISTED} more" if len(asked) > _MOST_LISTED else ""
        raise Refused(f"run {run.id} has {problem}; choose one:{''.join(choices)}{more}")
    if not is_yes_or_no(question):
        command = shell.command("answer", run.id, question.id, "JSON")
        raise Refused(f"question {question.id} wants a value, not a yes or a no: {command}")
    return question
