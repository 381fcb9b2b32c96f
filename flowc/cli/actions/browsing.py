"""`runs` and `show`, which only read."""

from collections.abc import Iterator
from dataclasses import asdict

from flowc.cli.shell import Shell
from flowc.cli.terminal.channels import Line
from flowc.cli.wording.breakdown import USAGE_HEADINGS, breakdown
from flowc.cli.wording.levels import LEVEL_HEADINGS, levels
from flowc.cli.wording.outcomes import artifacts, headline, next_steps
from flowc.cli.wording.phrases import STATUS_STYLES, brief, counted, moment, spending
from flowc.cli.wording.timeline import HEADINGS, timeline
from flowc.compiler.ir.node import Json
from flowc.engine.views import History

_LONGEST_VALUE = 200


def list_runs(shell: Shell, limit: int) -> None:
    with shell.engine() as engine:
        found = engine.list(limit + 1)
    runs = found[:limit]
    if shell.as_json:
        shell.results.write_json([asdict(run) for run in runs])
        return
    if not runs:
        shell.messages.say(f"There are no runs in {shell.store_name}.")
        return
    rows: Iterator[Line] = (
        [
            run.id,
            run.flow,
            (run.status, STATUS_STYLES[run.status]),
            moment(run.started_at),
            moment(run.wake_at) if run.wake_at else "",
        ]
        for run in runs
    )
    shell.results.table(("RUN", "FLOW", "STATUS", "STARTED", "WAKES"), rows)
    shell.results.say_lines(_stall(run.id, run.stalled) for run in runs if run.stalled)
    if len(found) > limit:
        shell.messages.say((f"The newest {counted(limit, 'run')}; --limit lists more.", "dim"))


def show_run(shell: Shell, run_id: str) -> None:
    with shell.engine() as engine:
        history = engine.history(run_id)
        launch = engine._core.store.launch(run_id)
    origin = launch.origin if launch else None
    if shell.as_json:
        forked = {"forked_from": {"run": origin.run, "step": origin.step}} if origin else {}
        shell.results.write_json(_to_json(history) | forked)
        return
    run, out = history.run, shell.results
    out.say(*headline(run))
    if run.stalled:
        out.say(*_stall(run.id, run.stalled))
    out.say(f"Flow {run.flow}, started {moment(history.started_at)}")
    if origin:
        out.say(f"Forked from run {origin.run} at {origin.step}")
    out.say(f"Usage: {spending(run.usage)}")
    out.say_lines(_section("Inputs", history.inputs))
    if rows := timeline(history):
        out.say(("\nTimeline", "bold"))
        out.table(HEADINGS, rows)
    if rows := levels(run):
        out.say(("\nLevels", "bold"))
        out.table(LEVEL_HEADINGS, rows)
    if rows := breakdown(run):
        out.say(("\nUsage", "bold"))
        out.table(USAGE_HEADINGS, rows)
    out.say_lines(_section("Variables", _assigned(history)))
    if run.status in ("completed", "stopped"):
        out.say(("\nOutput", "bold"), f"\n  {brief(run.output, 10 * _LONGEST_VALUE)}")
    out.say_lines(artifacts(shell, run))
    if run.error or run.status == "interrupted":
        out.say("")
    out.say_lines(next_steps(shell, out, run))


def _stall(run_id: str, reason: str) -> Line:
    return [(f"Run {run_id} is stalled", "bold yellow"), f": {reason}"]


def _to_json(history: History) -> dict[str, Json]:
    return history.run.to_json() | {
        "flow": history.run.flow,
        "started_at": history.started_at,
        "inputs": history.inputs,
        "variables": history.variables,
        "by_step": {name: asdict(total) for name, total in history.run.by_step.items()},
        "by_agent": {name: asdict(usage) for name, usage in history.run.by_agent.items()},
        "by_model": {name: asdict(usage) for name, usage in history.run.by_model.items()},
        "journal": [asdict(entry) for entry in history.entries],
    }


def _assigned(history: History) -> dict[str, Json]:
    """The variables, without the inputs that are still as they were given."""
    return {
        name: value
        for name, value in history.variables.items()
        if name not in history.inputs or history.inputs[name] != value
    }


def _section(title: str, values: dict[str, Json]) -> Iterator[Line]:
    if values:
        yield [(f"\n{title}", "bold")]
    for name, value in values.items():
        yield [f"  {name} = {brief(value, _LONGEST_VALUE)}"]
