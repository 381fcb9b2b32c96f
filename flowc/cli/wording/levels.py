"""Each level of each `reduce` in a run."""

import re

from flowc.cli.terminal.channels import Line
from flowc.cli.wording.phrases import duration
from flowc.engine.views import Run

LEVEL_HEADINGS = ("STEP", "LEVEL", "ITEMS", "GROUPS", "REQUESTS", "TOOK")

_VISIT = re.compile(r"#\d+$")
_MOST_ROWS = 30


def levels(run: Run) -> list[Line]:
    counts: dict[str, list[int]] = {}
    for path, passes in run.loops.items():
        counts.setdefault(_VISIT.sub("", path), []).extend(each.count for each in passes)
    rows: list[Line] = []
    for record in run.steps:
        step = _VISIT.sub("", record.path)
        if (record.kind, record.function) == ("fork", "reduce") and counts.get(step):
            groups = record.input
            amounts = counts[step].pop(0), sum(map(len, groups)), len(groups)
            took = record.status if record.seconds is None else duration(record.seconds)
            rows.append([step, *map(str, amounts), str(record.usage.model_calls), took])
    if (left_out := len(rows) - _MOST_ROWS) > 0:
        rows[_MOST_ROWS:] = [["...", "", "", "", "", (f"{left_out} more", "dim")]]
    return rows
