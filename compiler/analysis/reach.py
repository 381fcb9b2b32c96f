"""Every effect and question that a flow can come to, and through which flows and agents."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import networkx as nx

from flowc.compiler.ir.expressions import Expr
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.references import graphs_of
from flowc.compiler.ir.states import (
    ERROR,
    INTERRUPTED,
    OK,
    TIMEOUT,
    UNWIND,
    Effect,
    End,
    Fork,
    Position,
    Wait,
)

_EXIT = ""


class Sighting(NamedTuple):
    state: Effect | Wait
    chain: tuple[str, ...]
    """The flows and agents on a shortest way here. The last is the one that acts."""
    position: Position | None
    """Inside an agent, which has no lines of its own, that of the call."""
    lent: Expr | None
    """What the nearest frame above that declares the cell gives it."""
    is_certain: bool
    """No run completes without coming here."""


class _Frame(NamedTuple):
    graph: str
    chain: tuple[str, ...]
    position: Position | None
    lender: str | None
    is_certain: bool


def sightings(module: Module, flow: str, cell: str) -> Iterator[Sighting]:
    """Of a core module, nearest first. Every edge counts, whatever its condition."""
    certainties = cache(lambda name: _certainties(module.graphs[name]))
    pending = deque([_Frame(module.flows[flow].graph, (), None, None, True)])
    seen = set()
    while pending:
        name, chain, called_at, lender, is_certain = pending.popleft()
        graph = module.graphs[name]
        if graph.role != "body" and chain[-1:] != (graph.title or name,):
            chain = (*chain, graph.title or name)
        lender = name if cell in graph.cells else lender
        if (key := (name, chain[-1:], lender, is_certain)) in seen:
            continue
        seen.add(key)
        lent = module.graphs[lender].cells[cell] if lender else None
        reached, completed = certainties(name)
        for id, state in graph.states.items():
            position = state.position or called_at
            if isinstance(state, Effect | Wait):
                yield Sighting(state, chain, position, lent, is_certain and id in reached)
            for below in graphs_of(state):
                pending.append(
                    _Frame(below, chain, position, lender, is_certain and id in completed)
                )


def _certainties(graph: Graph) -> tuple[set[str], set[str]]:
    """The states on every way to a good end, and those of them whose children must all end well."""
    paths: nx.DiGraph[str] = nx.DiGraph()
    paths.add_nodes_from([*graph.states, _EXIT])
    for id, state in graph.states.items():
        paths.add_edges_from((id, edge.to) for edge in state.edges)
        if _may_leave(state):
            paths.add_edge(id, _EXIT)
    dominators = nx.immediate_dominators(paths, graph.start)
    reached, id = set[str](), _EXIT
    while id in dominators and id != graph.start:
        reached.add(id := dominators[id])
    hopeful = nx.ancestors(paths, _EXIT)
    return reached, {id for id in reached if _needs_its_children(graph.states[id], hopeful)}


def _may_leave(state: State) -> bool:
    outcome = state.outcome if isinstance(state, End) else OK
    is_held = any(edge.on == outcome and edge.when is None for edge in state.edges)
    return outcome not in (ERROR, UNWIND) and not is_held


def _needs_its_children(state: State, hopeful: set[str]) -> bool:
    if isinstance(state, Fork) and (state.each or state.first or state.collect):
        return False
    mishaps = (ERROR, UNWIND, TIMEOUT, INTERRUPTED)
    return not any(edge.on in mishaps and edge.to in hopeful for edge in state.edges)
