"""Which models a flow may come to ask, as far as can be told before it runs."""

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import Effect
from flowc.stdlib.models.chains import line_of

SUMMARY_REQUEST = "condense.summarize"
"""The state, in an agent's graph, that asks its model for a summary and not for an answer."""


def models_needed(module: Module, graph: str) -> list[Json]:
    """Each model that an agent names or lists, and None if any agent is left to the run's own."""
    cells = (module.graphs[name].cells.get(MODEL_CELL) for name in reachable(module, graph))
    named = [model for cell in cells if isinstance(cell, Const) for model in line_of(cell.value)]
    without_a_model = reachable(module, graph, enter=lambda below: MODEL_CELL not in below.cells)
    states = (state for name in without_a_model for state in module.graphs[name].states.values())
    needs_default = any(isinstance(it, Effect) and it.function == MODEL_EFFECT for it in states)
    return [*named, None] if needs_default else named
