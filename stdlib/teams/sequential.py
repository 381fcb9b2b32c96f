"""Each member in turn is given the task, and the answers of those before it.

first -> first.gate -> second -> ... -> last -> team.answer
              `-------> team.stopped
"""

from itertools import pairwise
from typing import Final

from flowc.compiler.ir.expressions import Fits
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import STR
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.teams.answers import shown

_GO_ON: Final = "\n\nShould the work on this task go on, given the last answer?"


def conduct(graph: Conductor) -> None:
    members, gate = graph.ask.members, graph.ask.aids.get("gate")
    graph.let(question=_GO_ON)
    graph.set("team.start", "work = prompt", members[0].name)
    for member, following in pairwise(members):
        name = member.name
        graph.task(name, member, "work", "answer", f"{name}.keep")
        keep = f"member = {name!r}; work += {shown('member', 'answer')}"
        graph.set(f"{name}.keep", keep, f"{name}.gate" if gate else following.name)
        if gate:
            known = "'answer': answer, 'task': prompt, 'member': member"
            arguments = f"{{{known}, 'brief': work + question}}"
            onward = graph.edge(following.name, "passed")
            graph.call(f"{name}.gate", gate, arguments, "passed", onward, "team.stopped")
    graph.task(members[-1].name, members[-1], "work", "answer", "team.answer")
    graph.answer("team.answer", "answer")
    if gate and len(members) > 1:
        _add_stop(graph)


def _add_stop(graph: Conductor) -> None:
    """The answer that the gate stopped at is the team's."""
    ask = graph.ask
    if ask.output == STR:
        return graph.set("team.stopped", "", "team.answer")
    fits = Fits(value=graph.expr("answer"), type=ask.output)
    graph.let(fits=fits, team=ask.agent, wanted=spell_type(ask.output))
    graph.set("team.stopped", "", graph.edge("team.answer", "fits"), "team.unfit")
    message = "the gate of `{team}` stopped it at `{member}`, whose answer is no `{wanted}`"
    return graph.fail("team.unfit", f"{{'kind': 'Constraint', 'message': f{message!r}}}")
