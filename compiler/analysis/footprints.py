"""Which variables a graph can touch, so that a search need not carry the others into it."""

from collections.abc import Iterator
from functools import cache

from flowc.compiler.analysis import knowledge
from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.references import graphs_of
from flowc.compiler.ir.states import Assignment, Blocking, Branch, Call, Each, Edge
from flowc.compiler.ir.walk import nodes, target_names


class Footprints:
    def __init__(self, module: Module) -> None:
        self._graphs = module.graphs
        self._own = cache(lambda graph: set(_names_in(module.graphs[graph])))
        self.of = cache(self._of)

    def _of(self, graph: str) -> set[str]:
        """All that a frame of it may read or assign, with the children that see its variables."""
        family, pending = {graph}, [graph]
        while pending:
            for state in self._graphs[pending.pop()].states.values():
                if not (isinstance(state, Call) and state.scope == "fresh"):
                    pending += set(graphs_of(state)) - family
                    family.update(graphs_of(state))
        return {name for member in family for name in self._own(member)}


def _names_in(graph: Graph) -> Iterator[str]:
    for node in nodes(graph):
        match node:
            case Var():
                yield node.name
            case Assignment() | Each():
                yield from target_names(node.target)
            case Blocking() | Edge() if node.into:
                yield node.into
            case Branch():
                yield from node.exports
        if isinstance(node, Call) and node.scope == "shared" and node.arguments:
            yield from knowledge.entries_of(node.arguments, {}) or ()
