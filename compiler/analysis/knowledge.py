"""What can be known of a value without running anything: enough to tell which way a test goes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Final, NamedTuple, TypeAlias

from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.evaluate import evaluate
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.types import BOOL

_MOST_CASES: Final = 8


class Exact(NamedTuple):
    text: str
    """JSON, in which `1` and `true` differ."""
    truth: bool

    @property
    def value(self) -> Json:
        return json.loads(self.text)


class Parts(NamedTuple):
    """A dict with just these keys, or a list that starts with these items. It is never empty."""

    parts: tuple[tuple[str | int, Value], ...]


Case: TypeAlias = Exact | Parts | bool
"""`True` stands for any true value, and `False` for any false one."""
Value: TypeAlias = frozenset[Case]
"""All that it may be."""
Known: TypeAlias = Mapping[str, Value]
"""By variable. One that is left out may be anything."""

NOTHING: Final[Value] = frozenset()
ANYTHING: Final[Value] = frozenset([True, False])
TRUE: Final[Value] = frozenset([True])
FALSE: Final[Value] = frozenset([False])


def exactly(value: Json) -> Value:
    return frozenset([Exact(json.dumps(value), bool(value))])


def made_of(parts: Mapping[str, Value] | Mapping[int, Value]) -> Value:
    return frozenset([Parts(tuple(parts.items()))])


def either(values: Iterable[Value]) -> Value:
    """Past a few cases only their truth is kept, which is what ends the analysis of a loop."""
    cases = NOTHING.union(*values)
    cases = frozenset(it for it in cases if isinstance(it, bool) or _truth(it) not in cases)
    return cases if len(cases) <= _MOST_CASES else _truths(cases)


def merged(one: Known, other: Known) -> Known:
    both = ((name, value, other[name]) for name, value in one.items() if name in other)
    joined = ((name, a if a == b else either([a, b])) for name, a, b in both)
    return {name: value for name, value in joined if value != ANYTHING}


def updated(known: Known, changes: Known) -> Known:
    after = {**known, **changes}
    for name, value in changes.items():
        if value == ANYTHING:
            del after[name]
    return after


def assigned(known: Known, name: str, value: Value) -> Known:
    """Nothing is ever known of a cell, since any frame may assign it."""
    if name.startswith("@") or (value == ANYTHING and name not in known):
        return known
    return updated(known, {name: value})


def only(known: Known, names: list[str]) -> Known:
    return {name: known[name] for name in names if name in known}


def without(known: Known, names: set[str]) -> Known:
    if names.isdisjoint(known):
        return known
    return {name: value for name, value in known.items() if name not in names}


def value_of(expr: ir.Expr, known: Known) -> Value:
    match expr:
        case ir.Const():
            return exactly(expr.value)
        case ir.Var():
            return known.get(expr.name, ANYTHING)
        case ir.DictOf() if parts := entries_of(expr, known):
            return made_of({key: _flat(value) for key, value in parts.items()})
        case ir.Apply(function="not" | "bool", arguments=(operand,)):
            truths = _truths(value_of(operand, known))
            return either(exactly(it != (expr.function == "not")) for it in truths)
        case ir.Apply(function="all" | "any", arguments=(ir.ListOf(items=(_, _, *_) as items),)):
            logic = ir.Logic(operator="and" if expr.function == "all" else "or", operands=items)
            return either(map(exactly, _truths(value_of(logic, known))))
        case ir.Apply(function="field" | "item", arguments=(whole, ir.Const(value=key))):
            return either(_part(case, key) for case in value_of(whole, known))
        case ir.Compare(rest=((operator, second),)):
            left, right = value_of(expr.first, known), value_of(second, known)
            truths = NOTHING.union(*(_compared(a, operator, b) for a in left for b in right))
            return either(map(exactly, truths))
        case ir.Logic():
            return _value_of_logic(expr, known)
        case ir.Conditional():
            arms = {True: expr.then, False: expr.otherwise}
            return either(value_of(arms[_truth(it)], known) for it in value_of(expr.test, known))
        case ir.Check():  # It may fill in a record's defaults, so only a scalar is left as it was.
            value = value_of(expr.value, known)
            return value if all(map(_survives_check, value)) else _checked(expr, value)
    return ANYTHING


def entries_of(expr: ir.Expr, known: Known) -> dict[str, Value] | None:
    """`None` unless it is a dict whose keys are known."""
    if isinstance(expr, ir.DictOf):
        keys = [key.value for key, _ in expr.entries if isinstance(key, ir.Const)]
        if len(keys) < len(expr.entries) or not all(isinstance(key, str) for key in keys):
            return None
        return {key: value_of(it, known) for key, (_, it) in zip(keys, expr.entries, strict=True)}
    match [*value_of(expr, known)]:
        case [Exact(value=dict(entries))]:
            return {key: exactly(value) for key, value in entries.items()}
        case [Parts(parts)]:
            return {str(key): value for key, value in parts}
    return None


def supposing(test: ir.Expr, truth: bool, known: Known) -> Known | None:
    """What is known once the test has come out so, or `None` if it cannot."""
    if truth not in _truths(value_of(test, known)):
        return None
    match test:
        case ir.Var(name=name) | ir.Compare(first=ir.Var(name=name), rest=((_, ir.Const()),)):
            if name.startswith("@"):  # Another frame may change a cell at any time.
                return known
            cases = known.get(name, ANYTHING)
            left = (it for it in cases if truth in _truths(value_of(test, {name: frozenset([it])})))
            return updated(known, {name: frozenset(left)})
        case ir.Apply(function="not", arguments=(operand,)):
            return supposing(operand, not truth, known)
        case ir.Logic() if truth == (test.operator == "and"):
            for operand in test.operands:
                if (narrower := supposing(operand, truth, known)) is None:
                    return None
                known = narrower
    return known


def _truth(case: Case) -> bool:
    return case.truth if isinstance(case, Exact) else bool(case)


def _truths(value: Value) -> Value:
    return frozenset(map(_truth, value))


def _flat(value: Value) -> Value:
    return either(frozenset([True if isinstance(it, Parts) else it]) for it in value)


def _part(case: Case, key: Json) -> Value:
    if isinstance(case, Parts):
        return next((value for name, value in case.parts if name == key), ANYTHING)
    if isinstance(case, Exact) and isinstance(key, str) and isinstance(whole := case.value, dict):
        return exactly(whole[key]) if key in whole else ANYTHING
    is_empty = not _truth(case)
    return NOTHING if is_empty and isinstance(key, int) else ANYTHING


def _value_of_logic(logic: ir.Logic, known: Known) -> Value:
    decisive, found = logic.operator == "or", []
    for operand in logic.operands[:-1]:
        value = value_of(operand, known)
        found.append(frozenset(it for it in value if _truth(it) == decisive))
        if found[-1] == value:
            return either(found)
    return either([*found, value_of(logic.operands[-1], known)])


def _survives_check(case: Case) -> bool:
    return isinstance(case, Exact) and isinstance(case.value, bool | str | None)


def _checked(check: ir.Check, value: Value) -> Value:
    return _truths(value) if check.type == BOOL else ANYTHING


@lru_cache(maxsize=1024)
def _compared(left: Case, operator: ir.Comparison, right: Case) -> Value:
    if isinstance(left, Exact) and isinstance(right, Exact):
        rest = ((operator, ir.Const(value=right.value)),)
        try:
            test = ir.Compare(first=ir.Const(value=left.value), rest=rest)
            return frozenset([bool(evaluate(test, {}))])
        except TypeError:  # A run would raise here too, and have no value to go on with.
            return NOTHING
        except Fault:
            return ANYTHING
    if operator in ("==", "!=", "is", "is not") and _differ(left, right):
        return frozenset([operator in ("!=", "is not")])
    if operator == "in" and isinstance(left, Exact) and isinstance(right, Parts):
        keys = [key for key, _ in right.parts]
        return frozenset([left.value in keys]) if isinstance(keys[0], str) else ANYTHING
    return ANYTHING


def _differ(left: Case, right: Case) -> bool:
    if isinstance(left, Parts) and isinstance(right, Exact):
        return not isinstance(right.value, dict | list)
    return _truth(left) != _truth(right)
