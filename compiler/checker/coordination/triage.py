"""The `triage` team, and its dispatch table."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

TEAMS: Final[dict[str, Style]] = {}
