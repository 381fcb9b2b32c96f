"""`flowc init`."""

from pathlib import Path

import click
from click import argument, command

from flowc.cli.options import json_option, unused_store_option
from flowc.cli.shell import open_shell


@command()
@argument(
    "folder",
    default=".",
    type=click.Path(readable=False, path_type=Path),
    help="Made if it is missing. By default, the current one.",
)
@unused_store_option
@json_option
def init(folder: Path, as_json: bool) -> None:
    """Write a starter project, with tests that need no key."""
    from flowc.cli import initialising

    with open_shell(as_json) as shell:
        initialising.init(shell, folder)
