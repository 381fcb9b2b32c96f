"""`flowc serve`."""

from click import command


@command()
def serve() -> None:
    raise NotImplementedError
