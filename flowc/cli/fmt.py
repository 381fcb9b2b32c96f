"""`flowc fmt` and its options."""

import sys

from click import argument, command, option

from flowc.cli.options import json_option, unused_store_option
from flowc.cli.shell import open_shell


@command()
@argument(
    "paths",
    nargs=-1,
    metavar="[PATH]...",
    help="Files, folders to search, or - for standard input. By default, this folder.",
)
@option("--check", is_flag=True, help="Write nothing. Exit with 1 if a file would change.")
@option("--diff", is_flag=True, help="As --check, and print the changes.")
@unused_store_option
@json_option
def fmt(paths: tuple[str, ...], check: bool, diff: bool, as_json: bool) -> None:
    """Rewrite .flow files in the one style."""
    from flowc.cli import formatting

    with open_shell(as_json) as shell:
        sys.exit(formatting.fmt(shell, paths or (".",), writes=not (check or diff), diff=diff))
