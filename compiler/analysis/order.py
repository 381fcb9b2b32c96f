"""Which calls can be made too early: those that a run makes when a tool has never succeeded."""

from collections.abc import Collection, Iterator

from flowc.compiler.analysis.knowledge import ANYTHING, NOTHING, Value, exactly
from flowc.compiler.analysis.routes import Premise
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Effect, Wait
from flowc.compiler.ir.types import BOOL, NONE, Named, Type, Types, UnionType


class NeverSucceeds(Premise):
    """A tool has succeeded if it has returned: where it may give a `bool`, not False or None."""

    def __init__(self, module: Module, tools: Collection[str]) -> None:
        self._module, self._tools = module, tools

    def result_of(self, state: Effect | Wait, in_agent: bool) -> Value:
        if not (isinstance(state, Effect) and state.function in self._tools):
            return ANYTHING
        return refusals_of(self._module, state.function)


def refusals_of(module: Module, tool: str) -> Value:
    """What the tool may return without having succeeded."""
    forms = list(_forms(module.tools[tool].returns, module.types))
    if BOOL not in forms:
        return NOTHING
    return exactly(False) | (exactly(None) if NONE in forms else NOTHING)


def _forms(type_: Type, types: Types) -> Iterator[Type]:
    match type_:
        case Named():
            yield from _forms(types[type_.name], types)
        case UnionType():
            for member in type_.members:
                yield from _forms(member, types)
        case _:
            yield type_
