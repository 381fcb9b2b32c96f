"""What an expression can come to, from what its variables can. Anything else is unknown."""

from collections.abc import Callable
from typing import Final, TypeAlias

from flowc.compiler.analysis.bounds.amounts import ONE, Amount, least
from flowc.compiler.analysis.bounds.shapes import (
    UNKNOWN,
    Keyed,
    Known,
    Number,
    Shapes,
    Sized,
    Typed,
    Value,
    either,
    known,
)
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.semantics.evaluate import build
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.types import STR
from flowc.compiler.ir.walk import target_names

Lookup: TypeAlias = Callable[[str], Value]

_SAME_ITEMS: Final = ("list", "sorted", "reversed")
_SAME_LENGTH: Final = ("enumerate", ".keys", ".values", ".items")


class Estimates(Shapes):
    def of(self, expr: ir.Expr, lookup: Lookup) -> Value:
        def each(*parts: ir.Expr) -> list[Value]:
            return [self.of(part, lookup) for part in parts]

        match expr:
            case ir.Const():
                return (Known(expr.value),)
            case ir.Var():
                return lookup(expr.name)
            case ir.Template():
                return (Typed(STR),)
            case ir.ListOf():
                return (Sized(Amount.of(len(expr.items)), either(each(*expr.items))),)
            case ir.DictOf() if (entries := entries_of(expr)) is not None:
                return (Keyed({key: self.of(part, lookup) for key, part in entries.items()}),)
            case ir.Logic():
                return either(each(*expr.operands))
            case ir.Conditional():
                if test := known(self.of(expr.test, lookup)):
                    return self.of(expr.then if test.value else expr.otherwise, lookup)
                return either(each(expr.then, expr.otherwise))
            case ir.Compare(rest=[(operator, right)]):
                if sides := _constants(each(expr.first, right)):
                    return self._folded(ir.Compare(first=sides[0], rest=((operator, sides[1]),)))
            case ir.Comprehension():
                return self._comprehension(expr, lookup)
            case ir.Check():
                return self.checked(self.of(expr.value, lookup), expr.type)
            case ir.Extract():
                return (Keyed({"value": (Typed(expr.type),)}, is_closed=False),)
            case ir.Apply() if not expr.keywords or expr.function == "sorted":
                arguments = each(*expr.arguments)
                if not expr.keywords and (given := _constants(arguments)):
                    return self._folded(expr.but(arguments=given))
                return self._applied(expr.function, arguments)
        return UNKNOWN

    def part_of(self, expr: ir.Expr, name: str, lookup: Lookup) -> Value:
        """One entry of a dict, without working out the others."""
        match expr:
            case ir.DictOf() if (entries := entries_of(expr)) is not None:
                return self.of(entries[name], lookup) if name in entries else ()
            case ir.Apply(function="|", arguments=[left, ir.DictOf() as right]):
                if (entries := entries_of(right)) is not None:
                    return self.part_of(right if name in entries else left, name, lookup)
        return self.field(self.of(expr, lookup), name)

    def _folded(self, expr: ir.Expr) -> Value:
        try:
            return (Known(build(expr, self.types)(Scope())),)
        except Exception:  # As in a run, where any error of an expression fails its step.
            return UNKNOWN

    def _comprehension(self, expr: ir.Comprehension, lookup: Lookup) -> Value:
        bound: dict[str, Value] = {}

        def inner(name: str) -> Value:
            return bound[name] if name in bound else lookup(name)

        most = ONE
        for clause in expr.clauses:
            source = self.of(clause.items, inner)
            most *= self.most(source)
            item = self.items(source) if isinstance(clause.target, str) else UNKNOWN
            bound |= dict.fromkeys(target_names(clause.target), item)
        return (Sized(most, UNKNOWN if expr.key else self.of(expr.element, inner)),)

    def _applied(self, function: str, arguments: list[Value]) -> Value:
        most, is_natural = self.most, self.is_natural
        match function, arguments:
            case "field" | "item" | ".get", [whole, [Known(str() as name)], *default]:
                missing = [(Known(None),)] if function == ".get" else [()]
                return self.field(whole, name, (default or missing)[0])
            case "item", [whole, index] if self.is_number(index):
                return self.items(whole)
            case "slice", [whole, _, stop, [Known(None)]] if self.is_number(stop) and is_natural(
                stop
            ):
                return (Sized(least(most(whole), most(stop)), self.items(whole)),)
            case _, [whole, *_] if function in (*_SAME_ITEMS, "slice"):
                return (Sized(most(whole), self.items(whole)),)
            case _, [whole, *_] if function in _SAME_LENGTH:
                return (Sized(most(whole), UNKNOWN),)
            case "zip", [_, *_]:
                return (Sized(least(*map(most, arguments)), UNKNOWN),)
            case "len", [whole]:
                return (Number(most(whole), True),)
            case "range", [stop]:
                return (Sized(most(stop), (Number(most(stop), True),)),)
            case "range", [start, stop, *step] if all(map(is_natural, [start, *step])):
                return (Sized(most(stop), (Number(most(stop), True),)),)
            case "sum", [lists, [Known([]) | Sized(Amount(constant=0))]]:
                inner = self.items(lists)
                return (Sized(most(lists) * most(inner), self.items(inner)),)
            case "+", [a, b] if not any(map(self.is_number, arguments)):
                if is_natural(a) or is_natural(b):
                    return (Sized(most(a) + most(b), either(map(self.items, arguments))),)
            case _ if any(map(self.is_number, arguments)):
                return self._arithmetic(function, arguments)
        return UNKNOWN

    def _arithmetic(self, function: str, arguments: list[Value]) -> Value:
        most, naturals = self.most, [self.is_natural(it) for it in arguments]
        match function, arguments:
            case "+", [a, b]:
                return (Number(most(a) + most(b), all(naturals)),)
            case "-", [a, b] if naturals[1] and self.is_number(b):
                top, taken = most(a).constant, known(b)
                exact = top is not None and taken and Amount.of(top - int(taken.value))
                return (Number(exact if isinstance(exact, Amount) else most(a), False),)
            case "*", [a, b] if any(naturals) and all(map(self.is_number, arguments)):
                return (Number(most(a) * most(b), all(naturals)),)
            case "//" | "/", [a, [Known(int() as divisor)]] if divisor >= 1:
                return (Number(most(a), naturals[0]),)
            case "min", [_, _, *_]:
                return (Number(least(*map(most, arguments)), all(naturals)),)
            case "max", [_, _, *_]:
                return either(arguments)
        return UNKNOWN


def entries_of(expr: ir.DictOf) -> dict[str, ir.Expr] | None:
    """None if a key is computed."""
    entries = {key.value: part for key, part in expr.entries if isinstance(key, ir.Const)}
    return entries if len(entries) == len(expr.entries) else None


def _constants(values: list[Value]) -> tuple[ir.Const, ...]:
    """Empty unless all are known."""
    found = tuple(ir.Const(value=it.value) for value in values if (it := known(value)))
    return found if len(found) == len(values) else ()
