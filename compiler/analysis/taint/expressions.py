"""The shape of an expression's value, and whether its failure may quote untrusted text."""

from collections.abc import Callable, Sequence
from typing import Final

from flowc.compiler.analysis.taint.shapes import (
    CLEAN,
    Key,
    Shape,
    Trail,
    Variables,
    blend,
    join,
    list_of,
    whole,
)
from flowc.compiler.analysis.taint.types import Sieve
from flowc.compiler.ir import expressions as ir

_MEASURES: Final = frozenset(
    {"len", "bool", "not", "any", "all", "tokens", ".count", ".find", ".rfind"}
    | {".startswith", ".endswith", ".isalnum", ".isalpha", ".isascii", ".isdecimal", ".isdigit"}
    | {".isidentifier", ".islower", ".isnumeric", ".isprintable", ".isspace", ".istitle"}
    | {".isupper"}
)
"""They give a number or a bool, and their errors name only types."""
_NUMBERS: Final = frozenset(
    {"int", "float", "abs", "round", "floor", "ceil", "sqrt", "log", "range", "matches"}
    | {"neg", "pos", "~", "/", "//", "**", "<<", ">>", ".index", ".rindex"}
)
"""They give numbers or a bool, but may fail with a quotation."""
_QUIET: Final = (
    _MEASURES
    | {"str", "list", "public_error", "+", "slice", ".get", ".join"}
    | {".lower", ".upper", ".strip", ".split", ".splitlines", ".replace"}
)
"""Any other function is taken to quote its arguments when it fails."""


class Evaluation:
    """Of the expressions of one state."""

    def __init__(self, sieve: Sieve, read_cell: Callable[[str], Shape]) -> None:
        self._sieve, self._read_cell = sieve, read_cell
        self.quoted: Trail | None = None
        """What an error in any of them may quote."""

    def of(self, expr: ir.Expr | None, variables: Variables) -> Shape:
        match expr:
            case None | ir.Const():
                return CLEAN
            case ir.Var(name=name):
                return self._read_cell(name) if name[0] == "@" else variables.get(name, CLEAN)
            case ir.ListOf():
                return Shape(parts=dict(enumerate(self._all(expr.items, variables))))
            case ir.DictOf():
                return self._dict(expr, variables)
            case ir.Apply():
                return self._applied(expr, variables)
            case ir.Compare():
                self._all([expr.first, *(operand for _, operand in expr.rest)], variables)
                return CLEAN
            case ir.Logic():
                return join(*self._all(expr.operands, variables))
            case ir.Conditional():
                return join(*self._all([expr.test, expr.then, expr.otherwise], variables)[1:])
            case ir.Template():
                slots = [part for part in expr.parts if not isinstance(part, str)]
                return blend(self._all(slots, variables))
            case ir.Comprehension():
                return self._comprehended(expr, variables)
            case ir.Lambda():
                return self.of(expr.body, variables)
            case ir.Check():
                return self._sieve.sifted(self._quoting(self.of(expr.value, variables)), expr.type)
            case ir.Fits():
                self.of(expr.value, variables)
                return CLEAN
            case ir.Extract():
                text = blend([self.of(expr.text, variables)])
                return Shape(parts={"value": self._sieve.sifted(text, expr.type), "problem": text})

    def unpacked(self, target: ir.Target, shape: Shape) -> dict[str, Shape]:
        if isinstance(target, str):
            return {target: shape}
        return {
            name: part
            for at, inner in enumerate(target.targets)
            for name, part in self.unpacked(inner, join(whole(shape.text), shape.part(at))).items()
        }

    def _all(self, exprs: Sequence[ir.Expr], variables: Variables) -> list[Shape]:
        return [self.of(expr, variables) for expr in exprs]

    def _quoting(self, shape: Shape) -> Shape:
        self.quoted = self.quoted or shape.trail
        return shape

    def _dict(self, expr: ir.DictOf, variables: Variables) -> Shape:
        parts: dict[Key, Shape] = {}
        computed = CLEAN
        for key, value in expr.entries:
            if (known := _key(key)) is not None:
                parts[known] = self.of(value, variables)
            else:
                computed = join(computed, self._entry(key, value, variables))
        return join(Shape(parts=parts), computed)

    def _entry(self, key: ir.Expr, value: ir.Expr, variables: Variables) -> Shape:
        return Shape(self._quoting(self.of(key, variables)).trail, rest=self.of(value, variables))

    def _comprehended(self, expr: ir.Comprehension, variables: Variables) -> Shape:
        for clause in expr.clauses:
            item = self.of(clause.items, variables).each()
            variables = {**variables, **self.unpacked(clause.target, item)}
            self._all(clause.conditions, variables)
        if expr.key:
            return self._entry(expr.key, expr.element, variables)
        return list_of(self.of(expr.element, variables))

    def _applied(self, expr: ir.Apply, variables: Variables) -> Shape:
        name, given = expr.function, self._all(expr.arguments, variables)
        named = []
        for keyword in expr.keywords.values():
            inner = variables
            if isinstance(keyword, ir.Lambda):
                item = join(*given, *(shape.each() for shape in given))
                inner = {**variables, keyword.parameter: item}
            shape = self.of(keyword, inner)
            named.append(CLEAN if isinstance(keyword, ir.Lambda) else shape)
        anything = blend([*given, *named])
        if not anything.trail:
            return CLEAN
        if name in ("field", "item"):
            # A missing key is quoted, and so are the keys that there are.
            self._quoting(join(whole(given[0].text), *given[1:]))
        elif name not in _QUIET:
            self._quoting(anything)
        if name in _MEASURES or name in _NUMBERS:
            return CLEAN
        return anything if blend(named).trail else _rearranged(expr, given) or anything


def _rearranged(expr: ir.Apply, given: list[Shape]) -> Shape | None:
    """For the functions that keep the parts of a value apart."""
    match expr.function, given:
        case (("field" | "item" | ".get"), [value, _, *default]):
            key = _key(expr.arguments[1])
            found = value.any_part() if key is None else value.part(key)
            is_letter = expr.function == "item" and not isinstance(key, str)
            return join(found, whole(value.text) if is_letter else CLEAN, *default)
        case "+", [left, right]:
            return Shape(left.text or right.text, rest=join(left.each(), right.each()))
        case "slice", [value, *_]:
            return Shape(value.text, rest=value.each())
        case "|", [left, right]:
            written = expr.arguments[1]
            keys = [_key(key) for key, _ in written.entries] if written.kind == "dict" else []
            both = join(left, right)
            replaced = {key: right.part(key) for key in keys if key is not None}
            return Shape(both.text, both.parts | replaced, both.other)
        case (("list" | "sorted" | "reversed" | ".keys"), [value]):
            return list_of(value.each())
        case (("min" | "max"), [value]):
            return value.each()
        case (("min" | "max"), _):
            return join(*given)
        case "enumerate", [value, *_]:
            return list_of(Shape(parts={1: value.each()}))
        case "zip", _:
            return list_of(Shape(parts={at: value.each() for at, value in enumerate(given)}))
        case ".values", [value]:
            return list_of(value.any_part())
        case ".items", [value]:
            return list_of(Shape(parts={0: whole(value.text), 1: value.any_part()}))
        case ((".copy" | "public_error"), [value]):
            return value
    return None


def _key(expr: ir.Expr) -> Key | None:
    match expr:
        case ir.Const(value=str(name)):
            return name
        case ir.Const(value=int(position)) if position >= 0:
            return position
    return None
