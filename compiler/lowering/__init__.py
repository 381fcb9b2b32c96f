"""Turns a checked program into a module whose graphs still hold macro states.

Statements hold terms, terms hold steps, and steps hold statements, so the modules of those names
refer to one another.
"""

from collections import deque
from collections.abc import Iterable

from flowc.compiler.checker.tree import Program
from flowc.compiler.ir.macros import RETURN
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.references import graphs_of
from flowc.compiler.ir.runs import step_of
from flowc.compiler.ir.states import OK, Effect
from flowc.compiler.ir.types import Named, Type, Types
from flowc.compiler.ir.walk import nodes
from flowc.compiler.lowering import runs, statements
from flowc.compiler.lowering.draft import Draft, Place, Unit
from flowc.compiler.lowering.twins import marked, widened
from flowc.dsl import syntax

__all__ = ["Place", "lower", "sources_of"]


def lower(program: Program) -> Module:
    """The entry file's flows, with the graphs, tools and types that they can reach."""
    graphs: dict[str, Graph] = {}
    pending = deque(flow.graph for flow in program.flows.values())
    while pending:
        if (name := pending.popleft()) in graphs:
            continue
        written = _routine(program, name)
        graphs |= written
        states = (state for graph in written.values() for state in graph.states.values())
        pending += (called for state in states for called in graphs_of(state))
    functions = {
        state.function
        for graph in graphs.values()
        for state in graph.states.values()
        if isinstance(state, Effect)
    }
    tools = marked(sorted(functions & program.tools.keys()), program)
    begun = {found[1] for found in map(step_of, graphs) if found}
    started = {key: program.started[key] for key in sorted(begun)}
    flows = [*program.flows.values(), *started.values()]
    types = _used_types(program.types, [*flows, *tools.values(), *graphs.values()])
    policies = {name: widened(it, program) for name, it in program.policies.items()}
    return Module(
        types=types,
        tools=tools,
        policies=policies,
        schedules=program.schedules,
        flows=program.flows,
        started=started,
        graphs=graphs,
    )


def sources_of(program: Program) -> dict[Place, syntax.Node]:
    """The statement that each state is written for."""
    drafts = (draft for name in program.routines for draft in _drafts(program, name))
    return {place: source for draft in drafts for place, source in draft.sources().items()}


def _routine(program: Program, name: str) -> dict[str, Graph]:
    if found := step_of(name):
        return {name: runs.graph_of(*found, program.started[found[1]])}
    graphs = {each.name: each.graph() for each in _drafts(program, name)}
    graphs[name] = graphs[name].but(role=program.routines[name].role)
    return graphs


def _drafts(program: Program, name: str) -> list[Draft]:
    routine = program.routines[name]
    header = syntax.Name(name, span=routine.span)
    unit = Unit(name, program.paths)
    draft = Draft(unit, name, header, home=RETURN)
    statements.block(draft, routine.body)
    if draft.open:
        draft.source = header
        draft.end(draft.claim("end"), OK, None)
    return unit.drafts


def _used_types(types: Types, roots: Iterable[Node]) -> dict[str, Type]:
    used: dict[str, Type] = {}
    pending = list(roots)
    while pending:
        for node in nodes(pending.pop()):
            if isinstance(node, Named) and node.name not in used:
                used[node.name] = types[node.name]
                pending.append(used[node.name])
    return dict(sorted(used.items()))
