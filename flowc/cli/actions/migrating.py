"""What `flowc migrate` does and prints."""

from collections.abc import Sequence
from dataclasses import asdict

from flowc.cli.actions.compiling import load_with_warnings
from flowc.cli.shell import Exit, Shell
from flowc.cli.wording.phrases import counted

_VERDICTS = {
    "moved": ("moved", "green"),
    "movable": ("can move", "green"),
    "current": ("has this version already", "dim"),
    "refused": ("cannot move", "red"),
}


def move_runs(
    shell: Shell, new: str, run_ids: Sequence[str], old: str | None, dry_run: bool
) -> Exit:
    flow = load_with_warnings(shell, new, None)
    before = load_with_warnings(shell, old, None) if old else None
    with shell.engine() as engine:
        migrations = engine.migrate(flow, run_ids or None, old=before, dry_run=dry_run)
    statuses: list[str] = [migration.status for migration in migrations]
    if shell.as_json:
        shell.results.write_json([asdict(migration) for migration in migrations])
    elif migrations:
        shell.results.say_lines(
            [f"{it.id} ", _VERDICTS[it.status], f": {it.reason}" if it.reason else ""]
            for it in migrations
        )
        verb, status = ("Would move", "movable") if dry_run else ("Moved", "moved")
        shell.messages.say(f"{verb} {statuses.count(status)} of {counted(len(statuses), 'run')}.")
    else:
        hint = "" if old else " For those of another file, name them, or pass --from."
        shell.messages.say(f"No run of {old or new} is waiting in {shell.store_name}.{hint}")
    return Exit.FAILED if "refused" in statuses else Exit.OK
