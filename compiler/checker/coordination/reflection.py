"""The strategies that vary the tool loop, and the fallback agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

from flowc.compiler.checker import tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import aids, members
from flowc.compiler.checker.coordination.style import Draft, Style
from flowc.compiler.checker.declaring import wrappers
from flowc.compiler.checker.rules import DEFERRED, Rule, at_least
from flowc.compiler.checker.symbols import Agent, Callee, Profile
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.types import ANY, BOOL, STR, Type
from flowc.dsl import syntax

_CAP: Final = Rule(at_least(1))


def _with_a_way_to_ask(cx: Context, draft: Draft) -> Profile:
    if any(tool.name == "ask_person" for tool in (*draft.profile.tools, *draft.members)):
        message = '`strategy = "respact"` brings its own tool `ask_person`'
        cx.error(Code.DUPLICATE, draft.span, message, "take the other one off the list")
    return draft.profile


def _with_judge(cx: Context, draft: Draft) -> Profile:
    if not (node := draft.written.get("judge")):
        return draft.profile

    def judge_of(answer: Type) -> str:
        knows = {"answer": answer, "task": STR}
        return aids.name_or_expression(cx, "judge", node, knows, BOOL, brief="question")(BOOL)

    # It is checked even if nothing calls the agent, and with the answer's type at each call.
    routines = {repr(ANY): judge_of(ANY)}

    def judge(answer: Type) -> str:
        if repr(answer) not in routines:
            routines[repr(answer)] = judge_of(answer)
        return routines[repr(answer)]

    return replace(draft.profile, aids={**draft.profile.aids, "judge": judge})


@dataclass(frozen=True)
class _Successor:
    """The aid `fallback_agent`, which also tells whom it calls."""

    callee: Callee
    seat: Callable[[Type], AgentTool]

    def __call__(self, output: Type) -> str:
        return self.seat(output).body


def _with_fallback_agent(cx: Context, draft: Draft) -> Profile:
    node = draft.written["fallback_agent"]
    if not (member := members.named(cx, node)):
        return draft.profile
    # The other agents' properties cannot be read until every declaration is known.
    at = syntax.Name(member.name, span=node.span)
    wrappers.request(
        cx, f"successors:{cx.owner}", at, partial(_refuse_cycle, cx.owner, at, member.callee)
    )
    seat = members.seat(cx, member, answers=True, settings={"succeeds": True})
    successor = _Successor(member.callee, seat)
    return replace(draft.profile, aids={**draft.profile.aids, "fallback_agent": successor})


def _refuse_cycle(owner: str, at: syntax.Name, callee: Callee | None, cx: Context) -> tree.Term:
    """Of the agents in a cycle, only the first by name reports it."""
    line: dict[str, str] = {}
    while isinstance(callee, Agent) and callee.key not in line:
        line[callee.key] = callee.name
        successor = callee.profile.get().aids.get("fallback_agent")
        callee = successor.callee if isinstance(successor, _Successor) else None
    if owner == min(line, default=None):
        way = " -> ".join([line[owner], *line.values()])
        message = f"the `fallback_agent` of `{line[owner]}` leads back to it: {way}"
        cx.error(Code.CIRCULAR, at.span, message, 'to try again, write `strategy = "reflexion"`')
    return Const(value=None)


STRATEGIES: Final = {
    "react": Style({}),
    "respact": Style({"max_questions": _CAP}, _with_a_way_to_ask),
    "reflact": Style({"max_critiques": _CAP}),
    "reflexion": Style({"max_attempts": _CAP, "judge": DEFERRED}, _with_judge),
}
FOR_ANY_AGENT: Final = Style({"fallback_agent": DEFERRED}, _with_fallback_agent)
