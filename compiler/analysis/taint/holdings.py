"""The sensitive tools that an agent may yet call with nobody's yes."""

from typing import Final, NamedTuple

from flowc.compiler.analysis.findings import Hop
from flowc.compiler.analysis.gates import ungated
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.references import graphs_of

DISPATCH: Final = "call.route"
"""The first state of a graph that makes the tool call which it finds in `call`."""


class Held(NamedTuple):
    tool: str
    path: tuple[Hop, ...]


def is_dispatcher(graph: Graph) -> bool:
    return graph.start == DISPATCH


class Holdings:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._sensitive = [name for name, tool in module.tools.items() if tool.sensitive]
        self._of_graph: dict[str, tuple[Held, ...]] = {}
        self._after: dict[tuple[str, str], tuple[Held, ...]] = {}

    def of(self, graph: str) -> tuple[Held, ...]:
        if graph not in self._of_graph:
            found = ungated(self._module, graph, self._sensitive)
            self._of_graph[graph] = tuple(Held(*it) for it in found.items())
        return self._of_graph[graph]

    def after(self, graph: str, id: str) -> tuple[Held, ...]:
        """Those of the states that may follow, and of a fork's own children, which run at once."""
        if (graph, id) not in self._after:
            states = self._module.graphs[graph].states
            later = [id] if states[id].kind == "fork" else [edge.to for edge in states[id].edges]
            for each in later:
                later += {edge.to: None for edge in states[each].edges if edge.to not in later}
            below = (name for each in later for name in graphs_of(states[each]))
            self._after[graph, id] = distinct(*(self.of(name) for name in below))
        return self._after[graph, id]


def distinct(*groups: tuple[Held, ...]) -> tuple[Held, ...]:
    first: dict[str, Held] = {}
    for held in (each for group in groups for each in group):
        first.setdefault(held.tool, held)
    return tuple(first.values())
