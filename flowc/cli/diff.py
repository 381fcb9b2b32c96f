"""`flowc diff`."""

import sys

from click import argument, command

from flowc.cli.options import json_option, store_option
from flowc.cli.shell import open_shell


@command()
@argument("old", help="A .flow file, compiled IR, or a run's id.")
@argument("new", help="A .flow file, or compiled IR.")
@store_option
@json_option
def diff(old: str, new: str, store: str | None, as_json: bool) -> None:
    """Say what a new version changes, and which runs could move to it."""
    from flowc.cli import differences

    with open_shell(as_json, store) as shell:
        sys.exit(differences.diff(shell, old, new))
