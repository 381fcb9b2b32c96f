"""The mocks that one test has set up so far, and the calls that they have answered."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from flowc.compiler.checker.calling.mocks import CALLS, MOCK
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode, text_of
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.wording import clip
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.states import Position
from flowc.compiler.ir.types import STR, Types
from flowc.stdlib.models.interface import ToolCall
from flowc.testing.messages import Request, assistant_message
from flowc.testing.stand_ins import FAILED, REPLY, Site

_EXAMPLES = {"approve": "True", "review": "True"}


class Mistake(Exception):
    """The test did not provide for what the flow did, or one of its assertions does not hold."""

    def __init__(self, message: str, position: Position | None) -> None:
        super().__init__(message)
        self.position = position


@dataclass(slots=True)
class _Mock:
    replies: list[dict[str, Json]]
    when: str | dict[str, Json] | None
    after: float
    position: Position
    given: int = 0

    def matches(self, target: str, subject: Json) -> bool:
        if isinstance(self.when, dict):
            return all(subject.get(name) == value for name, value in self.when.items())
        if self.when is None:
            return True
        if target == "wait":
            return bool(self.when == subject)
        # Within a list or a dict, the text has had its quotes and line breaks escaped.
        text = text_of(subject)
        return self.when in text or encode(self.when).decode()[1:-1] in text

    def take(self) -> dict[str, Json] | None:
        """A lone reply is given for ever; each of several, once."""
        self.given += 1
        if len(self.replies) == 1:
            return self.replies[0]
        return self.replies[self.given - 1] if self.given <= len(self.replies) else None


class Mocks:
    def __init__(self, sites: Sequence[Site], types: Types, file: str) -> None:
        self.mistake: Mistake | None = None
        """The first, which has failed the test."""
        self._sites, self._types, self._file = sites, types, file
        self._mocks: defaultdict[str, list[_Mock]] = defaultdict(list)
        self._calls: defaultdict[str, list[Json]] = defaultdict(list)

    @property
    def tools(self) -> dict[str, Callable[..., Any]]:
        """Async, so that they run in the order of the calls and not as threads are scheduled."""
        return {MOCK: self._add, CALLS: self._calls_of, REPLY: self._reply, FAILED: self._failed}

    async def _add(
        self, target: Json, replies: Json, line: Json, when: Json = None, after: Json = 0
    ) -> None:
        mock = _Mock(replies, when, after, Position(file=self._file, line=line))
        self._mocks[target].insert(0, mock)
        self._mocks[target].sort(key=lambda each: each.when is None)

    async def _calls_of(self, target: Json) -> Json:
        return self._calls[target]

    async def _failed(self, message: Json, line: Json) -> None:
        position = Position(file=self._file, line=line)
        self.mistake = self.mistake or Mistake(message, position)

    async def _reply(self, site: Json, subject: Json) -> Json:
        try:
            return self._answer(self._sites[site], subject)
        except Mistake as mistake:
            self.mistake = self.mistake or mistake
            return None

    def _answer(self, site: Site, subject: Json) -> dict[str, Json]:
        request = None
        if site.is_team:
            subject = subject["prompt"]
        elif site.target.startswith("agent:"):
            request = Request(site.name, subject["messages"], subject)
            subject = request.prompt
        if request is None or request.is_first:
            self._calls[site.target].append(subject)
        mock = self._mock_for(site, subject)
        if (reply := mock.take()) is None:
            message = f"this mock has given all its {len(mock.replies)} replies"
            raise Mistake(f"{message}, and {_described(site, subject)}", mock.position)
        if "value" in reply:
            reply = {"value": self._checked(reply["value"], site, mock)}
        if request and "error" not in reply:
            reply = {"value": _as_message(reply, request, site, mock)}
        if site.is_team and "error" not in reply:
            reply = {"value": _as_conducted(reply, site, mock)}
        return reply | {"after": mock.after}

    def _mock_for(self, site: Site, subject: Json) -> _Mock:
        mocks = self._mocks[site.target]
        if found := next((mock for mock in mocks if mock.matches(site.target, subject)), None):
            return found
        problem = "no mock's `when` matches" if mocks else "nothing mocks it"
        example = _EXAMPLES.get(site.target) or ('"..."' if site.type == STR else None)
        advice = f"write `mock({site.name}, {example or 'VALUE'})` before the call"
        if not example:
            advice += f", with a value of type `{spell_type(site.type)}`"
        raise Mistake(f"{_described(site, subject)}, and {problem}\n{advice}", site.position)

    def _checked(self, value: Json, site: Site, mock: _Mock) -> Json:
        try:
            return build_check(site.type, self._types, f"the reply of `{site.name}`")(value)
        except Fault as fault:
            raise Mistake(str(fault), mock.position) from None


def _as_message(reply: dict[str, Json], request: Request, site: Site, mock: _Mock) -> Json:
    if "value" in reply:
        value = reply["value"]
        return assistant_message(request, value if site.type == STR else encode(value).decode())
    calls = [ToolCall(**call) for call in reply["tool_calls"]]
    if missing := [call.name for call in calls if call.name not in request.tools]:
        problem = f"`{request.agent}` has no tool `{missing[0]}` on turn {request.turn}"
        raise Mistake(f"{problem}; it has {', '.join(request.tools) or 'none'}", mock.position)
    return assistant_message(request, calls=calls)


def _as_conducted(reply: dict[str, Json], site: Site, mock: _Mock) -> Json:
    if "value" not in reply:
        advice = "mock its answer, or else its members"
        raise Mistake(f"the team `{site.name}` calls no tools\n{advice}", mock.position)
    return {"answer": reply["value"], "said": []}


def _described(site: Site, subject: Json) -> str:
    shown = clip(encode(subject).decode(), 200)
    match site.target.partition(":")[0]:
        case "agent":
            return f"`{site.name}` is asked {shown}"
        case "tool" | "flow" | "start" | "restart":
            return f"`{site.name}` is called with {shown}"
        case "wait":
            return f"the flow waits for the signal {shown}"
        case "input":
            return f"a person is asked {shown}"
    return f"a person is asked to {site.target} {shown}"
