"""`flowc migrate`, and its options."""

import sys

from click import argument, command, option

from flowc.cli.options import json_option, store_option
from flowc.cli.shell import open_shell


@command()
@argument("new", help="The new version: a .flow file, or compiled IR.")
@argument("runs", nargs=-1, metavar="[RUN]...", help="By default, that file's waiting runs.")
@option("--from", "old", metavar="OLD", help="Take the runs of this version, from any file.")
@option("--dry-run", is_flag=True, help="Only say which could move.")
@store_option
@json_option
def migrate(
    new: str,
    runs: tuple[str, ...],
    old: str | None,
    dry_run: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Move waiting runs to a new version of their flow."""
    from flowc.cli.migrating import move_runs

    with open_shell(as_json, store) as shell:
        sys.exit(move_runs(shell, new, runs, old, dry_run))
