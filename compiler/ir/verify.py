"""The rules of a well-formed module that its schema cannot say."""

import graphlib
import re
from collections.abc import Iterator

from flowc.compiler.ir.expressions import Apply
from flowc.compiler.ir.module import CoreState, Graph, Module, State
from flowc.compiler.ir.references import graphs_of
from flowc.compiler.ir.semantics.evaluate import build
from flowc.compiler.ir.semantics.patterns import compile_pattern
from flowc.compiler.ir.states import ERROR, OK, UNWIND, Blocking, Effect, End, Fork, Set, Wait
from flowc.compiler.ir.types import Bounded, Named
from flowc.compiler.ir.walk import nodes

_STATE_ID = re.compile(r"[^\s/#~!\[]+")
"""The other characters give an operation's path its structure."""


class InvalidIR(Exception):
    """A module is damaged, or is not IR at all."""


def verify(module: Module, *, runnable: bool = False, since: Module | None = None) -> None:
    """Check the graphs' shape. A `runnable` module has only core states left.

    `since` is a verified module that this one was made from. What they share is not gone over.
    """
    for name, flow in module.flows.items():
        if flow.graph not in module.graphs:
            raise InvalidIR(f"flow {name} starts at the missing graph {flow.graph}")
    for name, schedule in module.schedules.items():
        if schedule.flow not in module.flows:
            raise InvalidIR(f"schedule {name} starts the missing flow {schedule.flow}")
        if not name.isidentifier():
            raise InvalidIR(f"{name!r} cannot be a schedule's name")
        if bool(schedule.every) == bool(schedule.cron) or (schedule.every or 0) < 0:
            raise InvalidIR(f"schedule {name} needs either a positive interval or a cron text")
    for name, tool in module.tools.items():
        if sum(map(bool, (tool.python, tool.http, tool.command, tool.mcp))) > 1:
            raise InvalidIR(f"tool {name} is carried out in two ways")
        if tool.mcp and bool(tool.mcp.server.command) == bool(tool.mcp.server.url):
            raise InvalidIR(f"the server of tool {name} needs either a command or a URL")
    for name, graph in module.graphs.items():
        earlier = since.graphs.get(name) if since else None
        if runnable:
            for problem in _unrewritten(graph):
                raise InvalidIR(f"graph {name}: {problem}")
        if graph is not earlier:
            for problem in _problems_of(graph, module):
                raise InvalidIR(f"graph {name}: {problem}")


def verify_expressions(module: Module) -> None:
    """Check the types and functions that it names. Only IR from outside can get these wrong."""
    for node in nodes(module):
        if isinstance(node, Named) and node.name not in module.types:
            raise InvalidIR(f"the type {node.name} is missing")
    for node in nodes(module):
        try:
            if isinstance(node, Apply):
                build(node, module.types)
            elif isinstance(node, Bounded) and node.pattern:
                compile_pattern(node.pattern)
        except Exception as error:
            raise InvalidIR(f"an expression is malformed: {error!r}") from None


def _unrewritten(graph: Graph) -> Iterator[str]:
    for id, state in graph.states.items():
        if not isinstance(state, CoreState) or (isinstance(state, Blocking) and state.options):
            yield f"state {id} has not been rewritten; only the last stage can run"


def _problems_of(graph: Graph, module: Module) -> Iterator[str]:
    if not graph.states:
        yield "it has no states"
    for id, state in graph.states.items():
        if not _STATE_ID.fullmatch(id):
            yield f"{id!r} cannot be a state's id"
        for problem in _problems_of_state(state, graph, module):
            yield f"state {id} {problem}"
    for id in graph.states.keys() - reachable_states(graph):
        yield f"nothing leads to state {id}"


def _problems_of_state(state: State, graph: Graph, module: Module) -> Iterator[str]:
    goes_on = False
    for edge in state.edges:
        goes_on = goes_on or (edge.on == OK and not edge.when)
        if edge.to not in graph.states:
            yield f"has an edge to the missing state {edge.to}"
    for name in graphs_of(state):
        if name not in module.graphs:
            yield f"runs the missing graph {name}"
    if not goes_on and isinstance(state, Set | Effect | Wait):
        yield "has no edge to take when every predicate fails"
    if isinstance(state, Effect):
        if state.function not in module.tools and not state.function.startswith("flowc."):
            yield f"calls the missing tool {state.function}"
    elif isinstance(state, End) and state.outcome in (ERROR, UNWIND) and state.value is None:
        yield f"ends as {state.outcome} with no value"
    elif isinstance(state, Fork):
        yield from _problems_of_fork(state)


def _problems_of_fork(fork: Fork) -> Iterator[str]:
    after = {branch.name: branch.after for branch in fork.branches}
    if fork.each and fork.branches:
        yield "has both branches and items"
    if fork.until and not fork.each:
        yield "waits for more items, but has branches"
    if len(after) < len(fork.branches):
        yield "has two branches of one name"
    for name in {name for names in after.values() for name in names} - after.keys():
        yield f"waits for the missing branch {name}"
    try:
        graphlib.TopologicalSorter(after).prepare()
    except graphlib.CycleError as cycle:
        yield f"has branches that wait for each other: {', '.join(cycle.args[1])}"


def reachable_states(graph: Graph) -> set[str]:
    seen, stack = {graph.start}, [graph.start]
    while stack:
        for edge in graph.states[stack.pop()].edges:
            if edge.to not in seen:
                seen.add(edge.to)
                stack.append(edge.to)
    return seen
