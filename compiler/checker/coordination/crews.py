"""Teams that hand the task on: `sequential`, `parallel` and `router`."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

TEAMS: Final[dict[str, Style]] = {}
