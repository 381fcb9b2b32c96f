"""Which calls can be made too early: those that a run makes when a tool has never succeeded."""

from collections.abc import Collection

from flowc.compiler.analysis.knowledge import ANYTHING, NOTHING, Value, exactly
from flowc.compiler.analysis.routes import Premise
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Effect, Wait
from flowc.compiler.ir.types import BOOL


class NeverSucceeds(Premise):
    """A tool that gives a `bool` has succeeded if it is true; any other, if it has returned."""

    def __init__(self, module: Module, tools: Collection[str]) -> None:
        self._module, self._tools = module, tools

    def result_of(self, state: Effect | Wait, in_agent: bool) -> Value:
        if not (isinstance(state, Effect) and state.function in self._tools):
            return ANYTHING
        return exactly(False) if self._module.tools[state.function].returns == BOOL else NOTHING
