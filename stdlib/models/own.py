"""Finds and asks the models that are objects in this process."""

import asyncio
import copy
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from flowc import extras
from flowc.compiler.ir.semantics import codec
from flowc.compiler.python.imports import ImportFailure, import_module
from flowc.engine.errors import Refused
from flowc.stdlib.models import interface, protocol
from flowc.stdlib.models.failures import raised_failure
from flowc.stdlib.models.interface import Model
from flowc.stdlib.models.protocol import Endpoint
from flowc.stdlib.models.providers import BRIDGED
from flowc.stdlib.models.redaction import without_secrets_of
from flowc.stdlib.tools.failures import fault_of
from flowc.stdlib.tools.python import in_thread

_PASSED_ON: Final = {
    "stream",
    "top_p",
    "seed",
    "stop",
    "reasoning_effort",
    "reasoning_budget",
    "cache",
    "extra",
}


class OwnModels:
    """Each is made once, when it is first named."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._closing = AsyncExitStack()
        self._named = cache(self._load)

    def find(self, endpoint: Endpoint, folder: Path) -> Model:
        try:
            return self._named(endpoint.provider, endpoint.model, folder)
        except (ImportFailure, Refused) as error:
            reason = str(error)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        reason = without_secrets_of(self._environ, reason)
        raise Refused(f"cannot load the model `{endpoint.name}`: {reason}")

    async def ask(
        self,
        model: Model,
        endpoint: Endpoint,
        request: protocol.Request,
        show: Callable[[str], None],
    ) -> protocol.Reply:
        """One attempt. It fails only with a `Model` error."""
        limit = asyncio.timeout(endpoint.settings.request_timeout)
        try:
            async with limit:
                return await _answer(model, endpoint, request, show)
        except Exception as error:
            late = f"no answer within {endpoint.settings.request_timeout} s"
            fault = fault_of(TimeoutError(late) if limit.expired() else error)
        raise raised_failure(endpoint, fault, without_secrets_of(self._environ, str(fault)))

    async def aclose(self) -> None:
        await self._closing.aclose()

    def _load(self, provider: str, name: str, folder: Path) -> Model:
        found = bridged(name) if provider == BRIDGED else _imported(name, folder)
        model = found() if isinstance(found, type) else found
        is_ours = provider == BRIDGED or model is not found
        if is_ours and (close := getattr(model, "aclose", None)):
            self._closing.push_async_callback(close)
        return model


def bridged(model: Any) -> Model:
    extras.require("pydantic-ai", "a model of Pydantic AI's", Refused)
    from flowc.stdlib.models.bridge import Bridge

    return Bridge(model)


def _imported(reference: str, folder: Path) -> Model | type[Model]:
    module, _, name = reference.partition(":")
    if not name:
        raise Refused("write it as `python/module:Name`")
    # A run may outlive the folder it was started from.
    found = getattr(import_module(module, folder if folder.is_dir() else Path.cwd()), name, None)
    if isinstance(found, Model) or (isinstance(found, type) and issubclass(found, Model)):
        return found
    raise Refused(f"`{module}` has no subclass or instance of `flowc.models.Model` named `{name}`")


async def _answer(
    model: Model, endpoint: Endpoint, request: protocol.Request, show: Callable[[str], None]
) -> protocol.Reply:
    loop, streamed = asyncio.get_running_loop(), False

    def stream(text: str) -> None:
        nonlocal streamed
        if not isinstance(text, str):
            raise TypeError(f"`stream` takes a str, not {type(text).__name__}")
        streamed = True
        loop.call_soon_threadsafe(show, text)

    asked = _published(request, endpoint, stream)
    if inspect.iscoroutinefunction(model.answer):
        given = model.answer(asked)
    else:
        given = await in_thread(partial(model.answer, asked))
    reply = _received(await given if inspect.isawaitable(given) else given)
    if streamed:
        await asyncio.sleep(0)  # Its last pieces are still queued.
    else:
        show(reply.text)
    return reply


def _published(
    request: protocol.Request, endpoint: Endpoint, stream: Callable[[str], None]
) -> interface.Request:
    settings = endpoint.settings.model_dump(include=_PASSED_ON)
    settings |= {"temperature": request.temperature, "max_tokens": request.max_tokens}
    tools = [tool for tool in request.tools if request.forced_tool in (None, tool["name"])]
    return interface.Request(
        copy.deepcopy(request.messages),
        tools=copy.deepcopy(tools),
        tool_choice=request.tool_choice or "auto",
        output=copy.deepcopy(request.output),
        settings={name: value for name, value in settings.items() if value not in (None, {})},
        stream=stream,
    )


_Count = Annotated[int, Field(ge=0, lt=2**53)]


class _Checked(BaseModel):
    model_config = ConfigDict(from_attributes=True, defer_build=True)


class _SoundCall(_Checked):
    name: str
    arguments: dict[str, Any] | str
    id: str


class _SoundReply(_Checked):
    text: str
    calls: list[_SoundCall]
    truncated: bool
    refusal: str | None
    input_tokens: _Count | None
    output_tokens: _Count | None
    cache_read_tokens: _Count
    cache_write_tokens: _Count
    cost: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None


def _received(given: object) -> protocol.Reply:
    """Checked here, so that a slip is blamed on its model and never reaches the journal."""
    if isinstance(given, str):
        given = interface.Reply(given)
    if not isinstance(given, interface.Reply):
        raise TypeError(f"`answer` must return a str or a Reply, not {type(given).__name__}")
    try:
        reply = _SoundReply.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise TypeError(f"the reply's `{problem['loc'][0]}` is wrong: {problem['msg']}") from None
    calls = [protocol.Call(call.id, call.name, _as_text(call.arguments)) for call in reply.calls]
    usage = protocol.Usage(
        reply.input_tokens,
        reply.output_tokens,
        reply.cost,
        reply.cache_read_tokens,
        reply.cache_write_tokens,
    )
    opaque = codec.plain(given.opaque)
    return protocol.Reply(reply.text, calls, reply.truncated, usage, reply.refusal, opaque)


def _as_text(arguments: dict[str, Any] | str) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)
