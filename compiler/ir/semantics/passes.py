"""Goes through the `for` and `if` clauses of a comprehension."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.limits import (
    allow_work,
)
from flowc.compiler.ir.semantics.scope import Evaluator, Locals
from flowc.compiler.ir.semantics.targets import Binder, length_of

Passes: TypeAlias = Callable[[Locals], Iterator[None]]


class Clause(NamedTuple):
    items: Evaluator
    bind: Binder
    wanted: Evaluator | None
    work: int
    """Of one pass, up to the next clause."""
    multiplies: bool
    """Whether every pass is sure to run the next clause, and over the same items."""


def passes_over(clauses: list[Clause], to_the_end: bool) -> Passes:
    """Binds the clauses' variables, and pauses at each combination that meets the conditions.

    Passes that are sure to be too many are refused before the first.
    """
    *outer, last = clauses

    def enter(clause: Clause, local: Locals, times: int) -> tuple[Iterator[Json], int]:
        """Its items, and how many times the next clause is then sure to be entered."""
        items = clause.items(local)
        count = length_of(items, "iterate over")
        allow_work(times * count * clause.work)
        local.spend(count * clause.work)
        return iter(items), times * count * clause.multiplies

    def combine(local: Locals) -> Iterator[int]:
        """The passes of the outer clauses. There may be more of those than Python can nest."""
        entered = [enter(outer[0], local, to_the_end)]
        while entered:
            clause, (items, times) = outer[len(entered) - 1], entered[-1]
            for item in items:
                clause.bind(local, item)
                if clause.wanted is None or clause.wanted(local):
                    if len(entered) < len(outer):
                        entered.append(enter(outer[len(entered)], local, times))
                        break
                    yield times
            else:
                entered.pop()

    def run(local: Locals) -> Iterator[None]:
        bind, wanted = last.bind, last.wanted
        for times in combine(local) if outer else (0,):
            for item in enter(last, local, times)[0]:
                bind(local, item)
                if wanted is None or wanted(local):
                    yield

    return run
