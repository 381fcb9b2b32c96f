"""The dispatch table of a triage, written in place or kept in a JSON file."""

import posixpath
from collections.abc import Collection, Iterator
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from, did_you_mean
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.types import ANY, STR, Field, ListType, Record
from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError
from flowc.dsl.json_text import parse_json
from flowc.dsl.source import Span, read_source

_ROUTE: Final = Record(
    fields={
        "name": Field(type=STR),
        "target": Field(type=STR, required=False),
        "keywords": Field(type=ListType(item=STR), required=False),
        "description": Field(type=STR, required=False),
    }
)
_SHAPE: Final = 'write `[{"name": "refund", "target": "billing", "keywords": ["money back"]}]`'


def routes_of(cx: Context, node: syntax.Expr, members: Collection[str]) -> list[dict[str, Json]]:
    """Each with all of its fields. There are none if anything has been refused."""
    errors = len(cx.report.errors)
    table = expressions.constant(cx, node, ANY, "`routes`")
    if table and isinstance(table.value, str):
        if not (saved := _read(cx, table.value, node.span)):
            return []
        node, table = saved, expressions.constant(cx, saved, ANY, "`routes`")
    if not table or len(cx.report.errors) > errors:
        return []
    if not (isinstance(table.value, list) and table.value):
        cx.error(
            Code.WRONG_TYPE, node.span, "`routes` must be a list of at least one route", _SHAPE
        )
        return []
    routes, taken = [], set[str]()
    for index, written in enumerate(table.value):
        at = (node.items[index] if isinstance(node, syntax.ListDisplay) else node).span
        if route := _route(cx, written, members, at):
            own = list(_claims_of(route))
            if repeated := next((claim for claim in own if claim in taken), None):
                cx.error(Code.DUPLICATE, at, f"two routes have {repeated}")
            taken.update(own)
            routes.append(route)
    return routes if len(cx.report.errors) == errors else []


def _read(cx: Context, path: str, at: Span) -> syntax.Expr | None:
    location = cx.compilation.folder / posixpath.dirname(cx.namespace.path) / path
    shown = posixpath.join(posixpath.dirname(cx.namespace.file.source.name), path)
    try:
        return parse_json(read_source(location, shown))
    except CompileError as error:
        cx.report.errors += error.diagnostics
    except (OSError, ValueError) as error:
        help = None
        if isinstance(error, FileNotFoundError):
            siblings = (file.name for file in location.parent.glob("*.json"))
            help = did_you_mean(location.name, siblings) or "the path is relative to this file"
        reason = error.strerror if isinstance(error, OSError) else error
        cx.error(Code.IMPORT_FAILED, at, f"cannot read `{path}`: {str(reason).lower()}", help)
    return None


def _route(
    cx: Context, written: Json, members: Collection[str], at: Span
) -> dict[str, Json] | None:
    if isinstance(written, dict):
        written = {key: value for key, value in written.items() if value is not None}
        if stray := [key for key in written if key not in _ROUTE.fields]:
            help = choose_from(stray[0], _ROUTE.fields)
            cx.error(Code.UNKNOWN_FIELD, at, f"a route has no field `{stray[0]}`", help)
            return None
    try:
        route = build_check(_ROUTE, {}, "the route")(written)
    except Fault as fault:
        cx.error(Code.WRONG_TYPE, at, str(fault), _SHAPE)
        return None
    name = route["name"].strip()
    target = route.get("target", name).strip()
    keywords = [" ".join(keyword.split()) for keyword in route.get("keywords", ())]
    if not (name and all(keywords)):
        cx.error(Code.WRONG_TYPE, at, "a route's name and keywords cannot be blank")
    elif target not in members:
        message = f"the route `{name}` goes to `{target}`, which is not among `agents`"
        cx.error(Code.UNKNOWN_NAME, at, message, choose_from(target, members))
    description = " ".join(route.get("description", "").split())
    return {"name": name, "target": target, "keywords": keywords, "description": description}


def _claims_of(route: dict[str, Json]) -> Iterator[str]:
    """What no other route may have."""
    yield f"the name `{route['name']}`"
    yield from (f'the keyword "{keyword.casefold()}"' for keyword in route["keywords"])
