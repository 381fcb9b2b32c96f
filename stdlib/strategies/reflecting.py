"""What a strategy adds to an agent's own conversation."""

from typing import Final

from flowc.stdlib.agents.stages import Stage

OPENING: Final[tuple[Stage, ...]] = ()
AFTER_TOOL_CALLS: Final[tuple[Stage, ...]] = ()
BEFORE_ANSWERING: Final[tuple[Stage, ...]] = ()
