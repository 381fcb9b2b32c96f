"""Teams that hand the task on: `sequential`, `parallel` and `router`."""

from dataclasses import replace
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import aids, members
from flowc.compiler.checker.coordination.style import VOICE, Draft, Style
from flowc.compiler.checker.rules import DEFERRED, MAP, one_of
from flowc.compiler.checker.symbols import Profile
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import ANY, BOOL, STR, ListType, Type
from flowc.dsl import syntax

_NAMES: Final = ListType(item=STR)


def _sequential(cx: Context, draft: Draft) -> Profile:
    *earlier, last = draft.members
    seats = (*(members.seat(cx, it) for it in earlier), members.answering(cx, last))
    knows: dict[str, Type] = {"answer": ANY, "task": STR, "member": STR}
    return replace(_with_aid(cx, draft, "gate", knows, BOOL), members=seats)


def _parallel(cx: Context, draft: Draft) -> Profile:
    skips = draft.profile.settings.get("on_error") == Const(value="skip")
    if (node := draft.written.get("max_failures")) and not skips:
        cx.error(Code.MISPLACED_OPTION, node.span, '`max_failures` needs `on_error = "skip"`')
    match draft.written.get("merge"):
        case None if "merge" in draft.profile.aids:
            return draft.profile
        case None | syntax.Literal(value="join"):
            others = {key: aid for key, aid in draft.profile.aids.items() if key != "merge"}
            return replace(draft.profile, members=_joined_seats(cx, draft), aids=others)
        case syntax.Literal(span=at):
            message = '`merge` must be "join", or else an agent, a function or an expression'
            cx.error(Code.WRONG_TYPE, at, message, "write a name without quotes")
            return draft.profile
    knows: dict[str, Type] = {"answers": ListType(item=ANY), "task": STR, "members": _NAMES}
    return _with_aid(cx, draft, "merge", knows, None)


def _joined_seats(cx: Context, draft: Draft) -> "tuple[members.Seat, ...]":
    """Answers are joined into a text, or into a list with an item from each member."""
    refused: list[Type] = []

    def part_of(output: Type) -> Type | None:
        if isinstance(joined := cx.types.resolve(output), ListType):
            return None if joined.item == ANY else joined.item
        if output != STR and output not in refused:
            refused.append(output)
            message = f"this team's answers cannot be joined into a `{spell_type(output)}`"
            help = "give it a `merge`, or call it for a `str` or a list"
            cx.error(Code.WRONG_TYPE, draft.span, message, help)
        return None

    return tuple(members.Seat(cx, member, part_of, {}) for member in draft.members)


def _router(cx: Context, draft: Draft) -> Profile:
    seats = tuple(members.answering(cx, member) for member in draft.members)
    pick = one_of(*(member.name for member in draft.members))
    profile = _with_aid(cx, draft, "router", {"task": STR, "members": _NAMES}, pick)
    return replace(profile, members=seats)


def _with_aid(
    cx: Context, draft: Draft, key: str, knows: dict[str, Type], gives: Type | None
) -> Profile:
    if not (node := draft.written.get(key)):
        return draft.profile
    aid = aids.name_or_expression(cx, key, node, knows, gives, brief="brief")
    return replace(draft.profile, aids={**draft.profile.aids, key: aid})


_FAN_OUT: Final = {name: MAP[name] for name in ("limit", "on_error", "max_failures")}
TEAMS: Final = {
    "sequential": Style({"gate": DEFERRED}, _sequential, heeds=lambda _: ()),
    "parallel": Style({"merge": DEFERRED, **_FAN_OUT}, _parallel, heeds=lambda _: ()),
    "router": Style(
        {"router": DEFERRED}, _router, heeds=lambda it: () if "router" in it.aids else VOICE
    ),
}
