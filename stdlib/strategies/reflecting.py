"""What a strategy adds to an agent's own conversation."""

from typing import Final

from flowc.stdlib.strategies.records import OPEN_RECORD
from flowc.stdlib.strategies.reflact import CRITIQUE, START_CRITIQUES
from flowc.stdlib.strategies.respact import INVITE_QUESTIONS
from flowc.stdlib.strategies.tries import ALLOW_LAST_TURN, GIVE_UP, LEAVE_CALLS

OPENING: Final = (OPEN_RECORD, ALLOW_LAST_TURN, INVITE_QUESTIONS, START_CRITIQUES)
AFTER_TOOL_CALLS: Final = (GIVE_UP, CRITIQUE)
BEFORE_ANSWERING: Final = (LEAVE_CALLS,)
