"""Values, times and amounts, put into words."""

import json
from datetime import datetime, timedelta
from decimal import Decimal

from flowc.cli.terminal.channels import Line, indented
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.wording import clip
from flowc.engine.events import Warned
from flowc.engine.spending import Usage

STATUS_STYLES = {
    "running": "cyan",
    "interrupted": "yellow",
    "waiting": "yellow",
    "completed": "green",
    "stopped": "green",
    "failed": "red",
    "cancelled": "red",
}


def in_full(value: Json) -> str:
    return value if isinstance(value, str) else indented(value)


def brief(value: Json, length: int = 80) -> str:
    """One line of JSON."""
    return clip(json.dumps(value, ensure_ascii=False), length)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s"
    return str(timedelta(seconds=round(seconds)))


def moment(timestamp: float) -> str:
    """In local time."""
    try:
        return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M:%S}"
    except (OverflowError, OSError, ValueError):
        return "a date beyond the calendar"


def spending(usage: Usage) -> str:
    amounts = [counted(usage.model_calls, "model call"), counted(usage.tool_calls, "tool call")]
    if usage.model_calls:
        tokens = {"input": usage.input_tokens, "output": usage.output_tokens}
        amounts += [
            f"{side} tokens unknown" if count is None else counted(count, f"{side} token")
            for side, count in tokens.items()
        ]
    if usage.cost:
        amounts.append(dollars(usage.cost))
    return ", ".join(amounts)


def dollars(amount: float) -> str:
    """Every digit that it has, and at least the cents."""
    whole, _, fraction = f"{Decimal(repr(amount)):,f}".partition(".")
    return f"${whole}.{fraction:0<2}"


def warning(event: Warned) -> Line:
    return [("warning", "bold yellow"), f": {event.message}"]
