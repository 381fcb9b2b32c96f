"""The tools and members of an agent whose calls are chosen as data, and not by tool calling."""

from typing import Final

from flowc.compiler.ir.expressions import Expr, Var, dict_of
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.states import Call, End
from flowc.compiler.ir.types import NONE, STR, Exactly, Type, union
from flowc.compiler.ir.verify import reachable_states
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.agents.dispatch import OFFER_WITHOUT_BOUND, dispatcher
from flowc.stdlib.scopes import withheld_tools
from flowc.stdlib.teams.constraints import ANSWERED, cells_of
from flowc.stdlib.teams.delegation import tool_of

_CONSTRAINTS: Final = ("required", "stages", "max_calls", "max_delegations")


class Repertoire:
    """Members are reached as a manager reaches them, so its constraints hold across all calls.

    The conductor may then name `constraints` (text, for a prompt), and if any member is
    `required`, `unheard` (those of them that have not answered). If `may_withhold`, it may name
    `withheld`: the tools whose scopes the run lacks, each with its refusal.
    """

    def __init__(self, graph: Conductor, strategy: str) -> None:
        self._graph, self._home = graph, f"{strategy}:{graph.ask.agent}"
        self._all = (*graph.ask.tools, *(tool_of(graph.site, it) for it in graph.ask.members))
        self.names = [it.name for it in self._all]
        self.choice: Type = union(*(Exactly(value=it) for it in self.names)) if self._all else NONE
        """The type of a name that may be used."""
        withheld = withheld_tools(graph.site.module, graph.ask)
        self.may_withhold = withheld is not None
        if withheld is not None:
            graph.let(withheld=withheld)
            self.choice = STR  # A schema that listed the names would offer them all.
        graph.cells |= cells_of(graph.settings)
        rules = {name: graph.settings[name] for name in _CONSTRAINTS if name in graph.settings}
        graph.let(rules=dict_of(**rules), rules_heading="\n\nKeep to these rules in using them:\n")
        graph.let(constraints=graph.expr("f'{rules_heading}{rules}'") if rules else "")
        if "required" in rules:
            graph.let(answered=Var(name=ANSWERED))
            graph.let(unheard=graph.expr("[it for it in required if it not in answered]"))

    def opening(self) -> str:
        """Source that sets `bind`, and `tools` to what a chooser is told of each."""
        types = self._graph.site.module.types
        described = [
            {
                "name": it.name,
                "description": it.doc or "",
                "parameters": json_schema(it.parameters, types),
            }
            for it in self._all
        ]
        self._graph.let(described=described)
        hiding = "; tools = [tool for tool in tools if tool.name not in withheld]"
        return OFFER_WITHOUT_BOUND + (hiding if self.may_withhold else "")

    def define(self, part: str, sketch: Sketch) -> str:
        return self._graph.site.define(f"{self._home}/{part}", Graph(states=sketch.states))

    def call(self, sketch: Sketch, name: str, arguments: str, into: str) -> Call:
        """Its value is a tool's message: `text`, and whether the call `failed`."""
        return self._dispatch("call", self._all, _request(sketch, name, arguments), into)

    def rehearsal(self, sketch: Sketch, name: str, arguments: str, into: str) -> Call:
        """Like `call`, but it only checks the arguments."""
        nothing = self._graph.site.define("(nothing)", Graph(states={"end": End()}))
        idle = tuple(it.but(body=nothing) for it in self._all)
        return self._dispatch("vet", idle, _request(sketch, name, arguments), into)

    def _dispatch(self, part: str, tools: tuple[AgentTool, ...], given: Expr, into: str) -> Call:
        graph = dispatcher(tools, binds=True)
        live = reachable_states(graph)  # With no tools, it can only refuse.
        graph = graph.but(states={id: state for id, state in graph.states.items() if id in live})
        name = self._graph.site.define(f"{self._home}/{part}", graph)
        return Call(graph=name, scope="nested", arguments=given, into=into)


def informed_request(graph: Conductor, prompt: str, output: Type, into: str) -> Ask:
    """A call of the agent's own model, which sees the conversation so far and the attachments."""
    ask = graph.own_request(f"{{'prompt': {prompt}, 'attach': attach}}", output, into)
    return ask.but(settings=ask.settings | {"past": Var(name="past")})


def _request(sketch: Sketch, name: str, arguments: str) -> Expr:
    call = f"{{'id': '', 'name': {name}, 'arguments': {arguments}, 'problem': None}}"
    return sketch.expr(f"{{'call': {call}}}")
