"""What the checker must know of one kind of team, or of one strategy."""

from collections.abc import Callable, Collection, Mapping
from typing import Final, NamedTuple, TypeAlias

from flowc.compiler.checker.context import Context
from flowc.compiler.checker.rules import Table
from flowc.compiler.checker.symbols import Offered, Profile
from flowc.dsl import syntax
from flowc.dsl.source import Span

VOICE: Final = (
    *("background", "instructions", "max_turns", "repairs", "on_cut_off", "temperature"),
    *("max_tokens", "context_tokens", "condense", "retry", "backoff", "retry_on"),
    "max_calls_per_turn",
)
"""The properties that bear only on requests to an agent's own model."""


class Draft(NamedTuple):
    written: Mapping[str, syntax.Expr]
    """The style's own properties, as far as this declaration or this call gives them."""
    profile: Profile
    """Those that are not deferred are already among its settings."""
    members: tuple[Offered, ...]
    """What `agents` lists here. Each already has a plain seat in the profile."""
    span: Span
    """Where to report a property that is missing."""


Arrange: TypeAlias = Callable[[Context, Draft], Profile]


class Style(NamedTuple):
    properties: Table
    arrange: Arrange = lambda _, draft: draft.profile
    heeds: Callable[[Profile], Collection[str]] = lambda _: VOICE
    """Which of `VOICE` a team has a use for. The others are refused."""
