"""What an analysis has against a module."""

from typing import NamedTuple

from flowc.compiler.checker.codes import Code
from flowc.compiler.ir.states import Position


class Hop(NamedTuple):
    position: Position | None
    text: str
    """What happens there, such as "`support` may call `refund`"."""


class Finding(NamedTuple):
    code: Code
    message: str
    path: tuple[Hop, ...]
    """In the order of a run."""
    help: str | None = None
    at: Position | None = None
    """Where it is reported, if not at the end of the path."""

    @property
    def position(self) -> Position | None:
        return self.at or next((hop.position for hop in reversed(self.path) if hop.position), None)
