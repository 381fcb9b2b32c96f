"""An agent's `condense`, which may need more of the agent than its own value."""

from collections.abc import Mapping

from flowc.compiler.checker import tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.ir.expressions import Const, DictOf, Lambda
from flowc.dsl.source import Span


def require_somewhere_to_offload(cx: Context, settings: Mapping[str, tree.Term], at: Span) -> None:
    if settings.get("condense") != Const(value="offload"):
        return
    match settings.get("memory", Const(value=[])):
        case Const(value=memories) | Lambda(body=DictOf(entries=((_, Const(value=memories)), _))):
            pass
        case _:
            return  # It was refused, and that has been said.
    if not any(memory["kind"] == "long_term" for memory in memories):
        help = 'list one in the agent\'s `memory = [...]`, or use `condense = "summarize"`'
        message = '`condense = "offload"` needs a long_term memory'
        cx.error(Code.MISSING_ARGUMENT, at, message, help)
