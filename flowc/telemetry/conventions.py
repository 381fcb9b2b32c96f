"""The names and attributes of spans, under OpenTelemetry's conventions for generative AI."""

from typing import Any, Final, TypeAlias

import orjson

from flowc.compiler.ir.node import Json
from flowc.engine.spending import Usage
from flowc.engine.traces import StepRecord
from flowc.engine.views import Run
from flowc.telemetry.capture import Capture, captured

Attributes: TypeAlias = dict[str, Any]
"""Those that are None are left out."""

_PROVIDERS: Final = {"openai-chat": "openai", "azure": "azure.ai.openai", "google": "gcp.gemini"}
_SETTINGS: Final = ("temperature", "max_tokens", "top_p", "seed")


def describe_run(run: Run, level: Capture) -> tuple[str, Attributes]:
    attributes = _operation("invoke_workflow") | {
        "gen_ai.workflow.name": run.flow,
        "flowc.cost": run.usage.cost,
    }
    if level == "full":
        attributes |= _content(run._launch.inputs, run._output)
    return f"invoke_workflow {run.flow}", attributes


def describe_step(
    step: StepRecord, answered_by: str | None, level: Capture
) -> tuple[str, Attributes]:
    """`answered_by` is the model that answered a request, or else the run's own."""
    attributes: Attributes = {
        "flowc.step.path": step.path,
        "flowc.step.kind": step.kind,
        "code.file.path": step.file,
        "code.line.number": step.line,
        "gen_ai.agent.name": step.agent,
        "flowc.cost": step.usage.cost,
    }
    content = _content
    match step.kind:
        case "model":
            attributes |= _request(step, answered_by) | _tokens(step.usage)
            name, content = f"chat {attributes['gen_ai.request.model'] or ''}".strip(), _messages
        case "agent":
            attributes |= _operation("invoke_agent") | _tokens(step.usage)
            name = f"invoke_agent {step.function}"
        case "tool":
            attributes |= _operation("execute_tool") | {"gen_ai.tool.name": step.function}
            name, content = f"execute_tool {step.function}", _call
        case _:
            name = f"{step.kind} {step.function}"
    if level == "full":
        attributes |= content(step.input, step.output)
    return name, attributes


def _operation(name: str) -> Attributes:
    return {"gen_ai.operation.name": name}


def _tokens(usage: Usage) -> Attributes:
    if not usage.model_calls:
        return {}
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
    }


def _request(step: StepRecord, answered_by: str | None) -> Attributes:
    """The model's settings are picked by name: the rest of them may say how to reach it."""
    model = (step.input or {}).get("model")
    settings = model if isinstance(model, dict) else {"name": model}
    provider, requested = _split(settings.get("name") or answered_by)
    answering_provider, answering = _split(answered_by if step.usage.model_calls else None)
    finish = (step.output or {}).get("finish")
    return {
        **_operation("chat"),
        "gen_ai.provider.name": answering_provider or provider or "flowc",
        "gen_ai.request.model": requested,
        "gen_ai.response.model": answering,
        "gen_ai.response.finish_reasons": finish and [finish],
        **{f"gen_ai.request.{name}": settings.get(name) for name in _SETTINGS},
    }


def _split(name: str | None) -> tuple[str | None, str | None]:
    """`openai/gpt-5` is a provider and a model."""
    if name is None or "/" not in name:
        return None, name
    provider, _, model = name.partition("/")
    return _PROVIDERS.get(provider, provider), model


def _content(given: Json, result: Json) -> Attributes:
    return {"flowc.input": _text(given), "flowc.output": _text(result)}


def _call(given: Json, result: Json) -> Attributes:
    return {"gen_ai.tool.call.arguments": _text(given), "gen_ai.tool.call.result": _text(result)}


def _messages(given: Json, result: Json) -> Attributes:
    reply = result and [_message(result) | {"finish_reason": result.get("finish") or "stop"}]
    return {
        "gen_ai.input.messages": _text(given and [*map(_message, given["messages"])]),
        "gen_ai.output.messages": _text(reply),
    }


def _message(message: dict[str, Json]) -> dict[str, Json]:
    text = message.get("text")
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message.get("id"), "response": text}]
    else:
        parts = [{"type": "text", "content": text}] if text else []
        parts += [
            {"type": "tool_call", **{key: call.get(key) for key in ("id", "name", "arguments")}}
            for call in message.get("calls") or ()
        ]
    return {"role": message["role"], "parts": parts}


def _text(value: Json) -> str | None:
    return None if value is None else orjson.dumps(captured(value, "full")).decode()
