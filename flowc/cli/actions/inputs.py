"""A run's inputs, from `name=value` words and `--input` objects."""

import sys
from collections.abc import Iterator

from flowc import Flow, Refused
from flowc.cli.actions.values import from_json, origin_of, read_text, text_of, value_of
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.semantics.wording import clip, quote
from flowc.engine.media import Media


def gather_inputs(flow: Flow, assignments: list[str], objects: list[str]) -> dict[str, Json]:
    """Whether they fit the flow's parameters is for the engine to say."""
    inputs: dict[str, Json] = {}
    for name, value in (*_members(objects), *_assigned(flow, assignments)):
        if name not in inputs:
            inputs[name] = value
        elif _are_files(inputs[name]) and _are_files(value):
            inputs[name] += value
        else:
            raise Refused(f"the input {name} is given twice")
    return inputs


def _are_files(value: object) -> bool:
    """A list of media is given a file at a time: `pages=@one.png pages=@two.png`."""
    return isinstance(value, list) and any(isinstance(item, Media) for item in value)


def _members(objects: list[str]) -> Iterator[tuple[str, Json]]:
    for word in objects:
        text = read_text(sys.stdin.fileno(), "--input") if word == "-" else text_of(word, "--input")
        origin = origin_of(word, "--input")
        value = from_json(text, {"type": "object"}, origin)
        if not isinstance(value, dict):
            raise Refused(f"{origin} must be a JSON object of inputs by name, not {quote(value)}")
        yield from value.items()


def _assigned(flow: Flow, assignments: list[str]) -> Iterator[tuple[str, Json]]:
    parameters = flow.ir.flows[flow.name].parameters.fields
    for assignment in assignments:
        name, equals, word = assignment.partition("=")
        if not (name and equals):
            raise Refused(
                f"`{clip(assignment)}` is not name=value (quote a value that has spaces); "
                f"{flow.name} takes {', '.join(parameters) or 'no inputs'}"
            )
        if name in parameters:
            schema = json_schema(parameters[name].type, flow.ir.types)
            yield name, value_of(word, schema, f"the input {name}")
        else:
            yield name, word
