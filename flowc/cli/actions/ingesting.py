"""What `flowc ingest` does and prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from flowc.cli.actions.compiling import load_with_warnings
from flowc.cli.shell import Shell
from flowc.runtime import ingesting


def ingest(shell: Shell, folder: str, file: str | None, index: str | None, rebuild: bool) -> None:
    flow = load_with_warnings(shell, file, None) if file else None
    with shell.engine() as engine, _progress(shell) as show:
        report = ingesting.ingest(
            engine, folder, flow, index=index, rebuild=rebuild, on_progress=show
        )
    if shell.as_json:
        shell.results.write_json(asdict(report))
        return
    for source, reason in report.skipped.items():
        shell.messages.say(("warning", "bold yellow"), f": skipped {source}: {reason}")
    fates = ("added", "changed", "removed", "unchanged", "skipped")
    files = ", ".join(f"{len(them)} {it}" for it in fates if (them := getattr(report, it)))
    passages = f"{report.passages:,} passage{'' if report.passages == 1 else 's'}"
    shell.results.say(f"{report.index} holds {passages}. Files: {files}.")


@contextmanager
def _progress(shell: Shell) -> Iterator[Callable[[int, int], object]]:
    from rich.progress import MofNCompleteColumn, Progress

    console = shell.messages.console
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Ingesting", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
