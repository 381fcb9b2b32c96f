"""Scripts for managers and their members."""

import asyncio

from flowc import events
from flowc.testing import ToolCall


def to(member, task="go", **more):
    return ToolCall(member, {"task": task, **more})


def script(**turns):
    """Each agent's replies, by turn; the last is repeated. Any other does as its task says."""

    async def reply(request):
        if replies := turns.get(request.agent):
            return replies[min(request.turn, len(replies)) - 1]
        if request.prompt == "fail":
            raise ValueError("no luck")
        if request.prompt == "dawdle":
            await asyncio.sleep(100)
        return f"{request.agent} did {request.prompt}"

    return reply


def team(properties, members="agent a { }\nagent b { }", call='return lead("Go")', type="str"):
    lead = f"agent lead {{ agents = [a, b]; {properties} }}"
    return f"{members}\n{lead}\nflow main() -> {type} {{\n{call}\n}}"


def endings(crew):
    """What became of each delegation, in the order in which they ended."""
    ended = events.DelegationCompleted | events.DelegationFailed
    delegations = [it.delegation for it in crew.events if isinstance(it, ended)]
    return [(it.member, it.task, it.status) for it in delegations]


def tasks_of(crew, agent):
    return [request.prompt for request in crew.asked(agent) if request.turn == 1]


def last_heard(crew, agent="lead"):
    return crew.asked(agent)[-1].messages[-1]["text"]
