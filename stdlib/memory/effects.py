"""The effects that read and write stored memories."""

from collections.abc import Iterable

from flowc.compiler.ir.effects import RECALL_EFFECT
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Effect
from flowc.compiler.ir.walk import nodes
from flowc.engine.effects import Invocation
from flowc.stdlib.memory.shelf import Shelf


async def recall(arguments: dict[str, Json], invocation: Invocation) -> Json:
    return await _shelf(arguments, invocation).recall(arguments["query"], arguments["limit"])


async def remember(arguments: dict[str, Json], invocation: Invocation) -> Json:
    await _shelf(arguments, invocation).remember(arguments["texts"], arguments.get("entity"))
    return None


def stored_memories(graphs: Iterable[Graph]) -> dict[str, Json]:
    """The declarations of the long-term and entity memories that their agents use, by name."""
    states = (state for graph in graphs for state in graph.states.values())
    recalls = (s for s in states if isinstance(s, Effect) and s.function == RECALL_EFFECT)
    values = (n.value for s in recalls for n in nodes(s.arguments) if isinstance(n, Const))
    return {it["name"]: it for it in values if isinstance(it, dict) and "kind" in it}


def _shelf(arguments: dict[str, Json], invocation: Invocation) -> Shelf:
    memory = arguments["memory"]
    scope = (arguments.get("scopes") or {}).get(memory["name"])
    return Shelf(invocation.resources, memory, scope)
