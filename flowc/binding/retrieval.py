"""Gives a run its indexes."""

from functools import lru_cache

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import SEARCH_EFFECT
from flowc.compiler.ir.references import reachable
from flowc.engine.interpreter.program import Program
from flowc.stdlib.retrieval.protocol import Spec


def bind(binding: Binding) -> None:
    if SEARCH_EFFECT not in binding.functions:
        return
    from flowc.stdlib.retrieval.effect import search
    from flowc.stdlib.retrieval.index import open_index

    for spec in _indexes_of(binding.program, binding.launch.entry):
        open_index(binding.resources, spec)  # Refuses the run if a key or an extra is missing.
    binding.handlers[SEARCH_EFFECT] = search


@lru_cache(maxsize=64)
def _indexes_of(program: Program, flow: str) -> list[Spec]:
    from flowc.stdlib.retrieval.effect import searched_indexes

    module = program.module
    graphs = (module.graphs[name] for name in reachable(module, module.flows[flow].graph))
    return list(searched_indexes(graphs).values())
