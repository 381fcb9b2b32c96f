"""Readies the calls of agents that have memories, for the stages that recall and remember.

A call that gives scopes goes into a frame that keeps them in a cell, so that they also hold for
the agents that it calls. An entity memory adds a tool. Loops learn to forget.
"""

from functools import partial
from typing import Final

from flowc.compiler.ir.effects import REMEMBER_EFFECT
from flowc.compiler.ir.expressions import Const, DictOf, Expr, Lambda, Var
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import Call, Effect
from flowc.compiler.ir.types import STR, record
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.memory.short_term import forgetting_passes
from flowc.stdlib.memory.wiring import has_memory

SCOPES: Final = "@memory.scopes"
"""The scopes that the calls around a frame gave, by the memory's name."""

_DEFAULT_SCOPE: Final = "default"
_TOOL_DOC: Final = (
    "Remember a lasting fact about a person, a place or a thing. `entity` is its name."
    " The fact is recalled whenever a later task mentions that name."
)


def add_tools(module: Module) -> Module:
    varying = _given_scopes(module)

    def write(site: Site[Ask]) -> None:
        ask = site.state
        for memory in _scoped(ask, varying):
            if memory.get("writable"):
                ask = ask.but(tools=(*ask.tools, _tool_for(memory, ask, site)))
        site.add(site.id, ask)

    return expand(module, Ask, "memory", write, has_memory)


def attach_memories(module: Module) -> Module:
    varying = _given_scopes(module)
    homes = {id(s): name for name, graph in module.graphs.items() for s in graph.states.values()}
    module = expand(module, Ask, "memory", partial(_write, varying, homes), has_memory)

    def windows_below(graph: str) -> dict[str, int]:
        below = _asks_in(module, *reachable(module, graph))
        memories = (memory for ask in below for memory in _parts_of(ask)[0])
        return {memory["name"]: memory["passes"] for memory in memories if "passes" in memory}

    graphs = {
        name: forgetting_passes(graph, partial(windows_below, name))
        for name, graph in module.graphs.items()
    }
    return module.but(graphs=graphs)


def _asks_in(module: Module, *graphs: str) -> list[Ask]:
    states = (state for name in graphs for state in module.graphs[name].states.values())
    return [state for state in states if isinstance(state, Ask) and has_memory(state)]


def _parts_of(ask: Ask) -> tuple[list[Json], dict[str, Expr]]:
    """Its memories, and the scopes that it gives them."""
    match ask.settings["memory"]:
        case Const(value=memories):
            return memories, {}
        case Lambda(body=DictOf(entries=((_, Const(value=memories)), (_, DictOf() as scopes)))):
            return memories, {k.value: v for k, v in scopes.entries if isinstance(k, Const)}
    raise AssertionError("the checker lists memories in no other way")


def _given_scopes(module: Module) -> set[str]:
    """The memories to which some call gives a scope."""
    return {name for ask in _asks_in(module, *module.graphs) for name in _parts_of(ask)[1]}


def _scoped(ask: Ask, varying: set[str]) -> list[Json]:
    # If some call gives a scope, one that forgets to must fail, and not share a default one.
    return [
        memory
        | {"scope": memory.get("scope", None if memory["name"] in varying else _DEFAULT_SCOPE)}
        for memory in _parts_of(ask)[0]
    ]


def _write(varying: set[str], homes: dict[int, str], site: Site[Ask]) -> None:
    memories, scopes = _scoped(site.state, varying), _parts_of(site.state)[1]
    ask = site.state.but(settings=site.state.settings | {"memory": Const(value=memories)})
    if not scopes:
        site.add(site.id, ask)
        return

    inner = Sketch(prefix="$memory.")
    inner.add(site.id, ask.but(into=inner.var("result")), site / "return")
    inner.end(site / "return", "result")
    given = DictOf(entries=tuple((Const(value=name), scope) for name, scope in scopes.items()))
    inner.let(outer=Var(name=SCOPES), given=given)
    graph = Graph(cells={SCOPES: inner.expr("(outer or {}) | given")}, states=inner.states)
    name = site.define(f"{homes[id(site.state)]}/{site.id}/(memory)", graph)
    call = Call(graph=name, scope="nested", into=ask.into, edges=ask.edges, shielded=ask.shielded)
    site.add(site.id, call)


def _tool_for(memory: Json, ask: Ask, site: Site[Ask]) -> AgentTool:
    body = Sketch()
    body.let(memory=memory, scopes=Var(name=SCOPES))
    arguments = body.expr(
        "{'memory': memory, 'scopes': scopes,"
        " 'entity': arguments.entity, 'texts': [arguments.fact]}"
    )
    body.add("remember", Effect(function=REMEMBER_EFFECT, arguments=arguments), "return")
    body.end("return", "'Remembered.'")
    name = f"remember_{memory['name']}"
    graph = site.define(f"memory:{memory['name']}", Graph(states=body.states))
    while any(tool.name == name for tool in (*ask.tools, *ask.members)):
        name += "_"
    return AgentTool(name=name, doc=_TOOL_DOC, parameters=record(entity=STR, fact=STR), body=graph)
