"""Gives a run its memories."""

from functools import lru_cache

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import RECALL_EFFECT, REMEMBER_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import reachable
from flowc.engine.interpreter.program import Program


def bind(binding: Binding) -> None:
    if binding.functions.isdisjoint((RECALL_EFFECT, REMEMBER_EFFECT)):
        return
    from flowc.stdlib.memory.effects import recall, remember
    from flowc.stdlib.retrieval.index import open_index

    for memory in _memories_of(binding.program, binding.launch.entry):
        open_index(binding.resources, memory)  # Refuses the run if a key or an extra is missing.
    binding.handlers.update({RECALL_EFFECT: recall, REMEMBER_EFFECT: remember})


@lru_cache(maxsize=64)
def _memories_of(program: Program, flow: str) -> list[Json]:
    from flowc.stdlib.memory.effects import stored_memories

    module = program.module
    graphs = (module.graphs[name] for name in reachable(module, module.flows[flow].graph))
    return list(stored_memories(graphs).values())
