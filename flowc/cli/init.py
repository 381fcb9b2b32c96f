"""`flowc init`."""

from click import command


@command()
def init() -> None:
    raise NotImplementedError
