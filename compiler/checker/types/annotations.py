"""Reads an expression as a type."""

from flowc.compiler.checker import habits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import did_you_mean
from flowc.compiler.checker.symbols import Refused, TypeName
from flowc.compiler.checker.values.library import ANY_DICT, ANY_LIST
from flowc.compiler.checker.values.names import describe
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    MEDIA,
    MEDIA_TYPES,
    NONE,
    STR,
    DictType,
    Exactly,
    ListType,
    Type,
    union,
)
from flowc.dsl import syntax

BUILT_IN: dict[str, Type] = {
    "str": STR,
    "int": INT,
    "float": FLOAT,
    "bool": BOOL,
    "Any": ANY,
    "list": ANY_LIST,
    "dict": ANY_DICT,
    "Media": MEDIA,
}


def media_type(cx: Context) -> Type:
    cx.types.definitions.setdefault(MEDIA.name, MEDIA_TYPES[MEDIA.name])
    return MEDIA


def names_a_type(cx: Context, node: syntax.Expr) -> bool:
    if not isinstance(node, syntax.Name):
        return False
    symbol = cx.symbols.get(node.text)
    return isinstance(symbol, TypeName) if symbol else node.text in BUILT_IN


def type_of(cx: Context, node: syntax.Expr) -> Type:
    """What is not a type is reported, and read as `Any`."""
    match node:
        case syntax.Literal(value=value):
            return NONE if value is None else Exactly(value=value)
        case syntax.Name():
            return _named(cx, node)
        case syntax.Binary(operator="|"):
            return union(*(type_of(cx, member) for member in _alternatives(node)))
        case syntax.Index(value=syntax.Name() as name):
            return _generic(cx, name, node.index)
    help = "a type is a name, `list[T]`, `dict[str, T]`, `A | B` or a string"
    cx.error(Code.UNKNOWN_TYPE, node.span, "this is not a type", help)
    return ANY


def _alternatives(node: syntax.Expr) -> list[syntax.Expr]:
    later = []
    while isinstance(node, syntax.Binary) and node.operator == "|":
        later.append(node.right)
        node = node.left
    return [node, *reversed(later)]


def _named(cx: Context, name: syntax.Name) -> Type:
    text = name.text
    match symbol := cx.symbols.get(text):
        case TypeName():
            return symbol.type
        case Refused():
            pass
        case None if text in BUILT_IN:
            return media_type(cx) if BUILT_IN[text] is MEDIA else BUILT_IN[text]
        case None:
            declared = [key for key, other in cx.symbols.items() if isinstance(other, TypeName)]
            if cx.recorder:
                cx.recorder.offer(name, "type", [*declared, *BUILT_IN, "None"])
            help = habits.TYPES.get(text) or did_you_mean(text, [*declared, *BUILT_IN])
            cx.error(Code.UNKNOWN_TYPE, name.span, f"unknown type `{text}`", help)
        case _:
            cx.error(
                Code.UNKNOWN_TYPE,
                name.span,
                f"`{text}` is {describe(symbol)}, not a type",
                habits.TYPES.get(text),
            )
    return ANY


def _generic(cx: Context, name: syntax.Name, index: syntax.Expr) -> Type:
    arguments = index.items if isinstance(index, syntax.ListDisplay) else (index,)
    match name.text, arguments:
        case "list", (item,):
            return ListType(item=type_of(cx, item))
        case "dict", (syntax.Name(text="str"), item):
            return DictType(item=type_of(cx, item))
        case "list", _:
            cx.error(Code.UNKNOWN_TYPE, index.span, "`list` takes one type", "write `list[A | B]`")
        case "dict", _:
            message = "the keys of a dict are strings"
            cx.error(Code.UNKNOWN_TYPE, index.span, message, "write `dict[str, T]`")
        case text, _ if names_a_type(cx, name):
            cx.error(
                Code.UNKNOWN_TYPE,
                index.span,
                f"`{text}` takes no parameters",
                habits.TYPES.get(text),
            )
        case _:
            _named(cx, name)
    return ANY
