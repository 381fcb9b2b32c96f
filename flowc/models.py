"""For writing a model of your own, or lending one of Pydantic AI's.

class Parrot(Model):
    def answer(self, request: Request) -> str:
        return request.messages[-1]["text"]
"""

from typing import TYPE_CHECKING

from flowc.stdlib.models.interface import ContextOverflow, Model, Reply, Request, ToolCall

if TYPE_CHECKING:
    import pydantic_ai.models

__all__ = ["ContextOverflow", "Model", "Reply", "Request", "ToolCall", "from_pydantic_ai"]


def from_pydantic_ai(model: "pydantic_ai.models.Model | str") -> Model:
    """One of Pydantic AI's models, or its name there, as one of flowc's."""
    from flowc.stdlib.models.own import bridged

    return bridged(model)
