"""`flowc ui`."""

from click import command


@command()
def ui() -> None:
    raise NotImplementedError
