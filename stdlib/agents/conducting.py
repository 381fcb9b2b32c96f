"""A conductor is a graph that an agent asks in place of its model.

That is all that most teams and strategies are. The conversation around it stays the agent's own,
and with it the session, the guardrails, the memory and the governors.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Final

from flowc.compiler.ir.expressions import Check, Const, DictOf, Expr, Var
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.states import Call, Edge
from flowc.compiler.ir.types import STR, Type
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch

CONDUCTED: Final = "conducted"
"""The variable in which a conversation takes what its conductor gives."""
BIND_CELL: Final = "@bind"
"""What a team's call binds. Its members read it, however they are reached."""
_VOICE: Final = (
    *("role", "goal", "background", "instructions", "max_turns", "repairs", "on_cut_off"),
    *("temperature", "max_tokens", "context_tokens", "condense", "max_calls_per_turn"),
)
"""The settings that make a request the agent's own. Its model is lent, through a cell."""


def wire_conductors(module: Module, setting: str, package: str, homes: Mapping[str, str]) -> Module:
    """`homes` has, for a setting's value, the module whose `conduct` writes that graph."""

    def write(site: Site[Ask]) -> None:
        kind, conductor = site.state.constant(setting), Conductor(site)
        # Imported late, as most programs have no use for it.
        import_module(f"{package}.{homes[kind]}").conduct(conductor)
        conductor.install(kind)

    def lacks_one(ask: Ask) -> bool:
        return ask.constant(setting) in homes and not ask.conductor

    return expand(module, Ask, setting, write, lacks_one)


class Conductor(Sketch):
    """Its variables are `prompt` (with the call's context), `attach`, and `past` (the messages
    before the prompt). Each of the agent's settings can be read by its name."""

    def __init__(self, site: Site[Ask]) -> None:
        super().__init__()
        self.site, self.ask = site, site.state
        bound = self.expr("task.get('bind')") if may_bind(self.ask) else Const(value=None)
        self.cells: dict[str, Expr] = {BIND_CELL: bound} if self.ask.members else {}
        self.settings: dict[str, Expr] = {
            name: value if isinstance(value, Const) else Var(name=name)
            for name, value in self.ask.settings.items()
        }
        self.let(**{name: value for name, value in self.settings.items() if name != "past"})

    def call(self, id: str, graph: str, arguments: str, into: str, *edges: Edge | str) -> None:
        """Runs a graph, such as one of the agent's aids, on a dict of its variables."""
        call = Call(graph=graph, scope="nested", arguments=self.expr(arguments), into=into)
        self.add(id, call, *edges)

    def task(self, id: str, member: AgentTool, text: str, into: str, *edges: Edge | str) -> None:
        """Sets a member a task. It sees the team's past, and the call's attachments."""
        arguments = f"{{'arguments': {{'task': {text}, 'past': past, 'attach': attach}}}}"
        self.call(id, member.body, arguments, into, *edges)

    def own_request(self, arguments: str, output: Type, into: str) -> Ask:
        """A call of the agent's own model, in its own voice, with no tools and no past."""
        retry = (self.ask.options or StepOptions()).retry
        policy = {"times": "retry", "backoff": "backoff", "on": "retry_on"}
        if retry:
            passed = {k: Var(name=name) for k, name in policy.items() if _varies(getattr(retry, k))}
            retry = retry.but(**passed)
        return Ask(
            agent=self.ask.agent,
            arguments=self.expr(arguments),
            settings={name: value for name, value in self.settings.items() if name in _VOICE},
            output=output,
            into=into,
            options=StepOptions(retry=retry) if retry else None,
        )

    def answer(self, id: str, value: str, said: str = "[]") -> None:
        """`said` is messages for the session to keep between the question and the answer."""
        answer, ask = self.expr(value), self.ask
        if ask.output != STR:
            answer = Check(value=answer, type=ask.output, subject=f"the answer of `{ask.agent}`")
        self.let(checked_answer=answer)
        self.end(id, f"{{'answer': checked_answer, 'said': {said}}}")

    def install(self, kind: str) -> None:
        """Leaves the site with an agent that asks this graph."""
        ask = self.ask
        graph = Graph(cells=self.cells, states=self.states)
        conductor = self.site.define(f"{kind}:{ask.agent}", graph)
        self.site.add(self.site.id, ask.but(conductor=conductor, tools=(), members=(), aids={}))


def may_bind(ask: Ask) -> bool:
    given = ask.arguments
    return not isinstance(given, DictOf) or Const(value="bind") in (k for k, _ in given.entries)


def _varies(value: Expr | None) -> bool:
    return value is not None and not isinstance(value, Const)
