"""Between the effect's JSON, which is journaled, and what an adapter takes and gives."""

import hashlib
import itertools
import json
import re

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics import codec
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.wording import clip
from flowc.stdlib.models.protocol import Call, Endpoint, Reply, Request
from flowc.stdlib.models.schemas import with_object_root

_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_MISFIRE = "unreadable_call"
"""Stands in the history for a call that the provider could not read, so that it has a result."""


def request_of(arguments: dict[str, Json], endpoint: Endpoint) -> Request:
    def setting(name: str) -> Json:
        given = arguments.get(name)
        return getattr(endpoint.settings, name) if given is None else given

    tools, output = arguments.get("tools") or [], arguments.get("output")
    choice: Json = setting("tool_choice") if tools else None
    forced = None
    if choice not in (None, "auto", "required", "none"):
        if choice not in (names := [tool["name"] for tool in tools]):
            raise Fault("Model", f"`tool_choice` is `{choice}`, but the tools are {names}")
        choice, forced = "required", wire_name(choice)
    results = (each for each in arguments["messages"] if each["role"] == "tool")
    if choice == "required" and any(each.get("name") != _MISFIRE for each in results):
        choice, forced = "auto", None  # Forced for ever, the model could never answer.
    origin = _origin(endpoint)
    return Request(
        messages=[_outgoing(message, origin) for message in arguments["messages"]],
        tools=[_offered(tool) for tool in tools],
        tool_choice=choice,
        forced_tool=forced,
        output=None if tools or output is None else with_object_root(output),
        temperature=setting("temperature"),
        max_tokens=setting("max_tokens"),
    )


def message_of(reply: Reply, arguments: dict[str, Json], endpoint: Endpoint) -> dict[str, Json]:
    earlier = [call for message in arguments["messages"] for call in message.get("calls") or ()]
    named = (*earlier, *(arguments.get("tools") or ()))
    names = {wire_name(name): name for name in dict.fromkeys(each["name"] for each in named)}
    taken = {call["id"] for call in earlier}
    message: dict[str, Json] = {
        "role": "assistant",
        "text": valid_unicode(reply.text),
        "calls": [_incoming(call, names, taken) for call in reply.calls],
        "finish": "length" if reply.truncated else "stop",
    }
    if reply.misfire:
        problem = f"your tool call could not be read: {clip(valid_unicode(reply.misfire), 600)}"
        call = _incoming(Call(name=_MISFIRE), names, taken) | {"problem": problem}
        return message | {"text": "", "calls": [call]}
    if reply.opaque is not None:
        data = json.loads(valid_unicode(json.dumps(reply.opaque, ensure_ascii=False)))
        message["opaque"] = {"origin": _origin(endpoint), "data": codec.plain(data)}
    return message


def wire_name(name: str) -> str:
    """A name that every provider takes. It depends on no other, so history stays consistent."""
    if _PORTABLE_NAME.fullmatch(name):
        return name
    legible = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:48]
    return "_".join(filter(None, ("tool", legible, _digest(name)[:8])))


def valid_unicode(text: str) -> str:
    """Joins surrogate pairs that came in halves, and replaces any half that stays alone."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _offered(tool: dict[str, Json]) -> dict[str, Json]:
    described = {"description": tool["description"]} if tool.get("description") else {}
    return {"name": wire_name(tool["name"]), **described, "parameters": tool["parameters"]}


def _outgoing(message: dict[str, Json], origin: str) -> dict[str, Json]:
    if message["role"] == "tool":
        return {**message, "name": wire_name(message.get("name", ""))}
    if message["role"] != "assistant":
        return message
    opaque = message.get("opaque")
    return {
        "role": "assistant",
        "text": message.get("text") or "",
        "calls": [call | {"name": wire_name(call["name"])} for call in message.get("calls") or ()],
        "opaque": opaque["data"] if opaque and opaque["origin"] == origin else None,
    }


def _incoming(call: Call, names: dict[str, str], taken: set[str]) -> dict[str, Json]:
    made_up = (f"call{number:05}" for number in itertools.count(len(taken) + 1))
    candidates = itertools.chain([valid_unicode(call.id)], made_up)
    id = next(each for each in candidates if each and each not in taken)
    taken.add(id)
    arguments, problem = parse_arguments(valid_unicode(call.arguments))
    name = names.get(call.name) or valid_unicode(call.name)
    return {"id": id, "name": name, "arguments": arguments, "problem": problem}


def parse_arguments(text: str) -> tuple[dict[str, Json], str | None]:
    """A problem quotes the text, because the history will show the model only `{}`."""
    if text.strip() in ("", "null"):
        return {}, None
    try:
        arguments = codec.parse(text)
    except ValueError as error:
        return {}, f"the arguments are {error}; they were: {clip(text, 300)}"
    if not isinstance(arguments, dict):
        return {}, f"the arguments must be a JSON object; they were: {clip(text, 300)}"
    return arguments, None


def _origin(endpoint: Endpoint) -> str:
    """A digest, so that the journal does not learn the addresses of private servers."""
    return _digest(f"{endpoint.name} {endpoint.base_url}")[:16]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
