"""A run's question as an elicitation, and the filled form as its answer."""

from typing import Any, Final

from mcp.types import ElicitRequestFormParams, ElicitResult

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics import codec
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.mcp.conventions import APPROVE, EDIT, JSON, REASON, VALUE
from flowc.engine.errors import Refused
from flowc.engine.views import Question

_FLAT: Final = ("string", "integer", "number", "boolean")
_KEYWORDS: Final = ("type", "enum", "minimum", "maximum", "minLength", "maxLength")


def form_of(question: Question, problem: str | None = None) -> ElicitRequestFormParams:
    """`problem` is what was wrong with the last answer."""
    fields = _value_fields(question) if question.kind == "input" else _decision_fields(question)
    schema = {"type": "object", "properties": fields, "required": [next(iter(fields))]}
    preface = f"That answer cannot be used: {problem}\n\n" if problem else ""
    return ElicitRequestFormParams(message=preface + wording(question), requested_schema=schema)


def wording(question: Question) -> str:
    match question.kind, question.shows:
        case "call", {"callee": callee, "arguments": arguments}:
            return f"Call {callee} with {codec.text_of(arguments)}?"
        case "once", {"callee": callee, "arguments": arguments}:
            call = f"The call of {callee} with {codec.text_of(arguments)}"
            return f"{call} was cut short, and may have happened. Run it again?"
        case "review", shows:
            return f"Go on with this?\n{codec.text_of(shows)}"
    return codec.text_of(question.shows)


def is_answered(question: Question, reply: ElicitResult) -> bool:
    """To decline is to say no, where that is an answer."""
    return reply.action == "accept" or (reply.action == "decline" and question.kind != "input")


def answer_in(question: Question, reply: ElicitResult) -> Json:
    """Raises `Refused` for a form that is filled in wrongly."""
    if reply.action == "decline":
        return False
    content = reply.content or {}
    if question.kind == "input":
        return _parsed(content[JSON]) if JSON in content else content.get(VALUE)
    if not isinstance(content.get(APPROVE), bool):
        raise Refused(f"`{APPROVE}` must be true or false")
    if content[APPROVE]:
        return {"edit": _parsed(content[EDIT])} if content.get(EDIT) else True
    has_reason = content.get(REASON) and _choice(question, "reject") is not None
    return {"reject": content[REASON]} if has_reason else False


def _value_fields(question: Question) -> dict[str, Any]:
    schema = question.schema
    if schema.get("type") in _FLAT and ("enum" not in schema or schema["type"] == "string"):
        return {VALUE: {key: schema[key] for key in _KEYWORDS if key in schema}}
    return {JSON: _json_field("The answer", schema)}


def _decision_fields(question: Question) -> dict[str, Any]:
    fields: dict[str, Any] = {APPROVE: {"type": "boolean"}}
    if _choice(question, "reject") is not None:
        fields[REASON] = {"type": "string", "description": "Why not"}
    if (edit := _choice(question, "edit")) is not None:
        fields[EDIT] = _json_field("What to change before going on", edit)
    return fields


def _choice(question: Question, key: str) -> Json:
    """The schema under `key`, if the question takes an answer such as `{"edit": ...}`."""
    choices = (choice.get("properties", {}) for choice in question.schema.get("anyOf", ()))
    return next((fields[key] for fields in choices if key in fields), None)


def _json_field(what: str, schema: Json) -> dict[str, str]:
    return {"type": "string", "description": f"{what}, as JSON: {codec.text_of(schema)}"}


def _parsed(text: object) -> Json:
    try:
        return codec.parse(str(text))
    except (ValueError, Fault) as error:
        raise Refused(f"it is {error}") from None
