"""The strategies that vary the tool loop, and the fallback agent."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

STRATEGIES: Final = {"react": Style({})}
FOR_ANY_AGENT: Final = Style({})
