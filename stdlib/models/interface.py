"""What a model of the user's own takes and gives. `flowc.models` publishes all of it.

It stands apart from the adapters' protocol, which may change: these types only ever gain fields.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from flowc.compiler.ir.semantics.faults import Fault


def _unwatched(_: str) -> None:
    """Where text goes when a model is called by hand, outside any run."""


@dataclass(frozen=True, slots=True)
class Request:
    """One turn of a conversation. It is the model's own copy."""

    messages: list[dict[str, Any]]
    _: KW_ONLY
    tools: list[dict[str, Any]] = field(default_factory=list)
    """Each has a `name`, a JSON Schema of its `parameters`, and perhaps a `description`."""
    tool_choice: Literal["auto", "required", "none"] = "auto"
    """To force one tool, flowc offers it alone."""
    output: dict[str, Any] | None = None
    """The answer's JSON Schema, for a model that can enforce one. The prompt states it too."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that were set, such as `temperature` and `extra`."""
    stream: Callable[[str], None] = _unwatched
    """Shows a piece of the text to whoever is watching, from any thread."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call of one of the request's tools."""

    name: str
    arguments: Mapping[str, Any] | str
    """A string is JSON as the model wrote it. If it is malformed, the model is told."""
    id: str = ""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    _: KW_ONLY
    calls: Sequence[ToolCall] = ()
    truncated: bool = False
    """The token limit cut it off."""
    refusal: str | None = None
    """Why there is no answer. The request fails, and is paid for."""
    input_tokens: int | None = None
    """With those read from a cache or written to one. `None` is unknown."""
    output_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    opaque: Any = None
    """JSON that is stored, and comes back with this message to this model alone."""


class Model(ABC):
    """Subclass it, and write `answer`. One instance serves many requests at once."""

    accepts: Sequence[str] = ()
    """The media types that it can be shown, such as `image/*`."""

    @abstractmethod
    def answer(self, request: Request) -> Reply | str | Awaitable[Reply | str]:
        """It may be `async`, or block. To be asked again, raise `flowc.Transient`."""


class ContextOverflow(Fault):
    """The prompt is longer than the model can read."""

    def __init__(self, message: str = "the prompt is too long") -> None:
        super().__init__("Model", message)
