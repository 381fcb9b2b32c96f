"""`flowc migrate`."""

from click import command


@command()
def migrate() -> None:
    raise NotImplementedError
