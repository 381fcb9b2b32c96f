"""The names by which the IR speaks of starting other runs."""

from typing import Final

SUCCESSOR_INPUTS: Final = "inputs"
"""Beside `status` and `output`, in the ending of a run that restarts."""
SCOPES_CELL: Final = "@scopes"


def graph_for(step: str, flow: str) -> str:
    """The graph of a `start` or a `restart` of this flow."""
    return f"{step}:{flow}"


def step_of(graph: str) -> tuple[str, str] | None:
    """The step and the flow that `graph_for` was given."""
    step, _, flow = graph.partition(":")
    return (step, flow) if flow and step in ("start", "restart") else None
