"""Shows a run's models the media that their conversations refer to."""

from functools import lru_cache, partial

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.types import ANY, MEDIA
from flowc.compiler.ir.walk import nodes
from flowc.engine.interpreter.program import Program
from flowc.stdlib.agents.attachments import ask_with_media


def bind(binding: Binding) -> None:
    if _may_meet_media(binding.program):
        binding.handlers[MODEL_EFFECT] = partial(ask_with_media, binding.handlers[MODEL_EFFECT])


@lru_cache(maxsize=64)
def _may_meet_media(program: Program) -> bool:
    """A tool that leaves any part of its result open may put media there."""
    module = program.module
    results = (*module.types.values(), *(tool.returns for tool in module.tools.values()))
    return MEDIA.name in module.types or any(ANY in nodes(result) for result in results)
