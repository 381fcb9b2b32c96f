"""Which calls can be made without a person's yes: those that a run makes when all say no."""

from collections.abc import Collection
from typing import Final

from flowc.compiler.analysis.findings import Hop
from flowc.compiler.analysis.knowledge import ANYTHING, Value, exactly, made_of
from flowc.compiler.analysis.routes import Premise, Search
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Effect, Wait

_NO: Final = exactly(False) | made_of({"reject": ANYTHING})
_STOP: Final = made_of({"stop": exactly(True)})


class NobodyAgrees(Premise):
    """A yes to `approve(...)` or to a review covers all that follows; `approve=`, only its step."""

    def result_of(self, state: Effect | Wait, in_agent: bool) -> Value:
        match state:
            case Wait(question="approve" | "call"):
                return _NO
            # An agent's review is of a plan, and a guardrail's of a value that it has doubts of.
            case Wait(question="review", origin="review") if not in_agent:
                return _NO | _STOP
        return ANYTHING

    def excuses_its_step(self, state: Wait) -> bool:
        return state.question == "call"


def ungated(module: Module, graph: str, tools: Collection[str]) -> dict[str, tuple[Hop, ...]]:
    """Those of the tools that a frame of the graph may call before any yes that it asks for."""
    paths: dict[str, tuple[Hop, ...]] = {}
    for sighting in Search(module, NobodyAgrees()).starting_in(graph):
        state = sighting.state
        if isinstance(state, Effect) and state.function in tools and state.function not in paths:
            called = Hop(state.position, f"`{state.function}` is called")
            paths[state.function] = (*sighting.path(module), called)
    return paths
