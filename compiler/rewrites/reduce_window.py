"""Which models must be able to read a group, for a `reduce` that is cut by their `window`."""

from collections.abc import Iterator
from typing import Final

from flowc.compiler.ir.expressions import Const, Expr, ListOf, Var, dict_of
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.references import graphs_of

COMPUTED: Final = Const(value=False)
"""Stands for a model that the body works out for itself, after the groups have been cut."""
_LENT: Final = Var(name=MODEL_CELL)
"""That of the agent above the flow. With none, it is None: the run's own."""


def window_arguments(module: Module, body: str) -> Expr:
    models: list[Expr] = []
    for model in _readers(module, body, _LENT, []):
        if model not in models:
            models.append(model)
    return dict_of(models=ListOf(items=tuple(models)))


def _readers(module: Module, graph: str, lent: Expr, seen: list[object]) -> Iterator[Expr]:
    """An agent's tools see only what it sends them. A team's members see what the team does."""
    if (graph, lent) in seen:
        return
    seen.append((graph, lent))
    for state in module.graphs[graph].states.values():
        below = dict.fromkeys(graphs_of(state), lent)
        if isinstance(state, Ask):
            own = state.settings.get("model")
            model = lent if own is None else own if isinstance(own, Const) else COMPUTED
            fallback = state.options and state.options.fallback
            below = {fallback: lent} if fallback else {}
            if state.conductor:
                below[state.conductor] = model
            else:
                yield model
        for name, inherited in below.items():
            yield from _readers(module, name, inherited, seen)
