"""`flowc schedules`."""

from click import command


@command()
def schedules() -> None:
    raise NotImplementedError
