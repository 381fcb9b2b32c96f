"""Where a run's tokens and money went."""

from flowc.cli.terminal.channels import Line
from flowc.cli.wording.phrases import dollars
from flowc.engine.spending import Usage
from flowc.engine.views import Run

USAGE_HEADINGS = ("BY", "NAME", "REQUESTS", "INPUT", "OUTPUT", "COST")


def breakdown(run: Run) -> list[Line]:
    if not run.usage.model_calls:
        return []
    by_step = {name: total.usage for name, total in run.by_step.items()}
    groups = {"step": by_step, "agent": run.by_agent, "model": run.by_model}
    return [
        [by, name, *_amounts(usage)]
        for by, group in groups.items()
        for name, usage in group.items()
        if usage.model_calls
    ]


def _amounts(usage: Usage) -> list[str]:
    counts = (usage.model_calls, usage.input_tokens, usage.output_tokens)
    cost = "unknown" if usage.cost is None else dollars(usage.cost)
    return [*("unknown" if count is None else f"{count:,}" for count in counts), cost]
