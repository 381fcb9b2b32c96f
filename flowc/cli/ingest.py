"""The command that fills an index."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from click import argument, command, option

from flowc.cli.options import json_option, store_option
from flowc.cli.shell import Shell, open_shell


@command()
@argument("folder", help="Its text and Markdown files are read, at any depth.")
@argument("file", required=False, help="The .flow file that declares the index.")
@option("--index", metavar="NAME", help="By default, the only one that the file uses.")
@option("--rebuild", is_flag=True, help="Empty the index first, as a new embedder needs.")
@store_option
@json_option
def ingest(
    folder: str,
    file: str | None,
    index: str | None,
    rebuild: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Make an index hold a folder's documents, and nothing else."""
    from dataclasses import asdict

    from flowc.cli.compiling import load_with_warnings
    from flowc.runtime import ingesting
    from flowc.runtime.engine import DEFAULT_STORE, Engine

    with open_shell(as_json, store) as shell:
        flow = load_with_warnings(shell, file, None) if file else None
        with Engine(shell.store or DEFAULT_STORE) as engine, _progress(shell) as show:
            report = ingesting.ingest(
                engine, folder, flow, index=index, rebuild=rebuild, on_progress=show
            )
        if as_json:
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
