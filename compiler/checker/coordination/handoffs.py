"""Teams whose conversation moves from member to member: `handoff` and `swarm`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Final, TypeAlias

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import members
from flowc.compiler.checker.coordination.style import Draft, Style
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.rules import DEFERRED, Rule, at_least
from flowc.compiler.checker.symbols import Agent, Offered, Profile
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import TRANSFER_TO
from flowc.compiler.ir.node import Json
from flowc.dsl import syntax

_Transitions: TypeAlias = dict[str, list[str]]
"""For each member, those it may pass the conversation to."""

_PROPERTIES: Final = {"transitions": DEFERRED, "max_transfers": Rule(at_least(1))}
_ONE_CONVERSATION: Final[dict[str, tuple[Json, ...]]] = {
    "team": ("manager",),
    "strategy": ("react", "respact", "reflact"),
    "background_tasks": (False,),
}
"""With any other of these, an agent has no single conversation of its own to pass on."""


def _arrange(is_allowed: Callable[[int, int], bool], cx: Context, draft: Draft) -> Profile:
    """`is_allowed` takes the places of two members, and decides if no `transitions` are given."""
    node = draft.written.get("transitions")
    transitions = _written(cx, draft, node) if node else _by_default(draft, is_allowed)
    if transitions is None:
        return replace(draft.profile, complete=False)
    _check_reach(cx, draft, transitions)
    _check_tool_names(cx, draft, transitions)
    for member in draft.members:
        _note_transfers(cx, member, transitions[member.name])
    flows = [member.name for member in draft.members if not isinstance(member.callee, Agent)]
    return replace(
        draft.profile,
        settings=draft.profile.settings | {"flows": Const(value=flows)},
        members=tuple(_seat(cx, member, transitions[member.name]) for member in draft.members),
    )


def _by_default(draft: Draft, is_allowed: Callable[[int, int], bool]) -> _Transitions:
    return {
        giver.name: [
            taker.name
            for to, taker in enumerate(draft.members)
            if to != at and is_allowed(at, to) and _can_transfer(giver)
        ]
        for at, giver in enumerate(draft.members)
    }


def _written(cx: Context, draft: Draft, node: syntax.Expr) -> _Transitions | None:
    errors = len(cx.report.errors)
    team = {member.name: member for member in draft.members}
    transitions: _Transitions = {name: [] for name in team}
    for pair in node.items if isinstance(node, syntax.ListDisplay) else (node,):
        match pair:
            case syntax.ListDisplay(items=(syntax.Name() as giver, syntax.Name() as taker)):
                pass
            case _:
                message = "`transitions` must be a list of pairs of members"
                help = "write `transitions = [[front, billing], [billing, front]]`"
                cx.error(Code.WRONG_TYPE, pair.span, message, help)
                return None
        if stranger := next((it for it in (giver, taker) if it.text not in team), None):
            message = f"`{stranger.text}` is not a member of this team"
            cx.error(Code.UNKNOWN_NAME, stranger.span, message, choose_from(stranger.text, team))
        elif giver.text == taker.text:
            cx.error(Code.WRONG_TYPE, pair.span, f"`{giver.text}` cannot transfer to itself")
        elif taker.text in transitions[giver.text]:
            cx.error(Code.DUPLICATE, pair.span, "this transition is listed twice")
        elif not _can_transfer(team[giver.text]):
            message = f"`{giver.text}` can receive the conversation, but cannot pass it on"
            help = "only an agent that answers in one tool loop of its own can transfer"
            cx.error(Code.WRONG_TYPE, giver.span, message, help)
        else:
            transitions[giver.text].append(taker.text)
    return transitions if len(cx.report.errors) == errors else None


def _check_reach(cx: Context, draft: Draft, transitions: _Transitions) -> None:
    first = draft.members[0]
    reached = [first.name]
    for giver in reached:
        reached += [taker for taker in transitions[giver] if taker not in reached]
    if stranded := next((name for name in transitions if name not in reached), None):
        message = f"the conversation starts with `{first.name}`, and can never reach `{stranded}`"
        help = "add a transition to it" if _can_transfer(first) else "list a plain agent first"
        at = draft.written.get("transitions") or draft
        cx.error(Code.UNREACHABLE_STATE, at.span, message, help)


def _check_tool_names(cx: Context, draft: Draft, transitions: _Transitions) -> None:
    """The history is searched for these names, to find who has the conversation."""
    reserved = {TRANSFER_TO + name for name in transitions}
    for member in draft.members:
        tools = member.callee.profile.get().tools if isinstance(member.callee, Agent) else ()
        for name in sorted(reserved.intersection(tool.name for tool in tools)):
            message = f"`{member.name}` has a tool `{name}`, and the team needs that name"
            cx.error(Code.DUPLICATE, draft.span, message, "rename the tool")


def _note_transfers(cx: Context, giver: Offered, takers: list[str]) -> None:
    tools = cx.compilation.transfers.setdefault(giver.callee.name, set())
    tools.update(TRANSFER_TO + taker for taker in takers)


def _seat(cx: Context, member: Offered, takers: list[str]) -> "members.Seat":
    shares = _can_transfer(member) or _setting(member, "team") in TEAMS
    settings: dict[str, Json] = {"transfers": takers} if shares else {}

    return members.answering(cx, member, settings)


def _can_transfer(member: Offered) -> bool:
    return isinstance(member.callee, Agent) and all(
        _setting(member, name) in (None, *values) for name, values in _ONE_CONVERSATION.items()
    )


def _setting(member: Offered, name: str) -> Json:
    callee = member.callee
    setting = callee.profile.get().settings.get(name) if isinstance(callee, Agent) else None
    return setting.value if isinstance(setting, Const) else None


def _style(is_allowed: Callable[[int, int], bool]) -> Style:
    return Style(_PROPERTIES, partial(_arrange, is_allowed), heeds=lambda _: ())


TEAMS: Final = {
    "handoff": _style(lambda giver, taker: 0 in (giver, taker)),
    "swarm": _style(lambda _giver, _taker: True),
}
