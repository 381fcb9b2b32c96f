"""Shows and changes the stored schedules."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from flowc.cli.shell import Shell
from flowc.cli.terminal.channels import Line
from flowc.cli.wording.phrases import moment
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.schedules import Schedule
from flowc.scheduling.ticking import GRACE_SECONDS
from flowc.scheduling.timetable import Standing, Timetable

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def list_schedules(shell: Shell) -> None:
    with _timetable(shell) as timetable:
        found = timetable.all()
    if shell.as_json:
        shell.results.write_json([_to_json(standing) for standing in found])
    elif not found:
        store = shell.store_name
        shell.messages.say(f"There are no schedules in {store}. `flowc deploy` stores a file's.")
    else:
        headings = ("SCHEDULE", "FLOW", "WHEN", "NEXT", "LAST", "OUTCOME")
        shell.results.table(headings, map(_row, found))
        for standing in found:
            if standing.last and standing.last.reason:
                last = standing.last
                shell.results.say(f"{standing.name} was {last.outcome}: {last.reason}")
        if any(not it.paused and it.due < time.time() - GRACE_SECONDS for it in found):
            command = (shell.command("worker"), "cyan")
            shell.messages.say("A tick is overdue. Ticks need a server or a worker: ", command)


def pause(shell: Shell, name: str) -> None:
    with _timetable(shell) as timetable:
        _report(shell, timetable.pause(name), f"Paused {name}.")


def resume(shell: Shell, name: str) -> None:
    with _timetable(shell) as timetable:
        standing = timetable.resume(name, time.time())
    _report(shell, standing, f"Resumed {name}. Its next tick is at {moment(standing.due)}.")


def delete(shell: Shell, name: str) -> None:
    with _timetable(shell) as timetable:
        standing = timetable.delete(name)
    _report(shell, standing, f"Deleted {name}. Remove it from its file, or a deploy restores it.")


@contextmanager
def _timetable(shell: Shell) -> Iterator[Timetable]:
    with shell.engine() as engine:
        yield Timetable(engine._core.store)


def _report(shell: Shell, standing: Standing, words: str) -> None:
    if shell.as_json:
        shell.results.write_json(_to_json(standing))
    else:
        shell.messages.say(words)


def _to_json(standing: Standing) -> dict[str, Json]:
    return {
        "name": standing.name,
        **dict(standing.schedule),
        "paused": standing.paused,
        "next_at": None if standing.paused else standing.due,
        "last": asdict(standing.last) if standing.last else None,
    }


def _row(standing: Standing) -> Line:
    last = standing.last
    outcome = " ".join(filter(None, (last.outcome, last.run))) if last else ""
    return [
        standing.name,
        standing.schedule.flow,
        _when(standing.schedule),
        ("paused", "yellow") if standing.paused else moment(standing.due),
        moment(last.at) if last else "",
        (outcome, "red") if outcome == "refused" else outcome,
    ]


def _when(schedule: Schedule) -> str:
    if not (every := schedule.every):
        return f"{schedule.cron} ({schedule.timezone})"
    return next(f"every {every // size}{unit}" for unit, size in _UNITS.items() if not every % size)
