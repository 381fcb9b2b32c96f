"""`flowc worker`."""

from click import command


@command()
def worker() -> None:
    raise NotImplementedError
