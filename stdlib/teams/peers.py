"""The members of a team with `peers = True` become one another's tools."""

from hashlib import sha256
from typing import Final

from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.dispatch import ON_UNKNOWN
from flowc.stdlib.teams.attempts import attempt_of, call_of, request_of, stray_attempt_of

MAX_DEPTH: Final = 3
_DEPTH: Final = "@peers.depth"
"""How many delegations between peers have led to this call of a member."""
_TOO_DEEP: Final = f"a task may be passed among peers {MAX_DEPTH} times: do this one yourself"
_AID: Final = "peer:"
"""Before a member's name, the aid that asks it a plain question, whatever its seat in the team."""


def wire_peers(module: Module) -> Module:
    """A member's graph is copied as it was, so each pass brings the teams within it to light."""
    wired = expand(module, Ask, "peers", _write, lambda ask: ask.constant("peers"))
    return module if wired is module else wire_peers(wired)


def _write(site: Site[Ask]) -> None:
    ask, graphs = site.state, site.module.graphs
    plain = [
        member.but(body=body)
        for member in ask.members
        if (body := ask.aids.get(_AID + member.name))
    ]
    # These graphs run one another, so their names are settled before any is written.
    roster = sha256(" ".join(it.body for it in plain).encode()).hexdigest()[:8]

    def name_of(member: AgentTool) -> str:
        return f"{member.body}/peers_{roster}"

    def among_peers(member: AgentTool) -> AgentTool:
        tools = [tool_of(member, peer) for peer in plain if peer.name != member.name]
        body = _with_tools(graphs[member.body], tools, stray_attempt_of(site, member.name))
        return member.but(body=site.define(name_of(member), body))

    def tool_of(sender: AgentTool, peer: AgentTool) -> AgentTool:
        attempt = attempt_of(site, peer.but(body=name_of(peer)), graphs[peer.body])
        graph = _passing(sender.name, peer.name, attempt)
        return peer.but(body=site.define(f"delegate:{sender.name}:{peer.name}", graph))

    for peer in plain:
        among_peers(peer)
    wired = ask.but(
        members=tuple(map(among_peers, ask.members)),
        aids={role: aid for role, aid in ask.aids.items() if not role.startswith(_AID)},
        settings={name: value for name, value in ask.settings.items() if name != "peers"},
    )
    site.add(site.id, wired)


def _with_tools(body: Graph, peers: list[AgentTool], stray: str) -> Graph:
    """Only a member that chooses its own tools can delegate. Those keep their names."""

    def equipped(state: State) -> State:
        if not (isinstance(state, Ask) and state.constant("team") in (None, "manager")):
            return state
        taken = {tool.name for tool in (*state.tools, *state.members)}
        tools = (*state.tools, *(it for it in peers if it.name not in taken))
        return state.but(tools=tools, aids=state.aids | {ON_UNKNOWN: stray})

    return body.but(
        cells=body.cells | {_DEPTH: Sketch().expr("arguments.get('depth', 0)")},
        states={id: equipped(state) for id, state in body.states.items()},
    )


def _passing(sender: str, peer: str, attempt: str) -> Graph:
    graph = Sketch()
    graph.let(depth=Var(name=_DEPTH), most=MAX_DEPTH, too_deep=_TOO_DEEP)
    graph.set(
        "request",
        f"request = {request_of(sender, peer)}; refusal = too_deep if depth >= most else None",
        "attempt",
    )
    graph.add(
        "attempt", call_of(graph, attempt, "{'task': request.task, 'depth': depth + 1}"), "return"
    )
    graph.end("return", "output")
    return Graph(states=graph.states)
