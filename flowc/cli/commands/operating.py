"""The commands that look after a store."""

import sys
from typing import Unpack

from click import argument, command, option

from flowc.cli.commands.options import (
    json_option,
    store_option,
)
from flowc.cli.shell import Common, open_shell


@command()
@argument("path", metavar="FOLDER_OR_FILE", help="A folder of .flow files, or one file.")
@store_option
@json_option
def deploy(path: str, **common: Unpack[Common]) -> None:
    """Register flows and their schedules in a store, by name and version."""
    from flowc.cli.actions import working

    with open_shell(**common) as shell:
        working.deploy(shell, path)


@command()
@argument("old", help="A .flow file, compiled IR, or a run's id.")
@argument("new", help="A .flow file, or compiled IR.")
@store_option
@json_option
def diff(old: str, new: str, **common: Unpack[Common]) -> None:
    """Say what a new version changes, and which runs could move to it."""
    from flowc.cli.actions import differences

    with open_shell(**common) as shell:
        sys.exit(differences.diff(shell, old, new))


@command()
@argument("new", help="The new version: a .flow file, or compiled IR.")
@argument("runs", nargs=-1, metavar="[RUN]...", help="By default, that file's waiting runs.")
@option("--from", "old", metavar="OLD", help="Take the runs of this version, from any file.")
@option("--dry-run", is_flag=True, help="Only say which could move.")
@store_option
@json_option
def migrate(
    new: str, runs: tuple[str, ...], old: str | None, dry_run: bool, **common: Unpack[Common]
) -> None:
    """Move waiting runs to a new version of their flow."""
    from flowc.cli.actions.migrating import move_runs

    with open_shell(**common) as shell:
        sys.exit(move_runs(shell, new, runs, old, dry_run))


@command()
@argument("folder", help="Its text and Markdown files are read, at any depth.")
@argument("file", required=False, help="The .flow file that declares the index.")
@option("--index", metavar="NAME", help="By default, the only one that the file uses.")
@option("--rebuild", is_flag=True, help="Empty the index first, as a new embedder needs.")
@store_option
@json_option
def ingest(
    folder: str, file: str | None, index: str | None, rebuild: bool, **common: Unpack[Common]
) -> None:
    """Make an index hold a folder's documents, and nothing else."""
    from flowc.cli.actions import ingesting

    with open_shell(**common) as shell:
        ingesting.ingest(shell, folder, file, index, rebuild)


@command()
@argument("source", help="A SQLite store, such as .flowc/runs.db.")
@argument("target", help="The postgresql:// URL of a store that holds nothing yet.")
@json_option
def copy(source: str, target: str, as_json: bool) -> None:
    """Copy a SQLite store to PostgreSQL, waiting runs included."""
    from flowc.cli.actions import copying

    with open_shell(as_json) as shell:
        copying.copy(shell, source, target)


COMMANDS = (deploy, diff, migrate, ingest, copy)
