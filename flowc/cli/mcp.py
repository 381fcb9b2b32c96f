"""`flowc mcp`."""

from click import command


@command()
def mcp() -> None:
    raise NotImplementedError
