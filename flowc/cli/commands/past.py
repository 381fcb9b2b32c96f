"""The commands that work on stored runs."""

import sys
from pathlib import Path
from typing import Unpack

import click
from click import argument, command, option

from flowc.cli.commands.options import (
    json_option,
    model_option,
    output_option,
    run_argument,
    store_option,
    temporal_option,
)
from flowc.cli.shell import Common, open_shell


@command()
@option(
    "--limit",
    type=click.IntRange(1, 10**9),
    default=20,
    show_default=True,
    metavar="N",
    help="How many to list.",
)
@store_option
@json_option
def runs(limit: int, **common: Unpack[Common]) -> None:
    """List runs, the newest first."""
    from flowc.cli.actions import browsing

    with open_shell(**common) as shell:
        browsing.list_runs(shell, limit)


@command()
@run_argument
@store_option
@json_option
def show(run: str, **common: Unpack[Common]) -> None:
    """Show a run's timeline, values, questions and usage."""
    from flowc.cli.actions import browsing

    with open_shell(**common) as shell:
        browsing.show_run(shell, run)


@click.command()
@run_argument
@click.option(
    "--output",
    "-o",
    "folder",
    type=click.Path(readable=False, path_type=Path),
    default=".",
    metavar="FOLDER",
    help="Where to save them. By default, the current folder.",
)
@store_option
@json_option
def artifacts(run: str, folder: Path, **common: Unpack[Common]) -> None:
    """Save a run's images and PDFs as files, and print their paths."""
    from flowc.cli.actions import artifacts

    with open_shell(**common) as shell:
        artifacts.save(shell, run, folder)


@command()
@run_argument
@output_option
@store_option
@json_option
def export(run: str, output: Path | None, **common: Unpack[Common]) -> None:
    """Print a run as one file: its graph, inputs and journal."""
    from flowc.cli.actions import revisiting

    with open_shell(**common) as shell:
        revisiting.export(shell, run, output)


@command()
@argument("recording", metavar="EXPORT_OR_RUN", help="A file that export wrote, or a run's id.")
@argument("file", required=False, help="By default, the one that the run came from.")
@option("--flow", metavar="NAME", help="By default, the run's own.")
@store_option
@json_option
def replay(recording: str, file: str | None, flow: str | None, **common: Unpack[Common]) -> None:
    """Compare a run with today's source, calling no tool or model."""
    from flowc.cli.actions import revisiting

    with open_shell(**common) as shell:
        sys.exit(revisiting.replay(shell, recording, file, flow))


@command()
@run_argument
@option("--at", required=True, metavar="STEP", help="A path that show prints, or a step's name.")
@option(
    "--set",
    "assignments",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a variable: text for a str, else JSON, or @PATH. May be repeated.",
)
@option("--id", metavar="ID", help="The new run's id.")
@model_option
@store_option
@temporal_option
@json_option
def fork(
    run: str,
    at: str,
    assignments: tuple[str, ...],
    id: str | None,
    model: str | None,
    **common: Unpack[Common],
) -> None:
    """Go on from just before a step, as a new run."""
    from flowc.cli.actions import revisiting

    with open_shell(**common) as shell:
        revisiting.fork(shell, run, at, list(assignments), id, model)


@command()
@option("--older-than", required=True, metavar="DURATION", help="Such as 90s, 15m, 12h or 30d.")
@option("--dry-run", is_flag=True, help="Only list them.")
@store_option
@json_option
def prune(older_than: str, dry_run: bool, **common: Unpack[Common]) -> None:
    """Delete the runs that finished longer ago than that."""
    from flowc.cli.actions import revisiting

    with open_shell(**common) as shell:
        revisiting.prune(shell, older_than, dry_run)


COMMANDS = (runs, show, artifacts, export, replay, fork, prune)
