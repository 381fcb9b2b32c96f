"""Gives a run its models."""

from collections.abc import Awaitable, Mapping
from dataclasses import fields
from functools import lru_cache, partial
from pathlib import Path
from typing import Final

from flowc.binding.terms import Binding, StandIn
from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.node import Json
from flowc.engine.effects import Handler, Invocation
from flowc.engine.errors import Refused
from flowc.engine.interpreter.program import Program
from flowc.engine.resources import Resources
from flowc.engine.views import copy_of
from flowc.stdlib.agents.needs import models_needed
from flowc.stdlib.models.effect import Models
from flowc.stdlib.models.interface import Model
from flowc.stdlib.models.provenance import ask_if_written

_TUNING: Final = ("temperature", "max_tokens")
_path: Final = lru_cache(maxsize=64)(Path)


def bind(binding: Binding) -> None:
    model, settings = binding.loans.get("model"), binding.launch.settings
    if model is None or isinstance(model, str | Model):
        ask = _provided(binding, model)
    elif callable(getattr(model, "respond", None)):
        ask = partial(_ask_locally, model)
    else:
        raise Refused(
            'a model is "provider/name", an instance of flowc.models.Model or one from '
            f"flowc.testing, not {model!r:.60}"
        )
    if tuning := {key: settings[key] for key in _TUNING if settings.get(key) is not None}:
        ask = partial(_ask_tuned, ask, tuning)
    binding.handlers[MODEL_EFFECT] = partial(_ask_quietly_if_told, ask)


def _provided(binding: Binding, default: str | Model | None) -> Handler:
    models, folder = binding.resources.get(_open_models), _path(binding.launch.settings["folder"])
    for model in () if binding.cancelling else _models_of(binding.program, binding.launch.entry):
        models.prepare(models.require(model, default, folder))
    return partial(ask_if_written, models.handler(default, folder), binding.program, default)


def _open_models(_: Resources) -> Models:
    return Models()


@lru_cache(maxsize=64)
def _models_of(program: Program, flow: str) -> list[Json]:
    return models_needed(program.module, program.module.flows[flow].graph)


async def _ask_locally(model: StandIn, request: dict[str, Json], call: Invocation) -> Json:
    given = request if getattr(model, "_leaves_requests_intact", False) else copy_of(request)
    return await model.respond(given | {"agent": call.agent}, call)


async def _ask_tuned(
    ask: Handler, tuning: Mapping[str, Json], request: dict[str, Json], call: Invocation
) -> Json:
    declared = request["model"] if isinstance(request["model"], dict) else {}
    unset = (key for key in tuning if request.get(key) is None and declared.get(key) is None)
    return await ask(request | {key: tuning[key] for key in unset}, call)


def _ask_quietly_if_told(
    ask: Handler, request: dict[str, Json], call: Invocation
) -> Awaitable[Json]:
    if request.get("quiet"):  # The copy shares `spent` with the original.
        own = {field.name: getattr(call, field.name) for field in fields(Invocation)}
        call = Invocation(**own)
        call.stream = lambda _: None
    return ask(request, call)
