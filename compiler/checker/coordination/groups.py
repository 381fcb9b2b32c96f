"""Teams that take turns: `round_robin`, `random` and `manual`."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

TEAMS: Final[dict[str, Style]] = {}
