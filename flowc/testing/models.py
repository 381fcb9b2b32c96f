"""Models for `Engine(model=...)`, which answer from a script, a table or a function.

A reply is a `str`, which is the text; a `ToolCall`, or a list of them; an exception, which fails
the request; or any other value, which is sent as JSON.

Tokens are estimated, and free unless the model has a `price`, written as in a `model` declaration.
"""

import asyncio
import inspect
import re
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.functions import tokens
from flowc.compiler.ir.semantics.wording import clip
from flowc.engine.effects import Invocation
from flowc.stdlib.models.interface import ToolCall
from flowc.stdlib.models.prices import Price, record
from flowc.stdlib.models.protocol import Usage
from flowc.stdlib.tools.failures import fault_of
from flowc.stdlib.tools.results import build_writer
from flowc.testing.messages import Request, Tally, assistant_message

_as_json = build_writer(Any, "the scripted reply")


class FunctionModel:
    """Replies with whatever a function, blocking or async, makes of each `Request`."""

    _leaves_requests_intact = True

    def __init__(
        self, function: Callable[[Request], Any], *, price: Mapping[str, float] | None = None
    ) -> None:
        self.price = {"input": 0, "output": 0} if price is None else price
        self._tariff = None if price is None else Price.of(price)
        self.requests: list[Request] = []
        """Every request that it got, in order."""
        self._function = function
        self._tallies: defaultdict[int, Tally] = defaultdict(Tally)

    async def respond(self, request: dict[str, Json], invocation: Invocation) -> dict[str, Json]:
        messages = request["messages"]
        tally = self._tallies[id(messages[0])]
        tally.catch_up(messages)
        asked, input_tokens = Request(request["agent"], messages, request), tally.tokens
        asked.turn = tally.replies + 1
        self.requests.append(asked)
        try:
            reply = self._function(asked)
            message = _message(asked, await reply if inspect.isawaitable(reply) else reply)
        except (asyncio.CancelledError, GeneratorExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # What `pytest.fail` raises is no `Exception`.
            fault = fault_of(error)
        else:
            usage = Usage(input_tokens, tokens(message["text"]), cost=0)
            record(invocation, "test", usage, self._tariff)
            if message["text"]:
                invocation.stream(message["text"])
            return message
        raise fault


class ScriptedModel(FunctionModel):
    """Gives its replies in order, each once."""

    def __init__(self, *replies: Any, price: Mapping[str, float] | None = None) -> None:
        super().__init__(self._next, price=price)
        self._left = deque(replies)
        self._total = len(replies)

    @property
    def unused(self) -> list[Any]:
        return list(self._left)

    def _next(self, request: Request) -> Any:
        if not self._left:
            raise _unscripted(f"the script has run out, having given all {self._total}", request)
        return self._left.popleft()


class MatchedModel(FunctionModel):
    """Gives the reply of the first key that is found in the prompt, however calls are ordered.

    A key is a piece of text or a compiled pattern; `""` takes every prompt. A `ScriptedModel` as
    a value gives a sequence of replies.
    """

    def __init__(
        self,
        replies: Mapping[str, Any] | Mapping[str | re.Pattern[str], Any],
        *,
        price: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(self._look_up, price=price)
        self._replies = list(replies.items())

    def _look_up(self, request: Request) -> Any:
        for key, reply in self._replies:
            if re.search(re.escape(key) if isinstance(key, str) else key, request.prompt):
                if not isinstance(reply, FunctionModel):
                    return reply
                reply.requests.append(request)
                return reply._function(request)
        raise _unscripted(f"none of {[key for key, _ in self._replies]} matches", request)


def _message(request: Request, reply: Any) -> dict[str, Json]:
    if isinstance(reply, Exception) or (isinstance(reply, type) and issubclass(reply, Exception)):
        raise reply
    calls = reply if isinstance(reply, list | tuple) else [reply]
    if calls and all(isinstance(call, ToolCall) for call in calls):
        as_sent = [ToolCall(call.name, _as_json(call.arguments), call.id) for call in calls]
        return assistant_message(request, calls=as_sent)
    return assistant_message(request, text_of(_as_json(reply)))


def _unscripted(reason: str, request: Request) -> Fault:
    asked = f"`{request.agent}` was asked {clip(request.prompt, 200)!r}"
    if request.turn > 1:
        asked += f", and on turn {request.turn} told {clip(request.messages[-1]['text'], 200)!r}"
    return Fault("Unscripted", f"no reply: {reason}; {asked}")
