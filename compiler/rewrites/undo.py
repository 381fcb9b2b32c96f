"""`undo` becomes a stack in a cell, and a wrapper around the flow that works through it.

The stack is a cell so that steps in concurrent bodies, and an agent's tools, can push to it, and so
that what they pushed outlives them if they fail.
"""

from flowc.compiler.ir.expressions import Apply, Const, DictOf, ListOf, Var, dict_of
from flowc.compiler.ir.macros import Undo
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import ERROR, UNWIND, Assignment, Call, Edge, End, Set
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch

STACK = "@undo"


def stack_undos(module: Module) -> Module:
    graphs = dict(module.graphs)
    entries = {flow.graph for flow in module.flows.values()}
    for name, graph in module.graphs.items():
        if (graph.role == "flow" or name in entries) and (bodies := _undo_bodies(module, name)):
            steps, undo = f"{name}/(steps)", f"{name}/(undo)"
            graphs[name] = _wrapper(steps, undo).but(role=graph.role)
            graphs[steps] = graph.but(role="body")
            graphs[undo] = _unstacker(bodies)
    return expand(module.but(graphs=graphs), Undo, "undo", _write_push)


def _undo_bodies(module: Module, flow: str) -> list[str]:
    own = reachable(module, flow, enter=lambda graph: graph.role != "flow")
    states = (state for name in own for state in module.graphs[name].states.values())
    return list(dict.fromkeys(state.body for state in states if isinstance(state, Undo)))


def _write_push(site: Site[Undo]) -> None:
    variables = dict_of(**{name: Var(name=name) for name in site.state.captures})
    site.let(stack=Var(name=STACK), body=site.state.body, variables=variables)
    site.set(site.id, "stack += [{'undo': body, 'variables': variables}]", site.after)


def pushed_by(state: State) -> str | None:
    """The body that a state puts on the stack, if it does."""
    match state:
        case Set(assignments=[Assignment(target=target, value=Apply(arguments=[_, pushed]))]):
            match pushed:
                case ListOf(items=[DictOf(entries=[(_, Const(value=body)), _])]) if target == STACK:
                    return str(body)
    return None


def _wrapper(steps: str, undo: str) -> Graph:
    flow = Sketch(prefix="$undo.")
    ending = Edge(on=UNWIND, into=flow.var("ending"), to="undo:unwind")
    flow.add(
        "steps",
        Call(graph=steps, scope="shared", into=flow.var("result"), origin="undo"),
        "return",
        Edge(on=ERROR, into=flow.var("error"), to="undo:error"),
        ending.but(when=flow.expr("ending.status != 'stopped'")),
    )
    flow.end("return", "result")
    compensate = Call(graph=undo, scope="nested", shielded=True, cleanup=True, origin="undo")
    flow.add("undo:error", compensate, "raise")
    flow.fail("raise", "error")
    flow.add("undo:unwind", compensate, "unwind")
    flow.add("unwind", End(outcome=UNWIND, value=flow.expr("ending")))
    return Graph(cells={STACK: Const(value=[])}, states=flow.states)


def _unstacker(bodies: list[str]) -> Graph:
    """Newest first. One that fails is reported, and does not keep the others from running."""
    undo = Sketch(prefix="$undo.")
    undo.let(stack=Var(name=STACK))
    undo.set("start", "index = len(stack)", "next")
    ids = {body: "undo:" + body.replace("/", ":") for body in bodies}
    choices, counted = [], undo.cap("undos not counted where they were pushed", "0")
    for body, id in ids.items():
        undo.let(body=body)
        choices.append(undo.edge(id, "stack[index].undo == body", cap=counted))
    undo.set("next", "index -= 1", undo.edge("done", "index < 0"), *choices, "done")
    for body, id in ids.items():
        call = Call(graph=body, scope="nested", arguments=undo.expr("stack[index].variables"))
        undo.add(id, call, "next", Edge(on=ERROR, into=undo.var("error"), to="warn"))
    undo.warn("warn", "[f'an undo failed: {error.kind}: {error.message}']", "next")
    undo.add("done", End())
    return Graph(states=undo.states)
