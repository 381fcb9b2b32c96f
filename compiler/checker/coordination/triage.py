"""The `triage` team."""

from collections.abc import Collection
from dataclasses import replace
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import members
from flowc.compiler.checker.coordination.style import VOICE, Draft, Style
from flowc.compiler.checker.report import choose_from, listed
from flowc.compiler.checker.rules import DEFERRED, Rule, one_of
from flowc.compiler.checker.symbols import Callee, Profile
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import FLOAT, STR, Bounded, ListType
from flowc.dsl import syntax


def _arrange(cx: Context, draft: Draft) -> Profile:
    settings, names = dict(draft.profile.settings), [member.name for member in draft.members]
    is_sound = True
    if node := draft.written.get("routes"):
        from flowc.compiler.checker.coordination.route_tables import routes_of  # Seldom needed.

        routes = routes_of(cx, _with_names_quoted(cx, node), names)
        settings["routes"], is_sound = Const(value=routes), bool(routes)
        names = [route["name"] for route in routes]
    else:
        settings.pop("routes", None)  # A declaration's table is for the members that it lists.
    if is_sound:
        settings["default"] = Const(value=_default(cx, draft, names))
    seats = tuple(members.seat(cx, member, answers=True) for member in draft.members)
    return replace(draft.profile, settings=settings, members=seats)


def _default(cx: Context, draft: Draft, routes: Collection[str]) -> Json:
    if not (node := draft.written.get("default")):
        message = "a triage needs a `default`, the route for what fits no other"
        cx.error(Code.MISSING_OPTION, draft.span, message, f"choose from {listed(routes)}")
        return None
    written = expressions.constant(cx, _with_names_quoted(cx, node), STR, "`default`")
    name = written.value if written else None
    if isinstance(name, str) and name not in routes:
        cx.error(
            Code.UNKNOWN_NAME, node.span, f"there is no route `{name}`", choose_from(name, routes)
        )
    return name


def _with_names_quoted(cx: Context, node: syntax.Expr) -> syntax.Expr:
    """A member may be given by its bare name, as it is in `agents`."""
    match node:
        case syntax.Name() if isinstance(cx.symbols.get(node.text), Callee):
            return syntax.Literal(node.text, span=node.span)
        case syntax.ListDisplay():
            items = tuple(_with_names_quoted(cx, item) for item in node.items)
            return syntax.ListDisplay(items, span=node.span)
        case syntax.DictDisplay():
            entries = tuple((key, _with_names_quoted(cx, it)) for key, it in node.entries)
            return syntax.DictDisplay(entries, span=node.span)
    return node


def _heeds(profile: Profile) -> Collection[str]:
    tiers = profile.settings.get("escalate_to")
    asks_no_model = isinstance(tiers, Const) and "model" not in (tiers.value or ())
    return () if asks_no_model else VOICE


TEAMS: Final = {
    "triage": Style(
        {
            "routes": DEFERRED,
            "default": DEFERRED,
            "min_confidence": Rule(Bounded(base=FLOAT, min=0, max=1)),
            "escalate_to": Rule(ListType(item=one_of("model", "person")), constant=True),
        },
        _arrange,
        _heeds,
    )
}
