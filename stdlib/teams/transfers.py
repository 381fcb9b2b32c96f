"""`handoff` and `swarm`: one member has the conversation, until it answers or passes it on.

    start -> holder -> MEMBER -> answer
               ^--- transfer --'

Nothing but the conversation records who has it: that is whoever the last transfer in it names.
"""

from typing import Final

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, State
from flowc.compiler.ir.states import ERROR, Call, Edge, End
from flowc.compiler.ir.types import record
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.sessions.stages import saving_so_far
from flowc.stdlib.teams.handoff import SAID, TRANSFER, TRANSFERS_LEFT, tool_for

MAX_TRANSFERS: Final = 10

_AS_TEXT: Final = (
    "'\\n'.join([f'{it.role}: {it.text}' for it in past if it.role != 'tool' and it.text]"
    " + [f'user: {prompt}'])"
)


def conduct(graph: Conductor) -> None:
    ask = graph.ask
    # A team inside another writes in that one's record, so that its own transfers are kept too.
    if "transfers" not in ask.settings:
        graph.cells[SAID.name] = Const(value=[])
    graph.cells[TRANSFERS_LEFT.name] = Const(value=0)
    graph.let(
        said=SAID, left=TRANSFERS_LEFT, takers={tool_for(m.name): m.name for m in ask.members}
    )
    graph.let(max_transfers=graph.settings.get("max_transfers", MAX_TRANSFERS))
    first, *others = ask.members
    graph.set(
        "start",
        "left = max_transfers; made = [takers[it.name] for it in past + said"
        " if it.role == 'tool' and it.name in takers and not it.failed];"
        f" holder = made[-1] if made else {first.name!r}",
        "holder",
    )
    choices = (graph.edge(f"member.{it.name}", f"holder == {it.name!r}") for it in others)
    graph.set("holder", "", *choices, f"member.{first.name}")

    is_kept = "session" in ask.settings
    endings = [Edge(on=TRANSFER, into="holder", to="transfer")]
    endings += [Edge(on=ERROR, into="error", to="keep")] if is_kept else []
    for member in ask.members:
        task = _AS_TEXT if member.name in ask.constant("flows") else "prompt"
        seat = member.but(body=_able_to_transfer(graph, member.body))
        graph.task(f"member.{member.name}", seat, task, "answer", "answer", *endings)
    onward = graph.edge("holder", cap=graph.cap("transfers", "max_transfers"))
    graph.set("transfer", "left -= 1", onward)
    graph.answer("answer", "answer", said="said")
    if is_kept:  # What the tools did stands, though no answer came of it.
        graph.add("keep", saving_so_far(graph, "said"), "raise")
        graph.fail("raise", "error")


def _able_to_transfer(graph: Conductor, body: str) -> str:
    """A seat's graph, with a tool for each transfer that the agent in it may make."""

    def equipped(state: State) -> State:
        if isinstance(state, Call) and state.scope != "fresh":
            return state.but(graph=_able_to_transfer(graph, state.graph))
        if isinstance(state, Ask) and state.conductor:
            return state.but(conductor=_able_to_transfer(graph, state.conductor))
        if not isinstance(state, Ask) or not (takers := state.constant("transfers")):
            return state
        tools = (_transfer_to(graph, it) for it in graph.ask.members if it.name in takers)
        return state.but(tools=(*state.tools, *tools))

    seat = graph.site.module.graphs[body]
    states = {id: equipped(state) for id, state in seat.states.items()}
    if states == seat.states:
        return body
    return graph.site.define(f"{body}:{graph.ask.agent}", seat.but(states=states))


def _transfer_to(graph: Conductor, taker: AgentTool) -> AgentTool:
    name = tool_for(taker.name)
    result = End(value=Const(value=f"The conversation is now with {taker.name}."))
    return AgentTool(
        name=name,
        doc=f"Pass the conversation to {taker.name}. {taker.doc or ''}".strip(),
        parameters=record(),
        body=graph.site.define(f"tool:({name})", Graph(states={"return": result})),
    )
