"""Pydantic AI's models, through its `direct` API. The bridge is a model like any user's own."""

import base64
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Final, cast

from pydantic import TypeAdapter
from pydantic_ai import direct, exceptions, messages, models
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from flowc.compiler.ir.semantics.faults import Fault
from flowc.stdlib.models.interface import ContextOverflow, Model, Reply, Request, ToolCall
from flowc.stdlib.models.presets import IMAGES_AND_PDF
from flowc.stdlib.tools.transience import is_transient, pause_after

_RESPONSE: Final = TypeAdapter(messages.ModelResponse)
_ECHOED: Final = {"parts", "model_name", "provider_name", "provider_url"}
_LASTING: Final = (exceptions.ModelQuotaExceededError, exceptions.ModelRequestRejectedError)
_PASSING: Final = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
    exceptions.ModelRequestTimeout,
    exceptions.ModelEmptyResponseError,
)


class Bridge(Model):
    accepts = IMAGES_AND_PDF

    def __init__(self, model: models.Model | str) -> None:
        self._model = models.infer_model(model)
        # Named by their class, all would share one breaker, and one another's reasoning.
        self._flowc_name = f"{self._model.system}:{self._model.model_name}"

    async def answer(self, request: Request) -> Reply:
        try:
            return _reply(await self._respond(request))
        except exceptions.ModelContextWindowExceededError as error:
            raise ContextOverflow(str(error)) from None
        except exceptions.ContentFilterError as error:
            return Reply(refusal=error.message)
        except exceptions.AgentRunError as error:
            may_pass = isinstance(error, _PASSING) or is_transient(error)
            transient = may_pass and not isinstance(error, _LASTING)
            pause = pause_after(error)
            raise Fault("Model", str(error), transient=transient, retry_after=pause) from error

    async def aclose(self) -> None:
        async with self._model:  # Leaving it closes the client that it made.
            pass

    async def _respond(self, request: Request) -> messages.ModelResponse:
        history = list(_history(request.messages))
        options: dict[str, Any] = {
            "model_settings": _settings(request),
            "model_request_parameters": self._parameters(request),
        }
        if not request.settings.get("stream"):
            return await direct.model_request(self._model, history, **options)
        async with direct.model_request_stream(self._model, history, **options) as events:
            async for event in events:
                match event:
                    case (
                        messages.PartStartEvent(part=messages.TextPart(content=text))
                        | messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text))
                    ):
                        request.stream(text)
            return events.get()

    def _parameters(self, request: Request) -> models.ModelRequestParameters:
        tools = [
            ToolDefinition(
                name=tool["name"],
                description=tool.get("description"),
                parameters_json_schema=tool["parameters"],
            )
            for tool in request.tools
        ]
        if request.output and self._model.profile.get("supports_json_schema_output"):
            output = OutputObjectDefinition(request.output, name="answer")
            return models.ModelRequestParameters(output_mode="native", output_object=output)
        return models.ModelRequestParameters(function_tools=tools)


def _settings(request: Request) -> ModelSettings:
    given = request.settings
    if "reasoning_budget" in given:
        raise ValueError("Pydantic AI has no common `reasoning_budget`; set `reasoning_effort`")
    stop, effort = given.get("stop"), given.get("reasoning_effort")
    settings = {
        **{
            name: given.get(name)
            for name in ("temperature", "max_tokens", "top_p", "seed", "cache")
        },
        "stop_sequences": [stop] if isinstance(stop, str) else stop,
        "thinking": False if effort == "none" else effort,
        "tool_choice": None if request.tool_choice == "auto" else request.tool_choice,
        "max_retries": 0,  # The graph retries, where each attempt is journaled.
        **given.get("extra", {}),
    }
    return cast(ModelSettings, {key: value for key, value in settings.items() if value is not None})


def _history(conversation: list[dict[str, Any]]) -> Iterator[messages.ModelMessage]:
    for is_said, run in itertools.groupby(conversation, lambda it: it["role"] == "assistant"):
        if is_said:
            yield from map(_response, run)
        else:
            yield messages.ModelRequest([_request_part(message) for message in run])


def _request_part(message: dict[str, Any]) -> messages.ModelRequestPart:
    if message["role"] == "system":
        return messages.SystemPromptPart(message["text"])
    media = [
        messages.BinaryContent(base64.b64decode(each["data"]), media_type=each["type"])
        for each in message.get("media") or ()
    ]
    content = [message["text"], *media] if media else message["text"]
    if message["role"] == "user":
        return messages.UserPromptPart(content)
    return messages.ToolReturnPart(
        message["name"],
        content,
        message["id"],
        outcome="failed" if message.get("failed") else "success",
    )


def _response(message: dict[str, Any]) -> messages.ModelResponse:
    calls = [
        messages.ToolCallPart(call["name"], call["arguments"], call["id"])
        for call in message["calls"]
    ]
    if not (calls and message["opaque"]):
        said = [messages.TextPart(message["text"])] if message["text"] else []
        return messages.ModelResponse([*said, *calls])

    def as_journaled(part: messages.ModelResponsePart) -> messages.ModelResponsePart:
        """The results answer flowc's ids, which may not be the provider's."""
        if not isinstance(part, messages.ToolCallPart):
            return part
        call: Any = calls.pop(0)
        return replace(part, args=call.args, tool_call_id=call.tool_call_id)

    response = _RESPONSE.validate_python(message["opaque"])
    return replace(response, parts=[as_journaled(part) for part in response.parts])


def _reply(response: messages.ModelResponse) -> Reply:
    if response.finish_reason == "error":
        raise Fault("Model", "the reply was broken off", transient=True)
    usage, parts = response.usage, response.parts
    is_counted = usage.input_tokens or usage.output_tokens
    calls = [ToolCall(it.tool_name, it.args or {}, it.tool_call_id) for it in response.tool_calls]
    filtered = response.finish_reason == "content_filter"
    return Reply(
        "".join(part.content for part in parts if isinstance(part, messages.TextPart)),
        calls=calls,
        truncated=response.finish_reason == "length",
        refusal="a content filter stopped the reply" if filtered else None,
        input_tokens=usage.input_tokens if is_counted else None,
        output_tokens=usage.output_tokens if is_counted else None,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cost=None if usage.cost is None else float(usage.cost),
        opaque=_RESPONSE.dump_python(response, mode="json", include=_ECHOED) if calls else None,
    )
