"""`index` declarations. An index is called as a flow is, and its one step is the search."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.symbols import REFUSED, Callee, Lazy, Refused, Symbol
from flowc.compiler.checker.values import names
from flowc.compiler.ir.effects import SEARCH_EFFECT
from flowc.compiler.ir.expressions import Const, Var, dict_of
from flowc.compiler.ir.macros import RETURN
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import (
    ANY,
    FLOAT,
    INT,
    STR,
    Bounded,
    Default,
    DictType,
    Field,
    ListType,
    Record,
    record,
    union,
)
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax

if TYPE_CHECKING:
    from flowc.compiler.checker.declaring.python import PythonImporter

STORAGE: Final[rules.Table] = {
    "embedder": rules.Rule(union(STR, DictType(item=ANY)), constant=True),
    "qdrant": rules.Rule(STR, constant=True),
    "qdrant_key_env": rules.Rule(STR, constant=True),
}
"""How an index is kept. With its `name`, these make up the spec that `open_index` takes."""

_LIMIT: Final = Bounded(base=INT, min=1, max=100)
_DEFAULT_LIMIT: Final = 5
_PROPERTIES: Final = {
    "doc": rules.OFFERED["doc"],
    "limit": rules.Rule(_LIMIT, constant=True),
    "untrusted": rules.MARKS["untrusted"],
    **STORAGE,
}
_HITS: Final = ListType(item=record(text=STR, source=STR, score=FLOAT))


@dataclass(eq=False, kw_only=True)
class Index(Callee):
    properties: Lazy[dict[str, Json]]

    @property
    def spec(self) -> dict[str, Json]:
        kept = {key: value for key, value in self.properties.get().items() if key in STORAGE}
        if self.properties.get().get("untrusted"):
            kept["untrusted"] = True
        return {"name": self.name, **dict(sorted(kept.items()))}

    @property
    def limit(self) -> Json:
        return self.properties.get().get("limit") or _DEFAULT_LIMIT


def declare(
    cx: Context, node: syntax.Entity, python: PythonImporter
) -> tuple[Symbol, Callable[[], object]]:
    """Its symbol, and what checks the rest of it once every name is known."""

    def properties() -> dict[str, Json]:
        written = options.known(cx, node.properties, _PROPERTIES, "an index", "property")
        with cx.pure("an index's property"):
            read = options.values(cx, written, _PROPERTIES)
        check_storage(cx, read)
        return {name: options.constant_in(read, name) for name in read}

    def signature() -> Signature:
        limit = Field(type=_LIMIT, required=False, default=Default(value=index.limit))
        doc = index.properties.get().get("doc") or f"Searches {name} for passages about the query."
        return Signature(Record(fields={"query": Field(type=STR), "limit": limit}), _HITS, doc, 2)

    def add_routine() -> None:
        given = dict_of(
            index=Const(value=index.spec), query=Var(name="query"), limit=Var(name="limit")
        )
        takes = record(index=ANY, query=STR, limit=INT)
        search = tree.Step("search", tree.RunFunction(SEARCH_EFFECT), given, takes, _HITS, {}, at)
        body = (tree.Jump(node.name, RETURN, search),)
        cx.compilation.program.routines[key] = tree.Routine("flow", body, node.span)

    name, at = node.name.text, node.name.span
    key = cx.compilation.claim_key(name, "index")
    index = Index(
        name=name, key=key, span=at, signature=Lazy(signature), properties=Lazy(properties, dict)
    )
    return index, add_routine


def check_storage(cx: Context, read: Mapping[str, tree.Option]) -> None:
    """What the types of `STORAGE` do not say."""
    if (embedder := options.constant_in(read, "embedder")) is not None:
        name = embedder.get("name") if isinstance(embedder, dict) else embedder
        if not (isinstance(name, str) and all(name.partition("/"))):
            help = 'write "local/Xenova/all-MiniLM-L6-v2", or "openai/text-embedding-3-small"'
            cx.error(Code.WRONG_TYPE, read["embedder"].span, "the embedder names no provider", help)
        elif isinstance(embedder, dict) and embedder.get("fallback"):
            message = "an embedder has no `fallback`: two models' vectors cannot be compared"
            cx.error(Code.MISPLACED_OPTION, read["embedder"].span, message)
    qdrant = options.constant_in(read, "qdrant")
    is_server = isinstance(qdrant, str) and qdrant.startswith(("http://", "https://"))
    if not is_server and qdrant not in (None, "local"):
        message = '`qdrant` is "local", or a URL such as "http://localhost:6333"'
        cx.error(Code.WRONG_TYPE, read["qdrant"].span, message)
    elif "qdrant_key_env" in read and not is_server:
        message = "`qdrant_key_env` goes with the URL of a server in `qdrant`"
        cx.error(Code.MISPLACED_OPTION, read["qdrant_key_env"].span, message)


def listed(cx: Context, node: syntax.Expr) -> tree.Term:
    """An agent's `knowledge`."""
    if not isinstance(node, syntax.ListDisplay):
        message = "`knowledge` must be a list of indexes"
        cx.error(Code.WRONG_TYPE, node.span, message, "write `knowledge = [docs]`")
        return REFUSED
    found: list[Index] = []
    for item in node.items:
        symbol = cx.symbols.get(item.text) if isinstance(item, syntax.Name) else None
        if isinstance(symbol, Index):
            if symbol in found:
                cx.error(Code.DUPLICATE, item.span, f"`{symbol.name}` is listed twice")
            found.append(symbol)
        elif symbol is None and isinstance(item, syntax.Name):
            names.unknown(cx, item, (n for n, s in cx.symbols.items() if isinstance(s, Index)))
        elif not isinstance(symbol, Refused):
            help = "declare `index docs {}`, and write `knowledge = [docs]`"
            cx.error(Code.WRONG_TYPE, item.span, "`knowledge` takes the names of indexes", help)
    return Const(value=[{"graph": it.key, "index": it.spec, "limit": it.limit} for it in found])
