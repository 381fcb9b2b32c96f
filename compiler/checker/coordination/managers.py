"""A manager, its constraints, and delegation among peers."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

TEAMS: Final = {"manager": Style({})}
FOR_ANY_AGENT: Final = Style({})
