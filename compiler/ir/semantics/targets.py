"""Gives a value to the variables that an assignment, a loop or a clause names."""

from collections.abc import Callable
from typing import TypeAlias

from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.expressions import Target
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.semantics.wording import type_name

Binder: TypeAlias = Callable[[Scope, Json], None]


def build_binder(target: Target) -> Binder:
    """Assigns a variable or a cell, or unpacks into several: all of them, or none."""
    if isinstance(target, ir.Unpack):

        def unpack(scope: Scope, value: Json) -> None:
            for name, part in _unpacked(target, value):
                (scope.holder_to_change(name) if name[0] == "@" else scope)[name] = part

        return unpack

    def assign_cell(scope: Scope, value: Json) -> None:
        scope.holder_to_change(target)[target] = value

    def assign(scope: Scope, value: Json) -> None:
        scope[target] = value

    return assign_cell if target.startswith("@") else assign


def _unpacked(target: ir.Unpack, value: Json) -> list[tuple[str, Json]]:
    wanted, found = len(target.targets), length_of(value, "unpack")
    if found != wanted:
        amount = "too many" if found > wanted else "not enough"
        raise ValueError(f"{amount} values to unpack (expected {wanted}, got {found})")
    pairs: list[tuple[str, Json]] = []
    for inner, part in zip(target.targets, value, strict=True):
        pairs += [(inner, part)] if isinstance(inner, str) else _unpacked(inner, part)
    return pairs


def length_of(items: Json, verb: str) -> int:
    if not isinstance(items, (list, str, dict)):
        raise TypeError(f"cannot {verb} {type_name(items)}: it is not a list, a str or a dict")
    return len(items)
