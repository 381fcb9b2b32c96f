"""What a run needs, and what it is lent."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypedDict

from flowc.compiler.ir.effects import RESTART_EFFECT, START_EFFECT, WITHDRAW_EFFECT
from flowc.compiler.ir.module import State
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.states import Blocking, Effect
from flowc.engine.builtins import builtin_handlers
from flowc.engine.effects import Handler, Invocation
from flowc.engine.events import Listener
from flowc.engine.interpreter.program import Program
from flowc.engine.resources import Resources
from flowc.engine.stores.protocol import Launch
from flowc.engine.temporal.postings import DEFAULT_QUEUE, queue_of
from flowc.engine.views import Question

if TYPE_CHECKING:
    from flowc.stdlib.models.interface import Model

Tools: TypeAlias = Mapping[str, Callable[..., Any]]
Overseers: TypeAlias = Mapping[str, Mapping[str, Callable[..., Any]]]
"""Governors and hooks, by where they are asked (`governor`, `before tool`...) and then by name."""


class StandIn(Protocol):
    """A test's model. It answers every request of the run, whichever model that names.

    It is given a copy of each, unless it has a true `_leaves_requests_intact`.
    """

    async def respond(self, request: dict[str, Json], invocation: Invocation) -> Json: ...


LocalModel: TypeAlias = "Model | StandIn"


class Loans(TypedDict, total=False):
    """What a caller lends a run while it drives it. None of this is stored."""

    model: "str | LocalModel | None"
    tools: Tools | None
    on_event: Listener | None
    on_question: Callable[[Question], Any] | None
    credentials: Mapping[str, str] | None
    private: Mapping[str, Any] | None


class Allowance(TypedDict, total=False):
    """New limits for a budget that has been spent."""

    max_cost: float | None
    max_total_tokens: int | None


@dataclass(slots=True)
class Binding:
    program: Program
    launch: Launch
    loans: Loans
    """The call's own, laid over those of its engine."""
    allowance: Allowance
    resources: Resources
    cancelling: bool
    overseers: Overseers = field(default_factory=dict)
    queue: str | None = None
    """On a Temporal worker, only what goes to this queue is bound."""
    handlers: dict[str, Handler] = field(default_factory=dict)

    @property
    def needs_only_tools(self) -> bool:
        if self.queue not in (None, DEFAULT_QUEUE):
            return True
        is_governed = self.overseers or self.launch.settings.get("governance")
        has_own_model = not isinstance(self.loans.get("model"), str | None)
        if is_governed or has_own_model or any(it is not None for it in self.allowance.values()):
            return False
        return self.program.module.tools.keys() >= self.functions - {START_EFFECT, RESTART_EFFECT}

    @property
    def functions(self) -> frozenset[str]:
        """Those that the run may still call, besides the ones that every run has."""
        called, module = (
            _functions_of(self.program, self.launch.entry, self.cancelling),
            self.program.module,
        )
        if self.queue is None:
            return called
        own = {name for name in called if queue_of(module, name) == self.queue}
        return called & (own | {WITHDRAW_EFFECT})


@lru_cache(maxsize=64)
def _functions_of(program: Program, flow: str, cancelling: bool) -> frozenset[str]:
    module = program.module

    def states_below(*graphs: str) -> list[State]:
        return [
            s for name in reachable(module, *graphs) for s in module.graphs[name].states.values()
        ]

    states = states_below(module.flows[flow].graph)
    # Nothing else can start once the run has been cancelled, unless a cleanup starts a run.
    if cancelling and not module.started:
        states = [s for s in states if isinstance(s, Blocking) and (s.shielded or s.once)]
        states += states_below(*(graph for state in states for graph in graphs_of(state)))
    called = frozenset(state.function for state in states if type(state) is Effect)
    return called.difference(builtin_handlers(time.time))
