"""What a SQL store asks of its database. A parameter is written `?`."""

import threading
from collections.abc import Callable
from typing import Any, Protocol


class Database(Protocol):
    """As a context manager, a transaction.

    From its first statement to its end, it holds the one write lock of the whole store. So what it
    has read stays true, except that the live owner of a run may append to that run's journal.
    """

    lock: threading.RLock
    """A transaction's thread holds it."""

    def __enter__(self) -> None: ...

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any, /) -> None: ...

    def read(self, query: str, *parameters: object) -> list[Any]: ...

    def write(self, statement: str, *parameters: object) -> int:
        """Returns how many rows it changed."""

    def draw_ticket(self) -> int | None:
        """A number greater than all before it. None if the table that takes it draws its own."""

    def try_to_write(self, statement: str, *parameters: object) -> bool:
        """A transaction of one statement, which gives up quickly and quietly."""

    def on_rollback(self, callback: Callable[[], None]) -> None: ...

    def close(self) -> None: ...
