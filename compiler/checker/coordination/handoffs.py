"""Teams whose conversation moves from member to member: `handoff` and `swarm`."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

TEAMS: Final[dict[str, Style]] = {}
