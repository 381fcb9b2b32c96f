"""The strategies that choose calls: `plan_execute` and `dynamic`."""

from typing import Final

from flowc.compiler.checker.coordination.style import Style

STRATEGIES: Final[dict[str, Style]] = {}
