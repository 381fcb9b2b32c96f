"""The closures that carry out a `set`."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

from flowc.compiler.ir.expressions import Apply, Const, Expr, Var
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.evaluate import build
from flowc.compiler.ir.semantics.limits import ITEM_WEIGHT, MAX_ITEMS
from flowc.compiler.ir.semantics.operators import OPERATORS
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.semantics.targets import build_binder
from flowc.compiler.ir.states import Assignment
from flowc.compiler.ir.types import Types

Action: TypeAlias = Callable[[Scope], None]

_ITEMS_PER_WORK = 8
_GROWTH: dict[str, tuple[Any, Callable[[Json, Json], None]]] = {
    "+": (list, list.extend),
    "|": (dict, dict.update),
}


def build_assignment(assignment: Assignment, types: Types) -> Action:
    name, value = assignment.target, build(assignment.value, types)
    if not isinstance(name, str):
        bind = build_binder(name)
        return lambda scope: bind(scope, value(scope))

    def assign(scope: Scope) -> None:
        (scope.holder_to_change(name) if is_cell else scope)[name] = value(scope)

    is_cell = name.startswith("@")
    match assignment.value:
        case Apply(arguments=(_, Const(value=int() | float() | str()))):
            pass  # No list or dict grows by a scalar.
        case Apply(function="+" | "|" as operator, arguments=(Var() as left, right)):
            if left.name == name:
                return _build_growth(name, operator, right, types, otherwise=assign)
    return assign


def _build_growth(name: str, operator: str, right: Expr, types: Types, otherwise: Action) -> Action:
    """`xs += [x]` in amortised constant time.

    Values are immutable, but nobody can tell if a list that only one variable holds grows in place.
    CPython extends a str by the same reasoning. Who else holds it differs between a run and its
    replay, so the work that is counted is the same either way: a small part of a copy's.
    """
    container, extend = _GROWTH[operator]
    addition, is_cell = build(right, types), name.startswith("@")
    combine = OPERATORS[operator]

    def grow(scope: Scope) -> None:
        holder = scope.holder_to_change(name) if is_cell else scope
        current: Json = holder.get(name)
        if type(current) is not container:
            return otherwise(scope)
        extra = addition(scope)
        if type(extra) is container:
            size, added = len(current), len(extra)
            scope.meter.work += size // _ITEMS_PER_WORK + ITEM_WEIGHT * added
            if (
                size + added <= MAX_ITEMS
                and sys.getrefcount(current) == _REFERENCES_OF_A_SOLE_OWNER
            ):
                return extend(current, extra)
        holder[name] = combine(current, extra)
        return None

    return grow


def _count_references_of_a_sole_owner() -> int:
    """Python versions count differently, so do as `grow` does, and see."""
    scope: dict[str, list[Json]] = {"xs": []}
    current = scope.get("xs")
    return sys.getrefcount(current)


_REFERENCES_OF_A_SOLE_OWNER = _count_references_of_a_sole_owner()
