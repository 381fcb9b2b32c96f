"""What depends on what among the states of one graph. A call or a fork counts as one state."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Final

import networkx as nx

from flowc.compiler.ir.effects import REMEMBER_EFFECT
from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.module import Module, State
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.states import (
    ERROR,
    INTERRUPTED,
    TIMEOUT,
    UNWIND,
    Blocking,
    Call,
    Edge,
    Effect,
    End,
    Fork,
    Set,
)
from flowc.compiler.ir.types import Named, Types
from flowc.compiler.ir.walk import nodes, target_names
from flowc.engine.interpreter.program import Program

_EXIT: Final = ""
_MISHAPS: Final = (ERROR, UNWIND, TIMEOUT, INTERRUPTED)
_LAYOUT: Final = {"position", "note", "doc"}


@dataclass(frozen=True)
class Facts:
    """Of one state, and all that it runs."""

    reads: frozenset[str]
    writes: frozenset[str]
    acts: bool
    """It may change something outside the run."""


class Dependence:
    def __init__(self, module: Module, graph: str) -> None:
        self._module = module
        self.states = module.graphs[graph].states
        self.facts = {id: self._facts_of(state) for id, state in self.states.items()}

    def onward(
        self, starts: Iterable[str], barred: Iterable[str] = (), *, usual: bool = False
    ) -> set[str]:
        """These states and all that may follow them; if `usual`, while nothing goes wrong."""
        stops = set(barred)
        seen, left = set(), list(starts)
        while left:
            if (id := left.pop()) not in seen and id not in stops:
                seen.add(id)
                state = self.states[id]
                left += (edge.to for edge in (_usual(state) if usual else state.edges))
        return seen

    def after(self, id: str) -> set[str]:
        return self.onward(edge.to for edge in self.states[id].edges)

    @cached_property
    def controlled(self) -> dict[str, set[str]]:
        """For each state that chooses a way, those that come before the ways have met again."""
        backward: nx.DiGraph[str] = nx.DiGraph()
        backward.add_node(_EXIT)
        for id, state in self.states.items():
            backward.add_edges_from((to, id) for to in _ways(state))
        meeting = nx.immediate_dominators(backward, _EXIT)
        return {
            id: self.onward((edge.to for edge in state.edges), [meeting.get(id, _EXIT)])
            for id, state in self.states.items()
            if any(edge.when for edge in _usual(state))
        }

    def meaning(self, id: str, *, deep: bool) -> list[str]:
        """What a state does, less where it leads; if `deep`, with all that it runs."""
        module, state = self._module, self.states[id]
        below = reachable(module, *graphs_of(state)) if deep else ()
        parts = [state.but(edges=()), *(module.graphs[name] for name in below)]
        called = (it.function for part in parts for it in nodes(part) if isinstance(it, Effect))
        tools = [module.tools[name] for name in dict.fromkeys(called) if name in module.tools]
        everything = with_types([*parts, *(tool.but(folder=".") for tool in tools)], module.types)
        return [part.model_dump_json(without=_LAYOUT) for part in everything]

    def ways_among(self, id: str, kept: set[str], barred: set[str]) -> list[tuple[str, set[str]]]:
        """A state's edges, each with the kept states that it can come to first."""
        ways = []
        for edge in self.states[id].edges:
            passed = self.onward([edge.to], kept | barred)
            reached = {edge.to, *(it.to for each in passed for it in self.states[each].edges)}
            ways.append((edge.but(to="").model_dump_json(without=_LAYOUT), reached & kept))
        return ways

    def _facts_of(self, state: State) -> Facts:
        module = self._module
        reads, writes = set(_reads(state)), set(_writes(state))
        acts, roots = _acts(state, module), graphs_of(state)
        is_fresh = isinstance(state, Call) and state.scope == "fresh"
        within = (
            set()
            if is_fresh
            else set(reachable(module, *roots, enter=lambda it: it.role == "body"))
        )
        is_shared = isinstance(state, Call) and state.scope == "shared"
        for name in reachable(module, *roots):
            graph, sees = module.graphs[name], name in within
            reads.update(it for it in _reads(graph) if sees or is_cell(it))
            for inner in graph.states.values():
                writes.update(it for it in _writes(inner) if (sees and is_shared) or is_cell(it))
                acts = acts or _acts(inner, module)
        return Facts(frozenset(reads), frozenset(writes), acts)


@lru_cache(maxsize=256)
def dependence_in(program: Program, graph: str) -> Dependence:
    return Dependence(program.module, graph)


def with_types(parts: Iterable[Node], types: Types) -> list[Node]:
    """The parts, and then every type that they name, at any depth."""
    everything, named = list(parts), set[str]()
    for part in everything:
        for node in nodes(part):
            if isinstance(node, Named) and node.name not in named:
                named.add(node.name)
                everything.append(types[node.name])
    return everything


def is_cell(name: str) -> bool:
    return name.startswith("@")


def _usual(state: State) -> list[Edge]:
    if isinstance(state, End):
        return [edge for edge in state.edges if edge.on == state.outcome]
    return [edge for edge in state.edges if edge.on not in _MISHAPS]


def _ways(state: State) -> list[str]:
    edges = _usual(state)
    may_leave = not edges or (isinstance(state, End) and all(edge.when for edge in edges))
    return [edge.to for edge in edges] + ([_EXIT] if may_leave else [])


def _reads(part: Node) -> Iterator[str]:
    return (node.name for node in nodes(part) if isinstance(node, Var))


def _writes(state: State) -> Iterator[str]:
    yield from (edge.into for edge in state.edges if edge.into)
    if isinstance(state, Set):
        yield from (name for each in state.assignments for name in target_names(each.target))
    if isinstance(state, Blocking) and state.into:
        yield state.into
    if isinstance(state, Fork):
        yield from (name for branch in state.branches for name in branch.exports)


def _acts(state: State, module: Module) -> bool:
    return isinstance(state, Effect) and (
        state.function in module.tools or state.function == REMEMBER_EFFECT
    )
