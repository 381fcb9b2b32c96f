"""`memory` declarations, and the lists that attach them to an agent."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final

from flowc.compiler.checker import options, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring import indexes
from flowc.compiler.checker.rules import Rule, Table, at_least, one_of
from flowc.compiler.checker.symbols import REFUSED, UNKNOWN, Constant, Lazy, Refused, Symbol, Typed
from flowc.compiler.checker.values import expressions, names
from flowc.compiler.ir.expressions import Const, Lambda, dict_of
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import ANY, BOOL, FLOAT, INT, STR, Bounded, DictType, ListType, union
from flowc.dsl import syntax

if TYPE_CHECKING:
    from flowc.compiler.checker.declaring.python import PythonImporter

_COUNT: Final = Rule(at_least(1), constant=True)
_FLAG: Final = Rule(BOOL, constant=True)
_COMMON: Final = {
    "kind": Rule(one_of("short_term", "long_term", "entity"), constant=True),
    "scope": Rule(STR, constant=True),
    "limit": _COUNT,
}
_STORED: Final = {"max_items": _COUNT, "max_age": Rule(Bounded(base=FLOAT, min=1), constant=True)}
_FACTS: Final = Rule(DictType(item=ListType(item=STR)), constant=True)
_BY_KIND: Final[Mapping[str, Table]] = {
    "short_term": {"passes": _COUNT, "last_attempt": _FLAG},
    "long_term": {**_STORED, **indexes.STORAGE},
    "entity": _STORED | {"facts": _FACTS, "writable": _FLAG},
}
_PROPERTIES: Final = _COMMON | {k: v for table in _BY_KIND.values() for k, v in table.items()}
_DEFAULTS: Final[Mapping[str, dict[str, Json]]] = {
    "short_term": {"limit": 50},
    "long_term": {"limit": 5, "max_items": 1000},
    "entity": {"limit": 20, "max_items": 1000, "writable": True},
}
"""They are written into the IR, so that a run keeps the ones it began with."""
_HOW_TO_LIST: Final = "write `memory = [notes]`, or `memory = [notes(user)]` to give it a scope"


class Memory(Constant):
    """Its value is a dict of its name and its properties."""


def declare(
    cx: Context, node: syntax.Entity, python: PythonImporter
) -> tuple[Symbol, Callable[[], object]]:
    """Its symbol, and what checks the rest of it once every name is known."""

    def refuse_cycle() -> Typed:
        message = f"the memory `{node.name.text}` is defined by itself"
        cx.error(Code.CIRCULAR, node.name.span, message)
        return UNKNOWN

    memory = Memory(Lazy(lambda: _described(cx, node), refuse_cycle))
    return memory, memory.value.get


def _described(cx: Context, node: syntax.Entity) -> Typed:
    name, errors = node.name.text, len(cx.report.errors)
    written = options.known(cx, node.properties, _PROPERTIES, "a memory", "property")
    read = options.values(cx, written, _PROPERTIES)
    if "kind" not in written and options.are_known(node.properties, _PROPERTIES):
        help = 'write `kind = "short_term"`, `"long_term"` or `"entity"`'
        cx.error(Code.MISSING_OPTION, node.name.span, f"the memory `{name}` needs a `kind`", help)
    if options.constant_in(read, "kind") == "long_term":
        indexes.check_storage(cx, read)
    given = {key: options.constant_in(read, key) for key in sorted(read)}
    if len(cx.report.errors) > errors or (kind := str(given.get("kind"))) not in _BY_KIND:
        return UNKNOWN
    for key in (setting.name for setting in node.properties):
        if key.text not in _COMMON and key.text not in _BY_KIND[kind]:
            kinds = " or ".join(f'"{it}"' for it, table in _BY_KIND.items() if key.text in table)
            message = f'a "{kind}" memory has no `{key.text}`'
            cx.error(Code.MISPLACED_OPTION, key.span, message, f"it is for the kind {kinds}")
    if given.get("scope") == "":
        cx.error(Code.WRONG_TYPE, read["scope"].span, "`scope` cannot be empty")
    described = {"name": name, "kind": kind} | _DEFAULTS[kind] | given
    return Typed(Const(value=described), DictType(item=ANY))


def listed(cx: Context, node: syntax.Expr) -> tree.Term:
    """The constant list of the memories, or if any is given a scope, a lambda of `{list, scopes}`.

    Lowering leaves a lambda where it stands, so the rewrite can always take the two apart.
    """
    if not isinstance(node, syntax.ListDisplay):
        cx.error(Code.WRONG_TYPE, node.span, "`memory` must be a list of names", _HOW_TO_LIST)
        return REFUSED
    memories: dict[str, Json] = {}
    scopes: dict[str, tree.Term] = {}
    scope: syntax.Expr | None
    for item in node.items:
        match item:
            case syntax.Name():
                memory, scope = _named(cx, item), None
            case syntax.Call(syntax.Name() as name, (argument,), ()):
                memory, scope = _named(cx, name), argument
            case _:
                message = "a memory is given by its name, with at most one scope"
                cx.error(Code.WRONG_TYPE, item.span, message, _HOW_TO_LIST)
                continue
        if memory is None:
            continue
        if memory["name"] in memories:
            cx.error(Code.DUPLICATE, item.span, f"two memories are named `{memory['name']}`")
        memories[memory["name"]] = memory
        if scope:
            with cx.pure("a memory's scope"):
                term = expressions.expect_folded(cx, scope, union(STR, INT), "a memory's scope")
            scopes[memory["name"]] = term
    declared = Const(value=list(memories.values()))
    if not scopes:
        return declared
    return tree.combine(
        lambda given: Lambda(parameter="_", body=dict_of(list=declared, scopes=given)),
        tree.dict_term(scopes),
    )


def _named(cx: Context, name: syntax.Name) -> Json:
    match symbol := cx.symbols.get(name.text):
        case Memory():
            term = symbol.value.get().term
            return term.value if isinstance(term, Const) else None
        case None:
            names.unknown(cx, name, (n for n, s in cx.symbols.items() if isinstance(s, Memory)))
        case _ if not isinstance(symbol, Refused):
            help = 'declare one: `memory notes { kind = "short_term" }`'
            cx.error(Code.WRONG_TYPE, name.span, f"`{name.text}` is not a memory", help)
    return None
