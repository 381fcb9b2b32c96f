"""The properties of an `http` tool."""

import re
from typing import Final, get_args
from urllib.parse import quote, unquote_plus, urlsplit

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring.services import CAPS, Properties, joined
from flowc.compiler.checker.report import listed
from flowc.compiler.checker.rules import DEFERRED
from flowc.compiler.ir.expressions import Expr, Template, Var, dict_of
from flowc.compiler.ir.services import Http, Method, Pairs
from flowc.compiler.ir.types import STR
from flowc.dsl.source import Span

PROPERTIES: Final = dict.fromkeys(["http", "headers", "body", "form"], DEFERRED) | CAPS

_EXAMPLE: Final = 'write `http = "GET https://api.example.com/orders/{id}"`'
_START: Final = re.compile(r"\s*(\S+)\s+([^/?#]*(?://[^/?#]*)?)(.*)", re.DOTALL)
_WITH_BODY: Final = ("POST", "PUT", "PATCH")

Pieces = list[str | Expr]


class _Malformed(Exception):
    def __init__(self, message: str, help: str = _EXAMPLE) -> None:
        self.message, self.help = message, help


def request(properties: Properties) -> Http | None:
    line = properties.expression("http", STR)
    headers = properties.headers()
    body, form = properties.public("body"), properties.pairs("form")
    for _, value in form:
        properties.refuse_credentials(value, "form")
    caps = properties.caps()
    if line is None:
        return None
    try:
        http = _request_line(properties, properties.pieces(line, "http"))
        _check_body(http.method, [name for name in ("body", "form") if name in properties.written])
    except _Malformed as fault:
        properties.cx.error(Code.BAD_TEMPLATE, properties.span("http"), fault.message, fault.help)
        return None
    http = http.but(headers=headers, body=body, form=form, **caps)
    rest: dict[str, Expr] = {name: Var(name=name) for name in properties.unread()}
    if body or form:
        properties.warn_of_unread("http")
    elif http.method not in _WITH_BODY:
        http = http.but(query=(*http.query, *rest.items()))
    elif rest:
        http = http.but(body=dict_of(**rest))
    return http


def check_url(cx: Context, url: str, at: Span) -> bool:
    """Whether it is an HTTP URL with a host, and no password."""
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or re.search(r"[\s\\\0]", url):
        message = "a URL starts with `https://` or `http://`, and a host"
        cx.error(Code.BAD_TEMPLATE, at, message)
        return False
    if "@" in parts.netloc:
        help = "declare `credentials`, and put one in a header"
        cx.error(Code.SECRET, at, "secrets are never values, so a URL has no password", help)
        return False
    return True


def _request_line(properties: Properties, pieces: Pieces) -> Http:
    first, *others = pieces or [""]
    start = _START.fullmatch(first) if isinstance(first, str) else None
    if not start:
        raise _Malformed("`http` is a template that starts with a method and a URL")
    method, origin, rest = start.groups()
    if method not in get_args(Method):
        raise _Malformed(f"`{method}` is not a method", f"choose from {listed(get_args(Method))}")
    if others and not rest:
        help = "write them out or use a constant, and put a `/` before the first argument"
        raise _Malformed("an argument cannot choose the scheme, the host or the port", help)
    check_url(properties.cx, origin, properties.span("http"))
    target: Pieces = [rest if rest.startswith("/") else f"/{rest}", *others]
    if any(isinstance(piece, str) and re.search(r"[#\s]", piece) for piece in target):
        raise _Malformed("a URL cannot hold `#` or white space", "write `%23` or `%20`")
    path, *query = _split(target, "?", 1)
    if any(part in (["."], [".."]) for part in _split(path, "/")):
        raise _Malformed("a path cannot have `.` or `..` for a segment")
    escaped = (quote(it, safe="/%:@!$&'()*+,;=") if isinstance(it, str) else it for it in path)
    template = Template(parts=tuple(escaped))
    properties.refuse_credentials(template, "http")
    pairs = _query(properties, query[0]) if query else ()
    return Http(method=method, origin=origin, path=template, query=pairs)  # type: ignore[arg-type]


def _query(properties: Properties, pieces: Pieces) -> Pairs:
    pairs = []
    for entry in filter(None, _split(pieces, "&")):
        match _split(entry, "=", 1):
            case [[str(name)], *given]:
                value = given[0] if given else []
                plain = [unquote_plus(it) if isinstance(it, str) else it for it in value]
                pairs.append((unquote_plus(name), properties.value(joined(plain), "http")))
            case _:
                raise _Malformed("each name in the query must be written out", "write `?q={q}`")
    return tuple(pairs)


def _check_body(method: str, given: list[str]) -> None:
    if len(given) > 1:
        raise _Malformed("a request has a `body` or a `form`, not both", "remove one")
    if given and method not in (*_WITH_BODY, "DELETE"):
        raise _Malformed(f"a {method} request has no `{given[0]}`", "use POST, or the query")


def _split(pieces: Pieces, mark: str, most: int = -1) -> list[Pieces]:
    """Like `str.split`, at the marks in the text. What a slot holds is never one."""
    groups: list[Pieces] = [[]]
    for piece in pieces:
        if not isinstance(piece, str):
            groups[-1].append(piece)
            continue
        first, *others = piece.split(mark, most - len(groups) + 1 if most > 0 else -1)
        groups[-1] += [first] if first else []
        groups += ([text] if text else [] for text in others)
    return groups
