"""Holds a run's models to the limits that all of its engine's runs share."""

from functools import partial

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import ALLOWANCE_EFFECT, LINEUP_EFFECT, MODEL_EFFECT
from flowc.stdlib.models.interface import Model
from flowc.stdlib.models.metering import unless_spent
from flowc.stdlib.models.traffic import Traffic


def bind(binding: Binding) -> None:
    handlers, called, model = binding.handlers, binding.functions, binding.loans.get("model")
    default = model if isinstance(model, str | Model) else None
    if LINEUP_EFFECT in called:
        handlers[LINEUP_EFFECT] = partial(binding.resources.get(Traffic).line_up, default)
    if MODEL_EFFECT in called and ALLOWANCE_EFFECT in called:  # Inside the limiter: after the wait.
        handlers[MODEL_EFFECT] = partial(unless_spent, handlers[MODEL_EFFECT])
    if MODEL_EFFECT in called and model is default:  # A test's stand-in has nothing to protect.
        send = binding.resources.get(Traffic).send
        handlers[MODEL_EFFECT] = partial(send, handlers[MODEL_EFFECT], default)
