"""One member is picked, and is given the task as it came.

The pick's type is the members' names, so a model's wrong pick is repaired like any other answer.
"""

from typing import Final

from flowc.compiler.ir.types import Exactly, union
from flowc.stdlib.agents.conducting import Conductor

_RECENT: Final = 6
"""The messages of a session that a model is shown, so that it can place a follow-up."""
_EARLIER: Final = (
    "''.join(['<earlier from=\"' + it.role + '\">\\n' + it.text + '\\n</earlier>\\n\\n'"
    f" for it in past[-{_RECENT}:] if it.role != 'tool' and it.text])"
)
_BRIEF: Final = f"{_EARLIER} + '<task>\\n' + prompt + '\\n</task>\\n\\n' + question"


def conduct(graph: Conductor) -> None:
    members = graph.ask.members
    names = [member.name for member in members]
    roster = "".join(f"\n- {it.name}" + (f": {it.doc}" if it.doc else "") for it in members)
    graph.let(names=names, question=f"Who should be given this task? Name one of:{roster}")
    onward = [*(graph.edge(it, f"pick == {it!r}") for it in names[:-1]), graph.edge(names[-1])]
    if router := graph.ask.aids.get("router"):
        arguments = f"{{'task': prompt, 'members': names, 'brief': {_BRIEF}}}"
        graph.call("team.pick", router, arguments, "pick", *onward)
    else:
        pick = union(*(Exactly(value=name) for name in names))
        request = graph.own_request(f"{{'prompt': {_BRIEF}, 'attach': attach}}", pick, "pick")
        graph.add("team.pick", request, *onward)
    for member in members:
        graph.task(member.name, member, "prompt", "answer", "team.answer")
    graph.answer("team.answer", "answer")
