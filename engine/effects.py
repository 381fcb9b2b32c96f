"""How a driver calls the world."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.engine.resources import Resources
from flowc.engine.spending import Spending


def _unheard(_: Json) -> None:
    """Where reports go when a tool is called by hand, outside any run."""


async def _no_cells(names: Iterable[str]) -> dict[str, Json]:
    return dict.fromkeys(names)


async def _for_ever() -> None:
    await asyncio.Event().wait()


class Failure(Exception):
    """Fails an effect with this very error, which may have more fields for its graph to read."""

    def __init__(self, error: dict[str, Json]) -> None:
        super().__init__(error["message"])
        self.error = error


class NotProvided(KeyError):
    """A tool needs a credential, or a private value, that it has not been given."""

    def __str__(self) -> str:
        return str(self.args[0])


class _Lent(Mapping[str, Any]):
    """Cannot be changed, never prints its values, and says how to supply one that it lacks."""

    def __init__(self, values: Mapping[str, Any], advice: str) -> None:
        self._values, self._advice = values, advice

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise NotProvided(self._advice.format(name))
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<hidden: {', '.join(map(str, self))}>"


_NO_CREDENTIAL = 'this tool does not declare the credential {0}: give it `credentials = ["{0}"]`'
_NO_PRIVATE = (
    'the run has no private value "{0}": pass private={{"{0}": ...}} from Python. It is never'
    " stored, so pass it again to answer, signal, resume or cancel"
)


@dataclass(slots=True)
class Context:
    """What a tool can know of the call it serves. Annotate a parameter with it to receive one."""

    _supplied_by_engine: ClassVar[bool] = True

    run_id: str
    idempotency_key: str
    """The same for every attempt at this call, across retries and crashes, and for no other."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    """Set when nobody waits for the result any longer. A blocking tool should then return."""
    progress: Callable[[Json], None] = _unheard
    """Tells the run's listeners how far the tool has got. It is not stored."""
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The secrets that the tool declares, by name."""
    private: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """What the caller gave the run for its tools alone."""

    def __post_init__(self) -> None:
        self.credentials = _Lent(self.credentials, _NO_CREDENTIAL)
        self.private = _Lent(self.private, _NO_PRIVATE)


@dataclass(slots=True)
class Invocation:
    """One attempt at an effect, as its handler sees it."""

    run_id: str
    idempotency_key: str
    stream: Callable[[str], None]
    """Shows a piece of text to whoever is watching. It is not stored."""
    spent: Spending = field(default_factory=dict)
    """Amounts to add to the run's usage, journaled with the result or the error. `None` is unknown.

    The names are `model_calls`, `tool_calls`, `input_tokens`, `output_tokens` and `picodollars`.
    """
    progress: Callable[[Json], None] = _unheard
    """Like `stream`, for any value, and from any thread."""
    warn: Callable[[str], None] = _unheard
    """Warns the run's listeners. It is not stored."""
    agent: str | None = None
    result_is_plain: bool = False
    """Set by a handler whose result has just come out of `plain`, to spare it a second copy."""
    resources: Resources = field(kw_only=True)
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    private: Mapping[str, Any] = field(default_factory=dict, repr=False)
    read_cells: Callable[[Iterable[str]], Awaitable[dict[str, Json]]] = _no_cells
    """The cells as its frame sees them, once the results that have arrived so far are applied."""
    step: str = ""
    """The path of this attempt."""
    hold_back: Callable[[], Awaitable[None]] = _for_ever
    """Leaves the call, not begun, to the run's next owner. It ends only by being cancelled."""


Handler: TypeAlias = Callable[[dict[str, Json], Invocation], Awaitable[Json]]
"""Runs an effect. It must leave its arguments as they are, and is cancelled as any coroutine is."""
