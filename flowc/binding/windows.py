"""Tells a `reduce` the context window of its models, or says before the run that it is unknown."""

from collections.abc import Iterator
from functools import partial
from typing import Final

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import MODEL_EFFECT, WINDOW_EFFECT
from flowc.compiler.ir.expressions import Const, DictOf, ListOf
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import Effect
from flowc.compiler.rewrites.reduce_window import COMPUTED
from flowc.engine.effects import Invocation
from flowc.engine.errors import Refused
from flowc.stdlib.models.chains import line_of
from flowc.stdlib.models.interface import Model

_MOCKED_WINDOW: Final = 100_000
"""Under `flowc test` no model is asked, so one that declares no window has none to look up."""


def bind(binding: Binding) -> None:
    if WINDOW_EFFECT not in binding.functions:
        return
    module = binding.program.module
    for models in _known_early(module, module.flows[binding.launch.entry].graph):
        _smallest(binding, models)
    binding.handlers[WINDOW_EFFECT] = partial(_look_up, binding)


async def _look_up(binding: Binding, arguments: dict[str, Json], _: Invocation) -> Json:
    try:
        return _smallest(binding, arguments["models"])
    except Refused as refusal:
        raise Fault("Model", str(refusal)) from None


def _known_early(module: Module, entry: str) -> Iterator[list[Json]]:
    """The models of each look-up, but for one that an agent above it may lend."""
    unlent = set(reachable(module, entry, enter=lambda graph: MODEL_CELL not in graph.cells))
    for name in reachable(module, entry):
        for state in module.graphs[name].states.values():
            match state:
                case Effect(arguments=DictOf(entries=((_, ListOf(items=models)),))) if (
                    state.function == WINDOW_EFFECT
                ):
                    if name in unlent or all(isinstance(it, Const) for it in models):
                        yield [it.value if isinstance(it, Const) else None for it in models]


def _smallest(binding: Binding, models: list[Json]) -> int:
    if not models:
        raise Refused("a `reduce` with `window` must ask a model; for any other, give `tokens`")
    if COMPUTED.value in models:
        raise Refused("a `reduce` with `window` cannot ask a computed `model`; give it `tokens`")
    return min(_window(binding, model) for chain in models for model in line_of(chain))


def _window(binding: Binding, model: Json) -> int:
    from flowc.stdlib.models import windows  # Brings in pydantic.

    lent = binding.loans.get("model")
    if MODEL_EFFECT not in binding.functions:
        return windows.declared_window(model) or _MOCKED_WINDOW
    if lent is None or isinstance(lent, str | Model):
        return windows.window_of(model, lent)
    return windows.declared_window(model) or windows.own_window(lent)
