"""An MCP server's forms as questions, one at a time, and the answers as filled forms."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Self

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics import codec
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.mcp.conventions import APPROVE, EDIT, JSON, NEEDS_ANSWER, REASON

if TYPE_CHECKING:
    from mcp.types import InputRequiredResult


@dataclass(frozen=True)
class Round:
    """What a server wants before it is called again. It is journaled with each question."""

    state: str | None = None
    forms: list[dict[str, Json]] = field(default_factory=list)
    """Those still to be asked, each with its `id`, `message` and `fields`."""
    filled: dict[str, Json] = field(default_factory=dict)

    @classmethod
    def of(cls, result: InputRequiredResult) -> Self:
        forms = []
        for id, request in (result.input_requests or {}).items():
            params = request.model_dump(mode="json", by_alias=True).get("params") or {}
            if not isinstance(schema := params.get("requestedSchema"), dict):
                raise Fault("ToolError", f"the server wants {request.method}, and not by a form")
            fields = schema.get("properties") or {}
            forms.append({"id": id, "message": params["message"], "fields": fields})
        return cls(result.request_state, forms)

    @classmethod
    def after(cls, reply: dict[str, Json]) -> Self:
        before = cls(**reply["asked"]["round"])
        form, *rest = before.forms
        filled = {form["id"]: _filled(form["fields"], reply["answer"])}
        return cls(before.state, rest, before.filled | filled)

    def question(self, tool: str, key: str) -> dict[str, Json]:
        """The error that has the run ask it."""
        fields, message = self.forms[0]["fields"], f"{tool} asks: {self.forms[0]['message']}"
        if (wants := _wants(fields)) == "value" or any("enum" in it for it in fields.values()):
            only = next(iter(fields.values())) if len(fields) == 1 else fields
            message += f"\n{only.get('description') if JSON in fields else codec.text_of(only)}"
        details = {"wants": wants, "key": key, "round": asdict(self)}
        return {"kind": NEEDS_ANSWER, "message": message, **details}


def _wants(fields: dict[str, Json]) -> str:
    types = {name: schema.get("type") for name, schema in fields.items() if name != JSON}
    if not fields or (types.get(APPROVE) == "boolean" and types.keys() <= {APPROVE, REASON, EDIT}):
        return "decision"
    return "text" if len(fields) == 1 and [*types.values()] == ["string"] else "value"


def _filled(fields: dict[str, Json], answer: Json) -> dict[str, Json]:
    """An answer that no form can hold leaves it empty, for the server to judge."""
    if _wants(fields) == "decision":
        return _decided(fields, answer)
    if [*fields] == [JSON]:
        answer = codec.encode(answer).decode()
    content = {next(iter(fields)): answer} if len(fields) == 1 else answer
    is_flat = isinstance(content, dict) and all(map(_fits_a_field, content.values()))
    return {"action": "accept", "content": content if is_flat else {}}


def _decided(fields: dict[str, Json], answer: Json) -> dict[str, Json]:
    match answer:
        case {"edit": edit} if EDIT in fields:
            content = {APPROVE: True, EDIT: codec.encode(edit).decode()}
        case {"reject": reason} if REASON in fields:
            content = {APPROVE: False, REASON: reason}
        case _:  # An edit that cannot be passed on is no yes to the original.
            content = {APPROVE: answer is True}
    if not fields:
        return {"action": "accept", "content": {}} if content[APPROVE] else {"action": "decline"}
    return {"action": "accept", "content": content}


def _fits_a_field(value: Json) -> bool:
    if isinstance(value, list):
        return all(isinstance(item, str) for item in value)
    return not isinstance(value, dict)
