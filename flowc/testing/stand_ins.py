"""Rewrites core IR so that whatever a test mocks asks the test for its result.

Only the innermost state is replaced. The retries, time-outs, approvals and undos around it are the
flow's own, and every state keeps its id and its edges.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final

from flowc.compiler.checker.calling.mocks import CALLS, MOCK
from flowc.compiler.checker.tree import Test
from flowc.compiler.ir import effects
from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Check, Const, DictOf, Expr, Extract, Var, dict_of
from flowc.compiler.ir.module import Graph, Module, State, Tool
from flowc.compiler.ir.references import graphs_of
from flowc.compiler.ir.states import (
    ERROR,
    OK,
    UNWIND,
    Assignment,
    Blocking,
    Call,
    Effect,
    End,
    Position,
    Set,
    Wait,
)
from flowc.compiler.ir.types import ANY, STR, Field, Record, Type
from flowc.compiler.ir.walk import nodes
from flowc.compiler.rewrites.sites import pruned
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.conducting import CONDUCTED
from flowc.stdlib.agents.needs import SUMMARY_REQUEST
from flowc.stdlib.teams.wiring import is_team_conductor

REPLY: Final = "flowc.reply"
"""Gives `{after, value}` or `{after, error}`, or else None to end the test."""
FAILED: Final = "flowc.failed"
"""Is told of an `assert` of the test's own that does not hold."""

_GRAPH: Final = "(mock)"
_PARAMETERS: Final = {
    MOCK: ("target", "replies", "when", "after", "line"),
    CALLS: ("target",),
    REPLY: ("site", "subject"),
    FAILED: ("message", "line"),
}
_ASKED_BY: Final = {None: "wait", "call": "approve", "once": "approve"}
_SUMMARY: Final = {"role": "assistant", "text": "(summary)", "calls": [], "finish": "stop"}
"""An agent's mocks are its answers, so its summaries take none of them."""


@dataclass(frozen=True, slots=True)
class Site:
    """A place where a mock is needed."""

    target: str
    name: str
    """As the test would write it."""
    type: Type
    position: Position | None
    is_team: bool = False
    """It stands for all that a team does, and not for one request to a model."""


def with_stand_ins(module: Module, test: Test) -> tuple[Module, list[Site]]:
    """People, models and tools with no function are always replaced; the rest, if mocked."""
    sites: list[Site] = []
    teams = {it.title for it in module.graphs.values() if any(map(_conducts, it.states.values()))}

    def replaced(id: str, state: State, graph: str) -> State:
        if id == SUMMARY_REQUEST and isinstance(state, Effect) and state.into:
            summary = Assignment(target=state.into, value=Const(value=_SUMMARY))
            return Set(assignments=(summary,), edges=state.edges)
        if not (found := _need_of(state, module.graphs[graph], module, test.mocked, teams)):
            return state
        target, type_, subject = found
        name = test.names.get(target, target.partition(":")[2])
        position = state.position or _only_call_of(graph, module)
        sites.append(Site(target, name, type_, position, _conducts(state)))
        kept = {name: getattr(state, name) for name in Blocking.model_fields}
        arguments = dict_of(site=Const(value=len(sites) - 1), subject=subject)
        return Call(graph=_GRAPH, scope="nested", arguments=arguments, **kept)

    graphs = {
        name: graph.but(
            states={id: replaced(id, state, name) for id, state in graph.states.items()}
        )
        for name, graph in module.graphs.items()
    }
    tools = module.tools | {name: _host_tool(keys) for name, keys in _PARAMETERS.items()}
    return pruned(module.but(graphs=graphs | {_GRAPH: _stand_in()}, tools=tools)), sites


def surviving_stops(graph: Graph) -> Graph:
    """In a test's own graph, a flow that a reviewer stops gives the value that it stopped with."""
    rewritten = Sketch(prefix="$stop.")
    for id, state in graph.states.items():
        onward = [edge for edge in state.edges if edge.on == OK]
        if not (isinstance(state, Call) and state.scope == "fresh" and onward):
            rewritten.add(id, state)
            continue
        stopped = rewritten.edge(
            f"{id}.stopped", "ending.status == 'stopped' and 'abandoned' not in ending"
        )
        rewritten.add(id, state, *state.edges, stopped.but(on=UNWIND, into=rewritten.var("ending")))
        rewritten.let(result=Var(name=state.into or "$stop.result"))
        rewritten.set(f"{id}.stopped", "result = ending.output", *onward)
    return graph.but(states=rewritten.states)


