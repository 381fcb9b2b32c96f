"""Where memory joins the compiler. The rest is imported only for a module that has some."""

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Module
from flowc.stdlib.agents.stages import Conversation, Stage


def offer_memory_tools(module: Module) -> Module:
    """It comes before the strategies, which take over the tools that an agent has by then."""
    if not _uses_memory(module):
        return module
    from flowc.stdlib.memory.attaching import add_tools

    return add_tools(module)


def wire_memories(module: Module) -> Module:
    if not _uses_memory(module):
        return module
    from flowc.stdlib.memory.attaching import attach_memories

    return attach_memories(module)


def _uses_memory(module: Module) -> bool:
    states = (state for graph in module.graphs.values() for state in graph.states.values())
    return any(isinstance(state, Ask) and has_memory(state) for state in states)


def has_memory(ask: Ask) -> bool:
    listed = ask.settings.get("memory")
    return listed is not None and listed != Const(value=[])


def _recall(agent: Conversation, then: str) -> None:
    from flowc.stdlib.memory.stages import add_recall

    add_recall(agent, then)


def _remember(agent: Conversation, then: str) -> None:
    from flowc.stdlib.memory.stages import add_remember

    add_remember(agent, then)


RECALL = Stage("recall", lambda agent: has_memory(agent.ask), _recall)
REMEMBER = Stage("remember", lambda agent: has_memory(agent.ask), _remember)
