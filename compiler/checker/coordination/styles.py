"""Finds an agent's kind of team and its strategy, and has each read its own properties."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Final

from flowc.compiler.checker import options
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import (
    crews,
    groups,
    handoffs,
    managers,
    members,
    planning,
    reflection,
    triage,
)
from flowc.compiler.checker.coordination.style import VOICE, Draft, Style
from flowc.compiler.checker.rules import DEFERRED, Rule, one_of
from flowc.compiler.checker.symbols import Offered, Profile
from flowc.compiler.ir.expressions import Const
from flowc.dsl import syntax

_DEFAULTS: Final = {"team": "manager", "strategy": "react"}


@cache
def _choices() -> dict[str, dict[str, Style]]:
    """A function, because the checker's modules import one another."""
    return {
        "team": managers.TEAMS | crews.TEAMS | handoffs.TEAMS | groups.TEAMS | triage.TEAMS,
        "strategy": reflection.STRATEGIES | planning.STRATEGIES,
    }


def _for_any_agent() -> list[Style]:
    return [managers.FOR_ANY_AGENT, reflection.FOR_ANY_AGENT]


@cache
def properties() -> dict[str, Rule]:
    """Those of every style. Which of them an agent may have depends on its own."""
    styles = [*(it for named in _choices().values() for it in named.values()), *_for_any_agent()]
    own = [name for style in styles for name in style.properties]
    return dict.fromkeys(["agents", *_choices(), *own], DEFERRED)


def arranged(cx: Context, written: Mapping[str, syntax.Expr | None], profile: Profile) -> Profile:
    """The profile, with whatever `written` says of its team and its strategy."""
    errors = len(cx.report.errors)
    if given := {name: node for name, node in written.items() if node and name in properties()}:
        profile = _with_styles(cx, given, profile)
    if len(cx.report.errors) == errors and profile.complete:
        _refuse_unheeded(cx, written, profile)
    return profile


def _with_styles(cx: Context, given: Mapping[str, syntax.Expr], profile: Profile) -> Profile:
    errors = len(cx.report.errors)
    profile, listed = _with_choices(cx, given, profile)
    if len(cx.report.errors) > errors or listed is None:
        return replace(profile, complete=False)
    left = given.keys() - {"agents", *_choices()}
    for chooser, style in _styles_of(profile):
        own = {name: node for name, node in given.items() if name in style.properties}
        left -= own.keys()
        choosing = given.get(chooser) or (given.get("agents") if chooser == "team" else None)
        if at := choosing or next(iter(own.values()), None):
            read = options.values(cx, own, style.properties)
            settings = profile.settings | {name: it.value for name, it in read.items()}
            profile = replace(profile, settings=settings)
            if listed or chooser != "team" or _is_manager(profile):
                profile = style.arrange(cx, Draft(own, profile, listed, at.span))
    for name in sorted(left):
        _refuse_stray(cx, name, given[name])
    return profile


def _with_choices(
    cx: Context, given: Mapping[str, syntax.Expr], profile: Profile
) -> tuple[Profile, tuple[Offered, ...] | None]:
    settings = dict(profile.settings)
    for name, named in _choices().items():
        if node := given.get(name):
            rule = Rule(one_of(*named), constant=True)
            settings[name] = options.value(cx, name, node, rule).value
    profile = replace(profile, settings=settings)
    if node := given.get("agents"):
        listed = members.listed(cx, "agents", node)
        seats = tuple(members.seat(cx, member) for member in listed or ())
        if listed == ():
            cx.error(Code.WRONG_TYPE, node.span, "a team needs at least one member")
        elif listed and not _is_manager(profile):
            managers.refuse_containing_itself(cx, listed, node.span)
        profile = replace(profile, members=seats)
    else:
        listed = ()
        if key := next((name for name in given if _needs_members(name, profile)), None):
            help = "list the members beside it: `agents = [first, second]`"
            cx.error(Code.MISSING_ARGUMENT, given[key].span, f"`{key}` needs `agents`", help)
    _require_own_model(cx, given, profile)
    return profile, listed


def _needs_members(name: str, profile: Profile) -> bool:
    """Without naming them, a call may change a manager's constraints, or a value like `limit`."""
    teams = _choices()["team"]
    if profile.members:
        rule = teams[_chosen(profile, "team")].properties.get(name)
        is_arranged = rule is not None and (rule.deferred or rule.constant)
        return name == "team" or (is_arranged and not _is_manager(profile))
    others = (*_choices()["strategy"].values(), *_for_any_agent())
    if any(name in style.properties for style in others):
        return False
    return name == "team" or any(name in style.properties for style in teams.values())


def _refuse_unheeded(
    cx: Context, written: Mapping[str, syntax.Expr | None], profile: Profile
) -> None:
    if _is_manager(profile):
        return
    team = _chosen(profile, "team")
    heeded = _choices()["team"][team].heeds(profile)
    for name in ("tools", "tool_choice", *VOICE):
        if (node := written.get(name)) and name not in heeded:
            message = f'this "{team}" team has no use for `{name}`'
            cx.error(Code.MISPLACED_OPTION, node.span, message, "give it to a member")


def _require_own_model(cx: Context, given: Mapping[str, syntax.Expr], profile: Profile) -> None:
    team, strategy = _chosen(profile, "team"), _chosen(profile, "strategy")
    node = given.get("strategy") or given.get("team")
    if node and team != _DEFAULTS["team"] and strategy != _DEFAULTS["strategy"]:
        message = f'a "{team}" team does no reasoning of its own, so it has no `strategy`'
        cx.error(Code.MISPLACED_OPTION, node.span, message, "give the strategy to a member")


def _chosen(profile: Profile, chooser: str) -> str:
    setting = profile.settings.get(chooser)
    return str(setting.value) if isinstance(setting, Const) else _DEFAULTS[chooser]


def _is_manager(profile: Profile) -> bool:
    return _chosen(profile, "team") == _DEFAULTS["team"]


def _styles_of(profile: Profile) -> list[tuple[str, Style]]:
    """Each with the property that chooses it."""
    chosen = [
        (chooser, named[_chosen(profile, chooser)])
        for chooser, named in _choices().items()
        if profile.members or chooser != "team"
    ]
    return chosen + [("", style) for style in _for_any_agent()]


def _refuse_stray(cx: Context, name: str, node: syntax.Expr) -> None:
    owners = [
        f'`{chooser} = "{word}"`'
        for chooser, named in _choices().items()
        for word, style in named.items()
        if name in style.properties
    ]
    cx.error(Code.MISPLACED_OPTION, node.span, f"`{name}` is for {' or '.join(owners)}")