def reporting_assertions(graph: Graph) -> Graph:
    """In a test's own graph, a failed `assert` is told before a `catch` or the like can take it."""
    rewritten = Sketch(prefix="$assert.")
    for id, state in graph.states.items():
        if not ((message := _message_of_assertion(state)) and (at := state.position)):
            rewritten.add(id, state)
            continue
        arguments = dict_of(message=message, line=Const(value=at.line))
        report = Effect(function=FAILED, arguments=arguments, shielded=True, position=at)
        rewritten.add(id, report, f"{id}.reported")
        rewritten.add(f"{id}.reported", state)
    return graph.but(states=rewritten.states)


def _message_of_assertion(state: State) -> Expr | None:
    if not (isinstance(state, End) and state.outcome == ERROR):
        return None
    match state.value:
        case DictOf(entries=((_, Const(value="AssertionError")), (_, message), *_)):
            return message
        case Const(value={"kind": "AssertionError", "message": text}):
            return Const(value=text)
    return None


def _need_of(
    state: State, graph: Graph, module: Module, mocked: Collection[str], teams: Collection[object]
) -> tuple[str, Type, Expr] | None:
    """The target that would answer for a state, the type of the answer, and what is asked."""
    match state:
        case Wait(until="answer" | "signal", question=question):
            return _ASKED_BY.get(question, str(question)), state.type, state.subject
        case Effect(function=function) if function == MODEL_EFFECT:
            output = next((node.type for node in nodes(graph) if isinstance(node, Extract)), STR)
            # A mock of a team is its answer, so what it asks of its own model is left to `ask`.
            return (
                f"agent:{'ask' if graph.title in teams else graph.title}",
                output,
                state.arguments,
            )
        case Call(graph=conductor) if _conducts(state) and f"agent:{graph.title}" in mocked:
            output = _output_of(module.graphs[conductor])
            return f"agent:{graph.title}", output, state.arguments or Const(value={})
        case Effect(function=effects.START_EFFECT, arguments=DictOf(entries=entries)):
            asked = tuple(entry for entry in entries if entry[0] != Const(value="scopes"))
            return "start", STR, DictOf(entries=asked)
        case Effect(function=effects.RESTART_EFFECT):
            return "restart", ANY, state.arguments
        case Effect(function=function) if tool := module.tools.get(function):
            if (target := f"tool:{function}") in mocked or tool.python is None:
                return target, tool.returns, state.arguments
        case Call(graph=routine) if (target := f"flow:{routine}") in mocked:
            return target, ANY, state.arguments or Const(value={})
    return None


def _conducts(state: State) -> bool:
    return isinstance(state, Call) and state.into == CONDUCTED and is_team_conductor(state.graph)


def _output_of(conductor: Graph) -> Type:
    """A conductor checks its answer, unless that is to be text."""
    for state in conductor.states.values():
        match state:
            case End(value=DictOf(entries=((Const(value="answer"), Check(type=output)), _))):
                return output
    return STR


def _only_call_of(graph: str, module: Module) -> Position | None:
    """An agent's graph has no place in the source, and calls that are alike share it."""
    states = (state for each in module.graphs.values() for state in each.states.values())
    places = {state.position for state in states if graph in graphs_of(state)}
    return places.pop() if len(places) == 1 else None


def _host_tool(parameters: tuple[str, ...]) -> Tool:
    fields = dict.fromkeys(parameters, Field(type=ANY, required=False))
    return Tool(parameters=Record(fields=fields), returns=ANY)


def _stand_in() -> Graph:
    graph = Sketch()
    asking = graph.expr("{'site': site, 'subject': subject}")
    graph.add(
        "ask",
        Effect(function=REPLY, arguments=asking, into="reply"),
        graph.edge("abandon", "reply is None"),
        graph.edge("delay", "reply.after"),
        "route",
    )
    graph.add("delay", Wait(until="timer", subject=graph.expr("reply.after")), "route")
    graph.set("route", "", graph.edge("fail", "'error' in reply"), "give")
    graph.fail("fail", "reply.error")
    graph.end("give", "reply.value")
    # A stop, not an error, so that no `catch` or `fallback` can hide a mistake in the test.
    stop = Const(value={"status": "stopped", "output": None, "abandoned": True})
    graph.add("abandon", End(outcome=UNWIND, value=stop))
    return Graph(states=graph.states)
