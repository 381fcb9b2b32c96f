"""`flowc diff`."""

from click import command


@command()
def diff() -> None:
    raise NotImplementedError
