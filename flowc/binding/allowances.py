"""More for a run that has failed on a budget."""

from collections.abc import Iterator
from typing import Self

from flowc.compiler.ir.effects import ALLOWANCE_EFFECT
from flowc.compiler.ir.node import Json, frozen
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import ERROR
from flowc.engine.effects import Invocation
from flowc.engine.errors import Refused
from flowc.engine.interpreter.core import Interpreter
from flowc.stdlib.budgets import RAISED_CELL

_LARGEST = 2**63 - 1


@frozen
class SpentBudget:
    name: str
    limits: dict[str, float]
    used: dict[str, float]

    @property
    def reached(self) -> list[str]:
        return [kind for kind, limit in self.limits.items() if self.used[kind] >= limit]


def spent_budgets(run: Interpreter) -> list[SpentBudget]:
    """Those that the run has failed on."""
    return list(_within(run.outcome[1])) if run.outcome and run.outcome[0] == ERROR else []


def _within(error: dict[str, Json]) -> Iterator[SpentBudget]:
    if "budget" in error:
        yield SpentBudget(**error["budget"])
    for gathered in error.get("errors") or ():
        yield from _within(gathered)


def flag_for(kind: str) -> str:
    return "--" + kind.replace("_", "-")


@frozen
class Grant:
    """Higher limits, for some budgets and no others."""

    limits: dict[str, float]
    budgets: frozenset[str] = frozenset()

    @classmethod
    def to(cls, run_id: str, run: Interpreter, limits: dict[str, Json]) -> Self:
        """Raises `Refused` if going on with these limits would get the run nowhere."""
        _validate(limits)
        if spent := spent_budgets(run):
            if limits:  # With none, it is resumed as any failed run is, and asks in vain.
                _require_room(run_id, spent, limits)
            return cls(limits, frozenset(budget.name for budget in spent))
        # The same call may be made again, after a crash before or after its grant was stored.
        asking = {
            op.subject["budget"] for op in run.pending.values() if op.label == ALLOWANCE_EFFECT
        }
        raised = (run.root.scope[RAISED_CELL] or {}).values()
        if limits and not asking and not any(limits.items() <= it.items() for it in raised):
            raise no_budget_to_raise(run_id)
        return cls(limits, frozenset(asking))

    async def __call__(self, arguments: dict[str, Json], _: Invocation) -> Json:
        raised = arguments["raised"]
        more = {kind: limit for kind, limit in self.limits.items() if limit > raised.get(kind, 0)}
        if not (more and arguments["budget"] in self.budgets):
            raise Fault("Budget", "the budget is spent")
        return raised | more


def no_budget_to_raise(run_id: str) -> Refused:
    return Refused(f"run {run_id} has not failed on a budget, so there is no limit to raise")


def _validate(limits: dict[str, Json]) -> None:
    cost, tokens = limits.get("max_cost", 0), limits.get("max_total_tokens", 0)
    if type(cost) not in (int, float) or not 0 <= cost < _LARGEST:
        raise Refused(f"max_cost is a number of dollars, 0 or more, not {cost!r:.40}")
    if type(tokens) is not int or not 0 <= tokens <= _LARGEST:
        raise Refused(f"max_total_tokens is a whole number, 0 or more, not {tokens!r:.40}")


def _require_room(run_id: str, spent: list[SpentBudget], limits: dict[str, float]) -> None:
    for budget in spent:
        for kind in budget.reached:
            if limits.get(kind, 0) <= (used := budget.used[kind]):
                raise Refused(
                    f"run {run_id} has spent its budget; to go on, give it a total of more than "
                    f"{used} with {flag_for(kind)} ({kind}=)"
                )
    for kind in limits:
        if not any(kind in budget.limits for budget in spent):
            raise Refused(f"the budget that run {run_id} has spent has no `{kind}` to raise")
