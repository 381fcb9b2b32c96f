"""What a module says is untrusted or sensitive."""

from flowc.compiler.ir.effects import SEARCH_EFFECT
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Effect
from flowc.compiler.ir.types import Field
from flowc.compiler.ir.walk import nodes


def is_exposed(module: Module) -> bool:
    """Whether it has both, and so whether there is any untrusted text to follow."""
    tools = module.tools.values()
    return any(tool.sensitive for tool in tools) and (
        any(tool.untrusted for tool in tools)
        or any(
            (isinstance(node, Field) and node.untrusted)
            or (isinstance(node, Effect) and untrusted_index(node) is not None)
            for node in nodes(module)
        )
    )


def untrusted_index(effect: Effect) -> str | None:
    """The name of the index that the effect searches, if that is untrusted."""
    if effect.function == SEARCH_EFFECT:
        for node in nodes(effect.arguments):
            match node:
                case Const(value={"untrusted": True, "name": str(name)}):
                    return name
    return None
