"""An attempt is a call of the agent from within its own conductor, which may fail and be replaced.

Nobody forces an answer out of an attempt: each of its `max_turns` offers tools, and if it still
calls them in the last, it has used up its turns. It leaves its tool calls for the session.
"""

from typing import Final

from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.states import Call
from flowc.compiler.rewrites.sites import Site, expand
from flowc.stdlib.agents.conducting import BIND_CELL, Conductor, may_bind
from flowc.stdlib.agents.stages import Conversation, Stage
from flowc.stdlib.strategies import records

_SUCCEEDS: Final = "succeeds"
"""The checker's mark on the call of a fallback agent."""

_ATTEMPTS: Final = "attempts"
_SAID: Final = "@attempt.said"
_OF_THE_WHOLE_CALL: Final = {
    *("session", "history", "on_busy", "session_ttl", "introduction", "memory", "knowledge"),
    *(records.SETTING, _SUCCEEDS),
}


def attempt(graph: Conductor, prompt: str, without: str) -> Ask:
    """It answers `into` the variable `answer`, and sets `said`. `without` is an aid's name."""
    ask = graph.ask
    graph.cells[_SAID] = Const(value=[])
    graph.let(said=Var(name=_SAID))
    settings = {k: value for k, value in graph.settings.items() if k not in _OF_THE_WHOLE_CALL}
    # A fallback agent reads the cell too, so what is fixed for the first is fixed for it.
    binds = may_bind(ask)
    graph.cells[BIND_CELL] = graph.expr("task.get('bind')" if binds else "None")
    graph.let(bound=Var(name=BIND_CELL))
    binding = ", 'bind': bound" if binds else ""
    arguments = f"{{'prompt': {prompt}, 'attach': attach{binding}}}"
    return graph.own_request(arguments, ask.output, "answer").but(
        settings=settings | {"past": Var(name="past"), _ATTEMPTS: Const(value=True)},
        tools=ask.tools,
        members=ask.members,
        aids={name: aid for name, aid in ask.aids.items() if name != without},
    )


def relay_conductors(module: Module) -> Module:
    """An attempt that has a conductor leaves whatever that would have the session keep."""
    return expand(module, Ask, "strategy", _relay, lambda ask: ask.conductor and _leaves_said(ask))


def _leaves_said(ask: Ask) -> bool:
    return _ATTEMPTS in ask.settings or _SUCCEEDS in ask.settings


def _relay(site: Site[Ask]) -> None:
    conductor, graph = str(site.state.conductor), Conductor(site)
    graph.let(said=Var(name=_SAID))
    graph.add("conduct", Call(graph=conductor, scope="nested", into="conducted"), "leave")
    graph.set("leave", "said = conducted.said", "return")
    graph.answer("return", "conducted.answer", "said")
    relay = site.define(f"{conductor}/attempt", Graph(states=graph.states))
    site.add(site.id, site.state.but(conductor=relay))


def _has_turns(agent: Conversation) -> bool:
    return _ATTEMPTS in agent.settings and bool(agent.ask.tools) and not agent.ask.conductor


def _allow_last_turn(agent: Conversation, then: str) -> None:
    agent.let(attempt_turns=agent.settings["max_turns"])
    agent.let(max_turns=agent.expr("attempt_turns + 1"))
    agent.set("attempt", "", then)


def _give_up(agent: Conversation, then: str) -> None:
    agent.set("attempt.turns", "", agent.edge(then, "turn < attempt_turns"), "attempt.limit")
    agent.let(attempt_agent=agent.ask.agent)
    message = "f'{attempt_agent} gave no answer within max_turns={attempt_turns}'"
    agent.fail("attempt.limit", f"{{'kind': 'Limit', 'message': {message}}}", blames_last=True)


def _leave_calls(agent: Conversation, then: str) -> None:
    agent.let(attempt_said=Var(name=_SAID))
    calls = "[m for m in {} if m.role == 'tool' or m.get('calls')]"
    own = f"{calls.format('messages')}[len({calls.format('past')}):]"
    agent.set("attempt.leave", f"attempt_said = {own}", then)


ALLOW_LAST_TURN: Final = Stage("attempt", _has_turns, _allow_last_turn)
GIVE_UP: Final = Stage("attempt.turns", _has_turns, _give_up)
LEAVE_CALLS: Final = Stage(
    "attempt.leave", lambda agent: _leaves_said(agent.ask) and not agent.ask.conductor, _leave_calls
)
