"""`flowc deploy`."""

from click import command


@command()
def deploy() -> None:
    raise NotImplementedError
