"""A decider picks one call at a time, until it gives the answer.

    start -> turn -> decide -> judge -> call -> record -> turn ...
                                 |---> correct -> turn ...
                                 `---> answer

Each turn but the last adds one entry to `calls`, so that its length counts them.
"""

from typing import Final

from flowc.compiler.ir.expressions import Check, Var
from flowc.compiler.ir.semantics.plans import decision_type
from flowc.compiler.ir.states import ERROR, Edge
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.strategies.repertoire import Repertoire, informed_request

_MAX_TURNS: Final = 25
_WORDS: Final = {
    "calls_heading": "\n\nThe calls made so far, with their results:\n",
    "tools_heading": "\n\nWhat you can use:\n",
    "how_to_pick": "\n\nDecide what to do next. To make one call, give the name to `use` and its"
    " `arguments`. Once the task is done, give the `answer`.",
    "how_to_finish": "\n\nNo more calls can be made, so give the answer.",
}
_BRIEFING: Final = (
    "prompt + (calls_heading + str(calls) if calls else '')"
    " + (tools_heading + str(offered) + constraints + how_to_pick if offered else how_to_finish)"
)


def conduct(graph: Conductor) -> None:
    repertoire = Repertoire(graph, "dynamic")
    graph.let(**_WORDS, max_turns=graph.settings.get("max_turns", _MAX_TURNS))
    graph.let(has_turns=graph.expr("len(calls) + 1 < max_turns"))
    graph.set("start", f"{repertoire.opening()}; calls = []", "turn")
    offer = f"offered = tools if has_turns else []; briefing = {_BRIEFING}"
    if decider := graph.ask.aids.get("decider"):
        graph.set("turn", offer, "decide")
        _add_decider(graph, decider)
    else:
        graph.set("turn", offer, graph.edge("decide", "offered"), "conclude")
        _add_own_model(graph, repertoire)

    again = graph.edge("turn", cap=graph.cap("turns", "max_turns - 1"))
    graph.add("call", repertoire.call(graph, "pick.use", "pick.arguments", "called"), "record")
    entry = "pick | {'result': called.text, 'failed': called.failed}"
    graph.set("record", f"calls += [{entry}]", again)
    if "required" in graph.settings:
        _add_requiring(graph)
    if decider or "required" in graph.settings:
        entry = "{'use': None, 'arguments': {}, 'result': problem, 'failed': True}"
        graph.set("correct", f"calls += [{entry}]", again)
    graph.answer("answer", "pick.answer")


def _answering(graph: Conductor) -> str:
    return "required" if "required" in graph.settings else "answer"


def _add_own_model(graph: Conductor, repertoire: Repertoire) -> None:
    """A pick of the wrong shape is repaired, like any answer of the wrong type."""
    output, answering = graph.ask.output, _answering(graph)
    decide = informed_request(graph, "briefing", decision_type(output, repertoire.choice), "pick")
    graph.add("decide", decide, graph.edge(answering, "'answer' in pick"), "call")
    graph.add("conclude", informed_request(graph, "briefing", output, "result"), "concluded")
    graph.set("concluded", "pick = {'answer': result}", answering)


def _add_decider(graph: Conductor, decider: str) -> None:
    """Its bad picks come back to it among the calls, as failures."""
    known = "{'task': prompt, 'calls': calls, 'tools': offered, 'briefing': briefing}"
    graph.call("decide", decider, known, "decision", "judge")
    wanted = decision_type(graph.ask.output)
    graph.let(checked=Check(value=Var(name="decision"), type=wanted, subject="the decision"))
    graph.set(
        "judge",
        "pick = checked; problem = 'its last decision was another call'",
        graph.edge(_answering(graph), "'answer' in pick"),
        graph.edge("call", "has_turns"),
        "limit",
        Edge(on=ERROR, into="error", to="misfit"),
    )
    graph.set("misfit", "problem = error.message", graph.edge("correct", "has_turns"), "limit")
    message = "f'the decider gave no answer in {max_turns} turns: {problem}'"
    graph.fail("limit", f"{{'kind': 'Limit', 'message': {message}}}", blames_last=True)


def _add_requiring(graph: Conductor) -> None:
    """As with any manager, a decider that finishes without a required member is told once."""
    graph.let(agent=graph.ask.agent, reminder="Before you finish, you must have an answer from: ")
    is_first = "not any([it.use is None and it.result.startswith(reminder) for it in calls])"
    graph.set(
        "required",
        "missing = ', '.join(unheard); problem = reminder + missing",
        graph.edge("answer", "not missing"),
        graph.edge("correct", f"has_turns and {is_first}"),
        "required.breach",
    )
    message = "f'{agent} finished without an answer from {missing}'"
    graph.fail(
        "required.breach", f"{{'kind': 'Constraint', 'message': {message}}}", blames_last=True
    )
