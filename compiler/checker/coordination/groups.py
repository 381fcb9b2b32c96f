"""Teams that take turns: `round_robin`, `random` and `manual`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import aids
from flowc.compiler.checker.coordination.style import VOICE, Draft, Style
from flowc.compiler.checker.rules import CAP, DEFERRED
from flowc.compiler.checker.symbols import Profile
from flowc.compiler.ir.types import BOOL, INT, STR, ListType, Type, record
from flowc.dsl import syntax

_PROPERTIES: Final = {"until": DEFERRED, "merge": DEFERRED, "on_max": CAP["on_max"]}
_TRANSCRIPT: Final = ListType(item=record(speaker=STR, text=STR))
_AIDS: Final[dict[str, tuple[dict[str, Type], Type | None]]] = {
    "until": ({"transcript": _TRANSCRIPT, "turns": INT, "tokens": INT}, BOOL),
    "merge": ({"transcript": _TRANSCRIPT, "task": STR}, None),
}
"""What each knows, and what it gives."""


def _arrange(cx: Context, draft: Draft) -> Profile:
    if isinstance(merge := draft.written.get("merge"), syntax.Literal):
        message = "`merge` must be an agent, a function or an expression over `transcript`"
        cx.error(Code.WRONG_TYPE, merge.span, message, "write a name without quotes")
        return draft.profile
    written = {
        key: aids.name_or_expression(cx, key, node, knows, gives, brief="brief")
        for key, (knows, gives) in _AIDS.items()
        if (node := draft.written.get(key))
    }
    return replace(draft.profile, aids={**draft.profile.aids, **written})


def _arrange_manual(cx: Context, draft: Draft) -> Profile:
    if any(member.name == "end" for member in draft.members):
        message = 'no member can be named `end`, since that answer ends a "manual" team'
        cx.error(Code.DUPLICATE, draft.span, message)
    return _arrange(cx, draft)


def _heeds(profile: Profile) -> Collection[str]:
    return ("max_turns",) if "merge" in profile.aids else VOICE


TEAMS: Final = {
    "round_robin": Style(_PROPERTIES, _arrange, _heeds),
    "random": Style(_PROPERTIES, _arrange, _heeds),
    "manual": Style(_PROPERTIES, _arrange_manual, _heeds),
}
