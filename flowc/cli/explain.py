"""`flowc explain`."""

from click import command


@command()
def explain() -> None:
    raise NotImplementedError
