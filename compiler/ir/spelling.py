"""Types and expressions on one line, in the language's own syntax.

What only the compiler writes looks like a call: `check(value, T, "subject")`, `extract(text, T)`.
A field that may be absent, and has no default, is `name?: T`.
"""

from enum import IntEnum, auto
from typing import assert_never

from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir import types
from flowc.compiler.ir.expressions import Expr, Target
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import Type


class _Level(IntEnum):
    """How tightly an expression holds together."""

    LAMBDA = auto()
    CONDITIONAL = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    BIT_OR = auto()
    BIT_XOR = auto()
    BIT_AND = auto()
    SHIFT = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    NUMBER = auto()
    ATOM = auto()


_INFIX = {
    "|": _Level.BIT_OR,
    "^": _Level.BIT_XOR,
    "&": _Level.BIT_AND,
    **dict.fromkeys(("<<", ">>"), _Level.SHIFT),
    **dict.fromkeys(("+", "-"), _Level.SUM),
    **dict.fromkeys(("*", "/", "//", "%"), _Level.PRODUCT),
}
_SIGNS = {"neg": "-", "pos": "+", "~": "~"}
_BRACKETS = {"list": ("[", "]"), "dict": ("{", "}"), "generator": ("(", ")")}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t", "{": "{{", "}": "}}"}


def spell(expr: Expr) -> str:
    return _Speller('"').at(_Level.LAMBDA, expr)


def spell_value(value: Json) -> str:
    return _Speller('"').value(value)


def spell_target(target: Target) -> str:
    if isinstance(target, str):
        return target
    parts = [t if isinstance(t, str) else f"({spell_target(t)})" for t in target.targets]
    return f"{parts[0]}," if len(parts) == 1 else ", ".join(parts)


def spell_type(type: Type, *, docs: bool = False) -> str:
    """With `docs`, a record's and its fields' descriptions are spelled too."""
    match type:
        case types.Primitive() | types.Named():
            return type.name
        case types.Exactly():
            return spell_value(type.value)
        case types.ListType():
            return f"list[{spell_type(type.item, docs=docs)}]"
        case types.DictType():
            return f"dict[str, {spell_type(type.item, docs=docs)}]"
        case types.UnionType():
            return " | ".join(_enclosed(member, docs) for member in type.members)
        case types.Bounded():
            return _with(_enclosed(type.base, docs), _bounds(type))
        case types.Record():
            parts = [spell_value(type.doc)] if docs and type.doc else []
            parts += (spell_field(name, field, docs=docs) for name, field in type.fields.items())
            return "{" + "; ".join(parts) + "}"
        case _:
            assert_never(type)


def spell_field(name: str, field: types.Field, *, docs: bool = False) -> str:
    base = field.type.base if isinstance(field.type, types.Bounded) else field.type
    options = _bounds(field.type) if isinstance(field.type, types.Bounded) else {}
    text = name if name.isidentifier() else spell_value(name)
    text += ": " if field.required or field.default else "?: "
    text += _enclosed(base, docs)
    if field.default:
        text += f" = {spell_value(field.default.value)}"
    notes = {"doc": field.doc, "untrusted": field.untrusted or None} if docs else {}
    return _with(text, options | notes)


def _enclosed(type: Type, docs: bool) -> str:
    text = spell_type(type, docs=docs)
    return f"({text})" if isinstance(type, types.Bounded) else text


def _bounds(type: types.Bounded) -> dict[str, Json]:
    return {"min": type.min, "max": type.max, "pattern": type.pattern, "format": type.format}


def _with(text: str, options: dict[str, Json]) -> str:
    given = [f"{name}={spell_value(value)}" for name, value in options.items() if value is not None]
    return f"{text} with {', '.join(given)}" if given else text


