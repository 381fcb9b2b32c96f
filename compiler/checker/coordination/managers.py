"""A manager, its constraints, and delegation among peers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import members
from flowc.compiler.checker.coordination.style import Draft, Style
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.rules import DEFERRED, Rule, at_least
from flowc.compiler.checker.symbols import Agent, Offered, Profile
from flowc.compiler.checker.tree import Term
from flowc.compiler.ir.expressions import Const, DictOf
from flowc.compiler.ir.types import BOOL, DictType, Type
from flowc.dsl import syntax
from flowc.dsl.source import Span

_SWITCH: Final = Rule(BOOL, constant=True)


def _arrange_manager(cx: Context, draft: Draft) -> Profile:
    profile, settings = draft.profile, dict(draft.profile.settings)
    if node := draft.written.get("required"):
        settings["required"] = Const(value=_names(cx, "required", node))
    if node := draft.written.get("stages"):
        settings["stages"] = Const(value=_stages(cx, node))
    team = [member.name for member in members.seated(profile)]
    for key in ("required", "stages", "max_calls"):
        # A call may give other members, and keep the declaration's constraints.
        at = draft.written[key].span if key in draft.written else draft.span
        for name in _named_by(settings.get(key)):
            if name not in team:
                message = f"`{key}` names `{name}`, which is not among the `agents`"
                cx.error(Code.UNKNOWN_NAME, at, message, choose_from(name, team))
    for tool in profile.tools if draft.members else ():
        if tool.name in team:
            message = f"`{tool.name}` is both a tool and a member"
            cx.error(Code.DUPLICATE, draft.span, message, "a manager can call a member already")
    refuse_containing_itself(cx, draft.members, draft.span)
    return replace(profile, settings=settings)


def _names(cx: Context, key: str, node: syntax.Expr) -> list[str]:
    return [member.name for member in members.listed(cx, key, node) or ()]


def _stages(cx: Context, node: syntax.Expr) -> list[list[str]]:
    items = node.items if isinstance(node, syntax.ListDisplay) else [node]
    if not all(isinstance(item, syntax.ListDisplay) for item in items):
        help = "write `stages = [[researcher], [writer, editor]]`"
        cx.error(Code.WRONG_TYPE, node.span, "`stages` must be a list of lists of names", help)
        return []
    stages: list[list[str]] = []
    for item in items:
        stage = _names(cx, "stages", item)
        if again := [name for name in stage if any(name in earlier for earlier in stages)]:
            cx.error(Code.DUPLICATE, item.span, f"`{again[0]}` is in two stages")
        stages.append(stage)
    return stages


def _named_by(constraint: Term | None) -> Iterable[str]:
    match constraint:
        case Const(value=list(items)):
            return [name for it in items for name in (it if isinstance(it, list) else [it])]
        case Const(value=dict(caps)):
            return caps
        case DictOf(entries=entries):
            return [key.value for key, _ in entries if isinstance(key, Const)]
    return ()


def refuse_containing_itself(cx: Context, listed: Sequence[Offered], at: Span) -> None:
    """Files cannot import one another, so a circle of teams lies within one. It is told once."""
    rosters = {
        entity.name.text: [it.text for it in setting.value.items if isinstance(it, syntax.Name)]
        for entity in cx.namespace.file.declarations
        if isinstance(entity, syntax.Entity)
        for setting in entity.properties
        if setting.name.text == "agents" and isinstance(setting.value, syntax.ListDisplay)
    }
    teams = (name for name in rosters if isinstance(cx.symbols.get(name), Agent))
    own = next((name for name in teams if getattr(cx.symbols[name], "key", None) == cx.owner), None)
    paths, seen = [[member.name] for member in listed], set[str]()
    while own and paths:
        *way, last = paths.pop()
        if last == own:
            through = f", through `{'` and `'.join(way)}`" if way else ""
            help = "to let members set one another tasks, give their team `peers = True`"
            return cx.error(Code.CIRCULAR, at, f"the team `{own}` contains itself{through}", help)
        if last > own and last not in seen:
            seen.add(last)
            paths += ([*way, last, name] for name in rosters.get(last, ()))
    return None


def _arrange_peers(cx: Context, draft: Draft) -> Profile:
    profile = draft.profile
    if profile.settings.get("peers") != Const(value=True):
        return profile
    if len(team := members.seated(profile)) < 2:
        help = "list them beside it: `agents = [first, second]`"
        cx.error(Code.MISSING_ARGUMENT, draft.span, "`peers` needs two or more `agents`", help)
        return profile

    def plainly_asked(member: Offered) -> Callable[[Type], str]:
        return lambda output: members.seat(cx, member)(output).body

    aids = {f"peer:{member.name}": plainly_asked(member) for member in team}
    return replace(profile, aids={**profile.aids, **aids})


TEAMS: Final = {
    "manager": Style(
        {
            "required": DEFERRED,
            "stages": DEFERRED,
            "max_calls": Rule(DictType(item=at_least(0))),
            "max_delegations": Rule(at_least(0)),
            "briefs": _SWITCH,
            "background_tasks": _SWITCH,
        },
        _arrange_manager,
    )
}
FOR_ANY_AGENT: Final = Style({"peers": _SWITCH}, _arrange_peers)
