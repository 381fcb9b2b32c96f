"""What a test's model is asked, and how its reply becomes a message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import decode, encode_unweighed
from flowc.compiler.ir.semantics.functions import tokens
from flowc.stdlib.models.conversation import parse_arguments
from flowc.stdlib.models.interface import ToolCall


def tool_call(name: str, /, **arguments: Any) -> ToolCall:
    """A reply that calls one of the agent's tools. A list of them calls several at once."""
    return ToolCall(name, arguments)


class Request:
    """One turn of a conversation."""

    def __init__(self, agent: str, messages: list[dict[str, Json]], raw: dict[str, Json]) -> None:
        self.agent = agent
        # These are the run's own. Copying them takes long, so it waits until someone looks.
        self._messages, self._raw = messages, raw

    def __repr__(self) -> str:
        return f"Request(agent={self.agent!r}, messages={self._messages!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Request) and (self.agent, self._raw) == (other.agent, other._raw)

    @cached_property
    def messages(self) -> list[dict[str, Json]]:
        """Each has a `role` and a `text`."""
        return list(_copy(self._messages))

    @cached_property
    def raw(self) -> dict[str, Json]:
        """The whole request, with its `model`, `output` schema and settings."""
        return dict(_copy(self._raw))

    @property
    def prompt(self) -> str:
        """What the agent was called with, its `context` included."""
        before = takewhile(lambda message: not _is_own_reply(message), self._messages)
        return str([message for message in before if message["role"] == "user"][-1]["text"])

    @property
    def is_first(self) -> bool:
        """Of its call, whatever a session or a `history` has put before the prompt."""
        return not any(map(_is_own_reply, self._messages))

    @property
    def system(self) -> str:
        return "\n\n".join(self._texts("system"))

    @property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self._raw.get("tools") or ()]

    @property
    def tool_results(self) -> list[str]:
        """All so far, the oldest first."""
        return list(self._texts("tool"))

    @cached_property
    def turn(self) -> int:
        """From 1."""
        return len(list(self._texts("assistant"))) + 1

    def _texts(self, role: str) -> Iterator[str]:
        return (message["text"] for message in self._messages if message["role"] == role)


def _is_own_reply(message: dict[str, Json]) -> bool:
    """The replies in a session or a `history` do not say how they finished."""
    return "finish" in message


def _copy(part: Json) -> Json:
    return decode(encode_unweighed(part))  # The interpreter has weighed the whole request.


@dataclass(slots=True)
class Tally:
    """Running totals of one conversation, so that a turn counts only the messages that it adds."""

    counted: list[dict[str, Json]] = field(default_factory=list)
    tokens: int = 0
    replies: int = 0

    def catch_up(self, messages: list[dict[str, Json]]) -> None:
        if messages[: len(self.counted)] != self.counted:
            self.counted, self.tokens, self.replies = [], 0, 0
        for message in messages[len(self.counted) :]:
            self.counted.append(message)
            self.tokens += tokens(message["text"])
            self.replies += message["role"] == "assistant"


def assistant_message(
    request: Request, text: str = "", calls: Sequence[ToolCall] = ()
) -> dict[str, Json]:
    return {
        "role": "assistant",
        "text": text,
        "calls": [
            _as_received(call, f"call-{request.turn}-{number}")
            for number, call in enumerate(calls, 1)
        ],
        "finish": "stop",
    }


def _as_received(call: ToolCall, spare_id: str) -> dict[str, Json]:
    given = call.arguments
    arguments, problem = parse_arguments(given) if isinstance(given, str) else (given, None)
    id = call.id or spare_id
    return {"id": id, "name": call.name, "arguments": arguments, "problem": problem}