class _Speller:
    def __init__(self, quote: str) -> None:
        self.quote = quote

    def at(self, level: int, expr: Expr) -> str:
        """The expression, in parentheses if it holds together less tightly than `level`."""
        text, own = self._spell(expr)
        return text if own >= level else f"({text})"

    def value(self, value: Json) -> str:
        if isinstance(value, str):
            return self.quote + self._escape(value) + self.quote
        if isinstance(value, list):
            return f"[{', '.join(map(self.value, value))}]"
        if isinstance(value, dict):
            entries = (f"{self.value(key)}: {self.value(item)}" for key, item in value.items())
            return "{" + ", ".join(entries) + "}"
        return repr(value)

    def _free(self, expr: Expr) -> str:
        return self.at(_Level.LAMBDA, expr)

    def _spell(self, expr: Expr) -> tuple[str, _Level]:
        match expr:
            case ir.Const():
                text = self.value(expr.value)
                if type(expr.value) in (int, float):
                    return text, _Level.SIGN if text.startswith("-") else _Level.NUMBER
                return text, _Level.ATOM
            case ir.Var():
                return expr.name, _Level.ATOM
            case ir.ListOf():
                return f"[{', '.join(map(self._free, expr.items))}]", _Level.ATOM
            case ir.DictOf():
                entries = (f"{self._free(key)}: {self._free(item)}" for key, item in expr.entries)
                return "{" + ", ".join(entries) + "}", _Level.ATOM
            case ir.Apply():
                return self._apply(expr)
            case ir.Compare():
                rest = (f" {symbol} {self.at(_Level.BIT_OR, e)}" for symbol, e in expr.rest)
                return self.at(_Level.BIT_OR, expr.first) + "".join(rest), _Level.COMPARISON
            case ir.Logic():
                level = _Level.AND if expr.operator == "and" else _Level.OR
                return f" {expr.operator} ".join(self.at(level, e) for e in expr.operands), level
            case ir.Conditional():
                then, test = self.at(_Level.OR, expr.then), self.at(_Level.OR, expr.test)
                otherwise = self.at(_Level.CONDITIONAL, expr.otherwise)
                return f"{then} if {test} else {otherwise}", _Level.CONDITIONAL
            case ir.Template():
                return self.quote + "".join(map(self._part, expr.parts)) + self.quote, _Level.ATOM
            case ir.Comprehension():
                opening, closing = _BRACKETS[expr.form]
                return opening + self._comprehension(expr) + closing, _Level.ATOM
            case ir.Lambda():
                return f"lambda {expr.parameter}: {self._free(expr.body)}", _Level.LAMBDA
            case ir.Check():
                wanted, subject = _enclosed(expr.type, docs=False), self.value(expr.subject)
                return f"check({self._free(expr.value)}, {wanted}, {subject})", _Level.ATOM
            case ir.Fits():
                return f"isinstance({self._free(expr.value)}, {spell_type(expr.type)})", _Level.ATOM
            case ir.Extract():
                return f"extract({self._free(expr.text)}, {spell_type(expr.type)})", _Level.ATOM
            case _:
                assert_never(expr)

    def _apply(self, expr: ir.Apply) -> tuple[str, _Level]:
        name = expr.function
        match name, expr.arguments:
            case "**", [base, exponent]:
                text = f"{self.at(_Level.NUMBER, base)} ** {self.at(_Level.SIGN, exponent)}"
                return text, _Level.POWER
            case _, [left, right] if name in _INFIX:
                level = _INFIX[name]
                return f"{self.at(level, left)} {name} {self.at(level + 1, right)}", level
            case _, [operand] if name in _SIGNS:
                return _SIGNS[name] + self.at(_Level.SIGN, operand), _Level.SIGN
            case "not", [operand]:
                return f"not {self.at(_Level.NOT, operand)}", _Level.NOT
            case "field", [value, ir.Const(value=str(field))] if field.isidentifier():
                text = f"{self.at(_Level.ATOM, value)}.{field}"
            case "item", [value, key]:
                text = f"{self.at(_Level.NUMBER, value)}[{self._free(key)}]"
            case "slice", [value, *bounds]:
                parts = ("" if e == ir.Const(value=None) else self._free(e) for e in bounds)
                text = f"{self.at(_Level.NUMBER, value)}[{':'.join(parts).removesuffix(':')}]"
            case "format", [_, _]:
                text = self.quote + self._part(expr) + self.quote
            case _, [receiver, *rest] if name.startswith("."):
                text = self.at(_Level.ATOM, receiver) + name + self._arguments(rest, expr.keywords)
            case _:
                text = name + self._arguments([*expr.arguments], expr.keywords)
        return text, _Level.ATOM

    def _arguments(self, positional: list[Expr], keywords: dict[str, Expr]) -> str:
        match positional:
            case [ir.Comprehension(form="generator") as only] if not keywords:
                return self._free(only)
        named = (f"{name}={self._free(value)}" for name, value in keywords.items())
        return f"({', '.join([*map(self._free, positional), *named])})"

    def _comprehension(self, expr: ir.Comprehension) -> str:
        text = f"{self._free(expr.key)}: " if expr.key else ""
        text += self._free(expr.element)
        for clause in expr.clauses:
            text += f" for {spell_target(clause.target)} in {self.at(_Level.OR, clause.items)}"
            text += "".join(f" if {self.at(_Level.OR, test)}" for test in clause.conditions)
        return text

    def _part(self, part: str | Expr) -> str:
        if isinstance(part, str):
            return self._escape(part)
        inner, spec = _Speller("'"), ""
        match part:
            case ir.Apply(function="format", arguments=[value, ir.Const(value=str(fixed))]):
                part, spec = value, f":{self._escape(fixed)}"
            case ir.Apply(function="format", arguments=[value, computed]):
                part, spec = value, f":{inner._part(computed)}"
        text = inner.at(_Level.CONDITIONAL, part)
        # Bare, these would read as a doubled brace or as pasted JSON.
        if text.startswith("{") or (spec and text.startswith("'")):
            text = f"({text})"
        return "{" + text + spec + "}"

    def _escape(self, text: str) -> str:
        return "".join(map(self._escape_character, text))

    def _escape_character(self, character: str) -> str:
        if character in _ESCAPES:
            return _ESCAPES[character]
        if character == self.quote:
            return "\\" + character
        return character if character.isprintable() else ascii(character)[1:-1]
