"""What a member's conversation gains from being able to hand it on."""

from typing import Final

from flowc.stdlib.agents.stages import Stage

BEFORE_TOOL_CALLS: Final[tuple[Stage, ...]] = ()
AFTER_TOOL_CALLS: Final[tuple[Stage, ...]] = ()
