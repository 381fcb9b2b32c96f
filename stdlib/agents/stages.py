"""How a feature adds its own states to an agent's conversation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flowc.compiler.ir.expressions import Expr
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.states import Cap, Edge
from flowc.compiler.rewrites.sites import Site
from flowc.compiler.rewrites.sketch import Sketch


class Conversation(Sketch):
    """The graph of one call, as it is being written.

    Its variables are `task` (the call's arguments), then `messages`, then `reply`, then `answer`.
    Each setting can be read by its name. A stage may change what the states after it are made from.
    """

    def __init__(self, site: Site[Ask], settings: dict[str, Expr], given: set[str]) -> None:
        super().__init__()
        self.site, self.ask, self.settings = site, site.state, settings
        self.given = given
        """The keys that `task` may have."""
        self.request = {"messages": "messages"}
        """The source of a request's arguments, besides the model, its tools and its tuning."""
        self.on_failure: list[Edge] = []
        """Where a request may go once its retries are spent."""
        self.ask_again = ""
        """The state that puts `messages` to the model once more."""
        self.on_calls_failure: list[Edge] = []
        """Where a turn's tool calls may go if they end other than `ok`."""
        self.cells: dict[str, Expr] = {}
        """Those that it declares, for its tools and members to share."""
        self.beside: str | None = None
        """A graph that runs alongside it, and is cancelled when it ends."""
        self.let(**settings)

    @property
    def another_turn(self) -> Cap:
        """For an edge back to `turn` that the last of `max_turns` cannot take."""
        return self.cap("turns", "max_turns - 1")


class Stage(NamedTuple):
    id: str
    """Of its first state, and the start of the ids of its others."""
    applies: Callable[[Conversation], bool]
    write: Callable[[Conversation, str], None]
    """Adds its states. It is told the one to go on to."""


def entry_of(agent: Conversation, stages: Sequence[Stage], then: str) -> str:
    return next((stage.id for stage in stages if stage.applies(agent)), then)


def add_stages(agent: Conversation, stages: Sequence[Stage], then: str) -> None:
    active = [stage for stage in stages if stage.applies(agent)]
    for stage, following in zip(active, [*(it.id for it in active), then][1:], strict=True):
        stage.write(agent, following)
