"""Variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.limits import (
    MAX_WEIGHT,
    MAX_WORK,
    allow_weight,
    allow_work,
    weight,
)


class Meter:
    """What has been done in a tree of scopes."""

    __slots__ = ("cells_changed", "work")

    def __init__(self) -> None:
        self.work = 0
        self.cells_changed = True
        """Since those who wait on cells last looked."""


class Scope(dict[str, Json]):
    """The variables that a frame has assigned itself.

    It reads the rest from `outer`, the scope around it in the source. Cells are found through
    `caller` instead, and so reach into the flows that a flow calls.
    """

    __slots__ = ("caller", "meter", "outer")

    def __init__(self, outer: Scope | None = None, caller: Scope | None = None) -> None:
        self.outer = outer
        self.caller = outer if caller is None else caller
        self.meter: Meter = Meter() if self.caller is None else self.caller.meter

    def __missing__(self, name: str) -> Json:
        if name.startswith("@"):
            return self.holder_of(name).get(name)
        if self.outer is None:
            raise NameError(f"`{name}` is not set")
        return self.outer[name]

    def holder_of(self, cell: str) -> Scope:
        """The nearest scope that declares the cell, or else the outermost."""
        scope = self
        while cell not in scope and scope.caller is not None:
            scope = scope.caller
        return scope

    def holder_to_change(self, cell: str) -> Scope:
        self.meter.cells_changed = True
        return self.holder_of(cell)

    def spend(self, work: int) -> None:
        """Outside a comprehension, each operation has the whole allowance."""
        self.meter.work += work
        if work > MAX_WORK:
            allow_work(work)


class Locals(Scope):
    """The variables of a comprehension or a lambda.

    Those nested in one another share their tallies, so that nesting cannot multiply the limits.
    """

    __slots__ = ("tally",)

    def __init__(self, outer: Scope) -> None:
        super().__init__(outer)
        self.tally: _Tally = outer.tally if isinstance(outer, Locals) else _Tally()

    def spend(self, work: int) -> None:
        self.meter.work += work
        tally = self.tally
        tally.work += work
        if tally.work > MAX_WORK:
            allow_work(tally.work)

    def keep(self, value: Json) -> Json:
        kind = type(value)
        if kind is str or kind is list or kind is dict:
            tally = self.tally
            tally.weight += len(value) if kind is str else weight(value)
            if tally.weight > MAX_WEIGHT:
                allow_weight(tally.weight)
        return value


class _Tally:
    work = 0
    weight = 0


Evaluator: TypeAlias = Callable[[Scope], Json]
"""An expression, built."""
