"""`flowc fmt`."""

from click import command


@command()
def fmt() -> None:
    raise NotImplementedError
