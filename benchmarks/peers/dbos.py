from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS

from benchmarks import durability


@contextmanager
def launched(store: Path) -> Iterator[None]:
    with durability.connect(store):
        pass  # WAL stays with the file. DBOS's own choice, a rollback journal, is slower.
    with launched_on(f"sqlite:///{store}"):
        yield
        durability.require_durable(store)


@contextmanager
def launched_on(url: str) -> Iterator[None]:
    DBOS(config={"name": "bench", "system_database_url": url, "enable_otlp": False})
    DBOS.launch()
    try:
        yield
    finally:
        DBOS.destroy()


def loop() -> Callable[[int], int]:
    @DBOS.step()
    def step(n: int) -> int:
        return n + 1

    @DBOS.workflow()
    def count(steps: int) -> int:
        n = 0
        while n < steps:
            n = step(n)
        return n

    return count
