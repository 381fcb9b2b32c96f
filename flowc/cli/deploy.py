"""`flowc deploy`."""

from click import argument, command

from flowc.cli.options import json_option, store_option
from flowc.cli.shell import open_shell


@command()
@argument("path", metavar="FOLDER_OR_FILE", help="A folder of .flow files, or one file.")
@store_option
@json_option
def deploy(path: str, store: str | None, as_json: bool) -> None:
    """Register flows and their schedules in a store, by name and version."""
    from flowc.cli import working

    with open_shell(as_json, store) as shell:
        working.deploy(shell, path)
