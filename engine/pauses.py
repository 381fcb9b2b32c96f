"""How long to leave alone something that keeps going wrong."""

from typing import Final

LONGEST_PAUSE_SECONDS: Final = 60.0


def pause_after(setbacks: int) -> float:
    return min(2.0 ** min(setbacks - 1, 32), LONGEST_PAUSE_SECONDS)
