"""What delegation adds to a manager's conversation."""

from typing import Final

from flowc.stdlib.agents.stages import Stage

OPENING: Final[tuple[Stage, ...]] = ()
BEFORE_EACH_REQUEST: Final[tuple[Stage, ...]] = ()
BEFORE_ANSWERING: Final[tuple[Stage, ...]] = ()
