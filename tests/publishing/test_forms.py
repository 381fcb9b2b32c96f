"""The forms of a server that is no published flow."""

import pytest
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

from flowc.stdlib.tools.mcp_questions import Round


def asking(**forms):
    def request(fields):
        properties = {name: {"type": type} for name, type in fields.items()}
        schema = {"type": "object", "properties": properties}
        return ElicitRequest(params=ElicitRequestFormParams(message="?", requested_schema=schema))

    requests = {id: request(fields) for id, fields in forms.items()}
    return Round.of(InputRequiredResult(input_requests=requests, request_state="state"))


def answered(round, answer):
    return Round.after({"asked": round.question("tool", "key"), "answer": answer})


@pytest.mark.parametrize(
    ("fields", "answer", "content"),
    [
        ({"name": "string"}, "Ada", {"name": "Ada"}),
        ({"a": "integer", "b": "string"}, {"a": 1, "b": "x"}, {"a": 1, "b": "x"}),
        ({"a": "integer", "b": "string"}, {"a": {"deep": 1}}, {}),
        ({"json": "string"}, "text", {"json": '"text"'}),
        ({"approve": "boolean"}, {"edit": 1}, {"approve": False}),
        ({}, False, None),
    ],
)
def test_an_answer_fills_the_form(fields, answer, content):
    assert answered(asking(only=fields), answer).filled["only"].get("content") == content


def test_several_forms_are_asked_in_turn_and_sent_together():
    first = answered(asking(one={"a": "string"}, two={"b": "string"}), "x")
    second = answered(first, "y")
    assert (len(first.forms), second.forms) == (1, [])
    assert (second.state, [*second.filled]) == ("state", ["one", "two"])
