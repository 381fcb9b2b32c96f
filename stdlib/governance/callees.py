"""The calls that can be governed, as they appear in the core IR."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple, TypeAlias

from flowc.compiler.ir.effects import MODEL_EFFECT, REMEMBER_EFFECT, SEARCH_EFFECT
from flowc.compiler.ir.expressions import Check, Const, DictOf, Extract
from flowc.compiler.ir.module import Module, Tool
from flowc.compiler.ir.states import OK, BaseState, Call, Effect, End, Fork
from flowc.compiler.ir.types import FLOAT, INT, NONE, STR, Bounded, ListType, Type, record
from flowc.compiler.ir.walk import nodes
from flowc.engine.decisions import Kind

Roster: TypeAlias = Mapping[str, Sequence[str]]
"""Who is asked, in order, at each point: `governor`, `before tool`, `after agent`..."""

_REQUEST_PARTS: Final = ("messages", "tools", "output", "tool_choice", "temperature", "max_tokens")
_BUILT_IN_TOOLS: Final = {
    SEARCH_EFFECT: Tool(
        parameters=record(query=STR, limit=Bounded(base=INT, min=1)),
        returns=ListType(item=record(text=STR, source=STR, score=FLOAT)),
    ),
    REMEMBER_EFFECT: Tool(parameters=record(entity=STR, texts=ListType(item=STR)), returns=NONE),
}


class Callee(NamedTuple):
    kind: Kind
    name: str
    """Of the effect, or of the graph of the agent or the member."""


def callee_of(state: BaseState, module: Module) -> Callee | None:
    match state:
        case Effect(function=name) if name in module.tools or name == SEARCH_EFFECT:
            return Callee("tool", name)
        case Effect(function=name, arguments=DictOf(entries=given)) if name == REMEMBER_EFFECT:
            is_tool = any(key == Const(value="entity") for key, _ in given)
            return Callee("tool", name) if is_tool else None
        case Effect(function=name) if name == MODEL_EFFECT:
            return Callee("model", name)
        case Call(graph=name) if module.graphs[name].role == "agent":
            return Callee("agent", name)
    return None


def is_seat_of(flow: str, graph: str, module: Module) -> bool:
    """Whether a team sets this flow its tasks through this graph."""
    is_named_for_it = f"{graph}:".startswith((f"member:{flow}:", f"member:{flow}/"))
    return is_named_for_it and module.graphs[flow].role == "flow"


def tool_of(module: Module, callee: Callee) -> Tool:
    return module.tools.get(callee.name) or _BUILT_IN_TOOLS[callee.name]


def parts_shown(callee: Callee) -> list[str] | None:
    """Of a built-in's arguments. The rest is bookkeeping, or settings that may be secret."""
    if tool := _BUILT_IN_TOOLS.get(callee.name):
        return list(tool.parameters.fields)
    return list(_REQUEST_PARTS) if callee.kind == "model" else None


def answer_type(module: Module, agent: str) -> Type:
    """An agent's graph holds its type only where it reads its model's reply, or its conductor's."""
    states = module.graphs[agent].states
    if isinstance(both := states.get("both"), Fork):  # The conversation, and work beside it.
        states = module.graphs[both.branches[0].graph].states
    reading = [state for state in states.values() if state.origin == "repair"]
    if isinstance(conducting := states.get("conduct"), Call):
        conductor = module.graphs[conducting.graph].states.values()
        reading = [it for it in conductor if isinstance(it, End) and it.outcome == OK]
    found = (node for state in reading for node in nodes(state))
    return next((node.type for node in found if isinstance(node, Extract | Check)), STR)
