"""`start` and `restart` are calls of a small graph around their effect.

    start -> return
      `---> started (the flow itself) -> return

No run takes the second way, since an id is never empty. It stands for the other run, so that
whatever follows calls (policies, untrusted text, bounds, scopes, the binding of tools) follows
this one too. It may or may not be taken, and may end in any way, so nothing follows from it.
"""

from flowc.compiler.ir import effects, runs
from flowc.compiler.ir.expressions import Var, dict_of
from flowc.compiler.ir.module import Flow, Graph
from flowc.compiler.ir.states import ERROR, UNWIND, Call, Edge, Effect
from flowc.compiler.rewrites.sketch import Sketch


def graph_of(step: str, key: str, flow: Flow) -> Graph:
    graph = Sketch()
    graph.let(flow=key, scopes=Var(name=runs.SCOPES_CELL))
    if step == "start":
        function, result = effects.START_EFFECT, "run"
        given = "{'flow': flow, 'inputs': inputs, 'id': id, 'scopes': scopes}"
    else:
        function, given = effects.RESTART_EFFECT, "{'flow': flow, 'inputs': inputs}"
        ending = f"'output': {{'successor': run}}, {runs.SUCCESSOR_INPUTS!r}: inputs"
        result = f"{{'status': 'stopped', {ending}}}"
    effect = Effect(function=function, arguments=graph.expr(given), into="run")
    graph.add(step, effect, graph.edge("started", "run == ''"), "return")
    inputs = dict_of(**{name: graph.expr(f"inputs[{name!r}]") for name in flow.parameters.fields})
    call = Call(graph=flow.graph, arguments=inputs, origin=step)
    graph.add("started", call, "return", *(Edge(on=it, to="return") for it in (ERROR, UNWIND)))
    graph.end("return", result)
    return Graph(states=graph.states)
