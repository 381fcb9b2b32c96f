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
    """In the order of a run. The last is where the mistake is reported."""
    help: str | None = None
