"""How each kind of question is put to a person, and the commands that answer it."""

import textwrap
from collections.abc import Iterator

from flowc.cli.actions.values import described
from flowc.cli.shell import Shell
from flowc.cli.terminal.channels import Line, defused, indented
from flowc.cli.wording.phrases import in_full
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.json_schema import Schema
from flowc.engine.views import Question


def wording(question: Question) -> tuple[str, str]:
    """A headline, and what to look at. That is never clipped: it is what gets approved."""
    shows = question.shows
    match question.kind:
        case "review":
            return _review_headline(shows), in_full(shows)
        case "call":
            reason = f"Asked because: {shows['reason']}" if "reason" in shows else ""
            return f"Call {shows['callee']}?", "\n".join(filter(None, (reason, _arguments(shows))))
        case "once":
            doubt = f"{shows['callee']} was cut short, and may have taken effect. Run it again?"
            return doubt, _arguments(shows)
        case "signal":
            return f"Waiting for the signal {shows}", ""
        case _:
            headline, _, rest = in_full(shows).partition("\n")
            return headline, rest


def posed(question: Question, width: int) -> Iterator[Line]:
    headline, details = wording(question)
    yield [("? ", "bold yellow"), (headline, "bold")]
    if details:
        # The bar marks what is quoted, so that none of it can pass for our own words.
        for line in details.split("\n"):
            for piece in textwrap.wrap(defused(line), max(width - 5, 20)) or [""]:
                yield [("  | ", "dim"), piece]


def ways_to_answer(shell: Shell, run_id: str, question: Question) -> Iterator[Line]:
    def way(verb: str, *words: str, note: str = "") -> Line:
        return [
            "  ",
            (shell.command(verb, run_id, *words), "cyan"),
            (note and f"  # {note}", "dim"),
        ]

    if question.kind == "signal":
        yield way("signal", question.shows, "JSON", note=described(question.schema))
    elif question.kind == "input":
        yield way("answer", question.id, "JSON", note=described(question.schema))
    else:
        yield way("approve", question.id)
        yield way("reject", question.id)
    if (edit := schema_of(question, "edit")) is not None:
        yield way("answer", question.id, '{"edit": JSON}', note=described(edit))
    if schema_of(question, "stop"):
        yield way("answer", question.id, '{"stop": true}', note="end the run with this value")


def is_yes_or_no(question: Question) -> bool:
    return not _wants_a_value(question) or question.schema.get("type") == "boolean"


def schema_of(question: Question, key: str) -> Schema | None:
    """The type under `key`, if the question takes an answer such as `{"edit": ...}`."""
    choices = () if _wants_a_value(question) else question.schema.get("anyOf", ())
    return next((c["properties"][key] for c in choices if key in c.get("properties", ())), None)


def no_because(question: Question, reason: str | None) -> Json:
    return {"reject": reason} if reason and schema_of(question, "reject") else False


def _review_headline(shows: Json) -> str:
    match shows:
        case {"plan": list(), "problems": [_, *_]}:
            return "This plan cannot run as it is: edit it, or reject it"
        case {"plan": list()}:
            return "Review this plan"
    return "Review this value"


def _wants_a_value(question: Question) -> bool:
    return question.kind in ("input", "signal")


def _arguments(call: dict[str, Json]) -> str:
    return indented(call["arguments"]) if call["arguments"] else ""
