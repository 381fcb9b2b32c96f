"""Where a run stands, and what can be done about it."""

import time
from collections.abc import Iterator

from flowc.binding.allowances import SpentBudget, flag_for, spent_budgets
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal.channels import Channel, Line
from flowc.cli.wording.phrases import STATUS_STYLES, counted, in_full, moment, spending
from flowc.cli.wording.questions import posed, ways_to_answer
from flowc.engine.errors import RunFailed
from flowc.engine.views import Run

_MOST_QUESTIONS = 20
_FIRST_ALLOWANCE = {"max_cost": 1, "max_total_tokens": 10_000}


def report(shell: Shell, run: Run, model: str | None) -> Exit:
    """Say how a command that advanced the run has left it."""
    succeeded = run.status in ("completed", "stopped")
    if shell.as_json:
        shell.results.write_json(run.to_json())
    elif not succeeded:
        shell.messages.say_lines([headline(run), *next_steps(shell, shell.messages, run, model)])
    else:
        if shell.messages.is_terminal:
            shell.messages.say(*headline(run), (f" ({spending(run.usage)})", "dim"))
        if run.output is not None:
            shell.results.write(in_full(run.output))
        shell.messages.say_lines(artifacts(shell, run))
    return Exit.OK if succeeded else Exit.WAITING if run.status == "waiting" else Exit.FAILED


def headline(run: Run) -> Line:
    return [f"Run {run.id}: ", (run.status, f"bold {STATUS_STYLES[run.status]}")]


def artifacts(shell: Shell, run: Run) -> Iterator[Line]:
    for media in run.artifacts:
        yield [
            f"Artifact {media.name or media.id}: {media.type}, {counted(len(media.data), 'byte')}"
        ]
    if run.artifacts:
        yield ["To save as files: ", (shell.command("artifacts", run.id), "cyan")]


def next_steps(
    shell: Shell, channel: Channel, run: Run, model: str | None = None
) -> Iterator[Line]:
    if run.error:
        yield from _failure(run.error)
        yield from _way_on(shell, run.id, model)
    for question in run.waiting[:_MOST_QUESTIONS]:
        yield [""]
        yield from posed(question, channel.width)
        yield from ways_to_answer(shell, run.id, question)
    if (unlisted := len(run.waiting) - _MOST_QUESTIONS) > 0:
        command = shell.command("show", run.id, options=["--json"])
        yield [f"\nAnd {counted(unlisted, 'more question')}: ", (command, "cyan")]
    if run.status == "interrupted":
        yield resuming(shell, run.id, "To go on", model)
    elif run.status == "waiting" and run.wake_at is not None:
        tense = "is" if run.wake_at > time.time() else "was"
        yield [f"\nIts next timer {tense} due at {moment(run.wake_at)}."]
        yield resuming(shell, run.id, "To go on once it is due", model)


def resuming(shell: Shell, run_id: str, purpose: str, model: str | None, *flags: str) -> Line:
    options = [*flags, *(["--model", model] if model else [])]
    return [f"{purpose}: ", (shell.command("resume", run_id, options=options), "cyan")]


def _way_on(shell: Shell, run_id: str, model: str | None) -> Iterator[Line]:
    with shell.engine() as engine:
        prospect = engine._core.archive.prospect(run_id)
        more = _more_for(spent_budgets(engine._core.archive.replica(run_id).interpreter))
    match prospect:
        case "goes on" if more:
            yield resuming(shell, run_id, "To go on with a larger budget", model, *more)
        case "goes on":
            yield resuming(shell, run_id, "To go on from that step", model)
        case "needs force":
            yield ["A catch, finally or undo has reacted to the error, and what it did stays done."]
            yield resuming(shell, run_id, "To go on from that step anyway", model, "--force", *more)
        case "fails again":
            yield ["No call caused this error, so resuming the run would only repeat it."]


def _more_for(spent: list[SpentBudget]) -> list[str]:
    """The flags for twice what has been used."""
    used = sorted((budget.used[kind], kind) for budget in spent for kind in budget.reached)
    totals = {kind: 2 * amount or _FIRST_ALLOWANCE[kind] for amount, kind in used}
    return [word for kind, total in totals.items() for word in (flag_for(kind), str(total))]


def _failure(error: RunFailed) -> Iterator[Line]:
    yield [(error.kind, "bold red"), f": {error.message}"]
    place = f"{error.file}:{error.line}" if error.line else error.file
    if where := ", ".join(filter(None, [place, error.step and f"step {error.step}"])):
        yield [("  --> ", "bold blue"), where]
