"""When a flow starts by itself. A deployment stores these; the interpreter never reads them."""

from typing import Literal

from flowc.compiler.ir.node import Json, Node, omitted


class Schedule(Node):
    """It has either `every` or `cron`."""

    flow: str
    every: int | None = omitted(None)
    """Seconds. The ticks are its multiples since the Unix epoch."""
    cron: str | None = omitted(None)
    timezone: str = omitted("UTC")
    inputs: dict[str, Json] = omitted({})
    on_missed: Literal["run", "skip"] = omitted("run")
    on_overlap: Literal["run", "skip"] = omitted("skip")
