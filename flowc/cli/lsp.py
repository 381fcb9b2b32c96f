"""`flowc lsp`."""

from click import command


@command()
def lsp() -> None:
    raise NotImplementedError
