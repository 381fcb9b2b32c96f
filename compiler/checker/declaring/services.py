"""What the properties of `http` tools, `command` tools and MCP servers have in common."""

import posixpath
import re
from collections.abc import Collection, Mapping
from typing import Any, Final

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.rules import FIXED_TEXT, Rule
from flowc.compiler.checker.symbols import REFUSED
from flowc.compiler.checker.types.fitting import folded
from flowc.compiler.checker.values import expressions
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir.expressions import Const, DictOf, Expr, Template, Var
from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.services import QUEUE_ADVICE, QUEUE_NAME, Pairs
from flowc.compiler.ir.types import ANY, STR, DictType, Record, Type
from flowc.compiler.ir.walk import free_variables
from flowc.dsl import syntax
from flowc.dsl.source import Span

CAPS: Final = {
    "request_timeout": Rule(rules.SECONDS, constant=True),
    "max_bytes": Rule(rules.at_least(1), constant=True),
}

_HEADER: Final = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS: Final = ("host", "content-length", "transfer-encoding")
_VARIABLE: Final = re.compile(r"[^=\0]+")


class Properties:
    """Reads those of one declaration, where its parameters and credentials are variables."""

    def __init__(
        self,
        cx: Context,
        written: Mapping[str, syntax.Expr | None],
        parameters: Record,
        credentials: Collection[str],
    ) -> None:
        self.cx = cx
        self.written = {name: node for name, node in written.items() if node}
        self._parameters = parameters.fields
        self._credentials = credentials
        self._read: set[str] = set()
        for name in credentials:
            if name in parameters.fields:
                message = f"`{name}` is both a parameter and a credential"
                cx.error(Code.DUPLICATE, self.span("credentials"), message)
            cx.variables.set(name, Binding(STR))
        for name, field in parameters.fields.items():
            cx.variables.set(name, Binding(field.type))

    def span(self, name: str) -> Span:
        return self.written[name].span

    def constants(self, table: rules.Table) -> dict[str, Any]:
        """Those of the table's that are given. Lists come as tuples."""
        given = {name: node for name, node in self.written.items() if name in table}
        read = options.values(self.cx, given, table)
        values = {name: options.constant_in(read, name) for name in read}
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
            if value is not None
        }

    def caps(self) -> dict[str, Any]:
        """A declared `timeout` takes the place of the default `request_timeout`."""
        lifted = {"request_timeout": None} if "timeout" in self.written else {}
        return lifted | self.constants(CAPS)

    def expression(self, name: str, wanted: Type = ANY) -> Expr | None:
        """`None` if it is not given, or has been refused."""
        if name not in self.written:
            return None
        errors = len(self.cx.report.errors)
        with self.cx.pure(f"`{name}`"):
            term = expressions.expect_folded(self.cx, self.written[name], wanted, f"`{name}`")
        if not tree.is_pure(term):
            return None
        read = free_variables(term)
        self._read |= read
        return None if REFUSED.name in read or len(self.cx.report.errors) > errors else term

    def public(self, name: str) -> Expr | None:
        """An expression that reads no credential."""
        if expr := self.expression(name):
            self.refuse_credentials(expr, name)
        return expr

    def pieces(self, expr: Expr, name: str) -> list[str | Expr]:
        """A template's text and slots. A constant counts as text."""
        pieces: list[str | Expr] = []
        for part in expr.parts if isinstance(expr, Template) else (expr,):
            if not isinstance(part, str):
                part = expressions.pure(folded(self.cx, part, self.span(name)))
            piece = text_of(part.value) if isinstance(part, Const) else part
            if isinstance(piece, str) and pieces and isinstance(pieces[-1], str):
                pieces[-1] += piece
            elif piece:
                pieces.append(piece)
        return pieces

    def pairs(self, name: str) -> Pairs:
        pairs = []
        match self.expression(name, DictType(item=ANY)):
            case None:
                return ()
            case Const(value=dict(entries)):
                return tuple((key, Const(value=value)) for key, value in entries.items())
            case DictOf(entries=entries) if all(isinstance(key, Const) for key, _ in entries):
                for key, value in entries:
                    assert isinstance(key, Const)
                    pairs.append((key.value, self.value(value, name)))
            case _:
                message = f"the names in `{name}` must be known before the flow runs"
                help = f'write `{name} = {{"name": value}}`'
                self.cx.error(Code.NOT_CONSTANT, self.span(name), message, help)
        return tuple(pairs)

    def value(self, expr: Expr, name: str) -> Expr:
        """A value that may hold credentials, as they are."""
        if not isinstance(expr, Template):
            expr = expressions.pure(folded(self.cx, expr, self.span(name)))
            pieces: list[str | Expr] = [expr]
        else:
            expr = joined(pieces := self.pieces(expr, name))
        for piece in pieces:
            if not isinstance(piece, str | Var):
                self.refuse_credentials(piece, name)
        return expr

    def headers(self) -> Pairs:
        headers = self.pairs("headers")
        for name, value in headers:
            at = self.span("headers")
            if not _HEADER.fullmatch(name) or name.lower() in _OWN_HEADERS:
                self.cx.error(Code.BAD_TEMPLATE, at, f"`{name}` cannot be declared as a header")
            elif name.lower() == "authorization" and isinstance(value, Const):
                help = 'declare `credentials = ["API_KEY"]`, and write "Bearer {API_KEY}"'
                self.cx.error(Code.SECRET, at, "secrets are never values", help)
        return headers

    def environment(self) -> Pairs:
        variables = self.pairs("env")
        for name in (name for name, _ in variables if not _VARIABLE.fullmatch(name)):
            message = f"`{name}` cannot name an environment variable"
            self.cx.error(Code.BAD_TEMPLATE, self.span("env"), message)
        return variables

    def path(self, name: str, file: str) -> str | None:
        """One that is written from the declaring file's folder, from the compiled file's."""
        written = self.constants({name: FIXED_TEXT}).get(name)
        return written and posixpath.normpath(posixpath.join(posixpath.dirname(file), written))

    def folder(self, file: str) -> str:
        return self.path("cwd", file) or posixpath.dirname(file) or "."

    def refuse_credentials(self, expr: Expr, name: str) -> None:
        for credential in sorted(free_variables(expr).intersection(self._credentials)):
            message = f"the credential `{credential}` cannot be used like this"
            help = f"write `{{{credential}}}` in a header, in the query or in `env`"
            self.cx.error(Code.SECRET, self.span(name), message, help)

    def unread(self) -> list[str]:
        """The parameters that no property has mentioned."""
        return [name for name in self._parameters if name not in self._read]

    def warn_of_unread(self, name: str) -> None:
        if not self.cx.report.errors:
            for parameter in self.unread():
                message = f"the parameter `{parameter}` is sent nowhere"
                self.cx.report.warn(Code.UNSENT, self.span(name), message)


def queue_of(cx: Context, written: Mapping[str, syntax.Expr | None]) -> str | None:
    """The `queue` of any tool, or of a server."""
    if not (node := written.get("queue")):
        return None
    term = options.value(cx, "queue", node, FIXED_TEXT).value
    if not isinstance(term, Const):
        return None
    if not QUEUE_NAME.fullmatch(term.value):
        cx.error(Code.WRONG_TYPE, node.span, "this cannot name a `queue`", QUEUE_ADVICE)
    return str(term.value)


def joined(pieces: list[str | Expr]) -> Expr:
    """A slot that stands alone keeps its value, which may be `None` or a list."""
    match pieces:
        case []:
            return Const(value="")
        case [only]:
            return Const(value=only) if isinstance(only, str) else only
    return Template(parts=tuple(pieces))
