"""One connection to a store's file, shared among threads. All its failures are `StoreError`s."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Final, TypeVar

from flowc.engine.stores.sqlite.failures import Failure, code_of, explained
from flowc.engine.stores.sqlite.schema import prepare, version_of

LOCK_SECONDS: Final = 10.0
"""How long another process may keep the store locked before this one gives up."""
QUIET_SECONDS: Final = 2.0
"""How long it waits before it says so."""
_ATTEMPT_MILLISECONDS: Final = 100
"""SQLite's own waiting is deaf to Ctrl-C, and looks ever more rarely, so it is done in spells."""

T = TypeVar("T")


class Database:
    """As a context manager, a transaction. Every durable step takes one, so it is no generator."""

    def __init__(self, name: Path) -> None:
        self.name, self.path = name, name.resolve()
        self.lock = threading.RLock()
        self._cursor: sqlite3.Cursor | None = None
        self._on_rollback: list[Callable[[], None]] = []

    def __enter__(self) -> None:
        self.lock.acquire()
        try:
            self._patiently(self._begin)
        except BaseException:
            self._roll_back()
            self.lock.release()
            raise

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            if isinstance(error, Failure):
                raise error
            if error is None:
                self.cursor.execute("COMMIT")
                self._on_rollback.clear()
        except (sqlite3.Error, OSError) as failure:
            raise explained(failure, self.name, self.path) from failure
        finally:
            try:
                self._roll_back()
            finally:
                self.lock.release()

    @property
    def cursor(self) -> sqlite3.Cursor:
        """For use within a transaction."""
        return self._cursor or self._open()

    def on_rollback(self, callback: Callable[[], None]) -> None:
        self._on_rollback.append(callback)

    def read(self, query: str, *parameters: object) -> list[Any]:
        """A store that has no file yet has no rows, and is not made by looking."""

        def fetch() -> list[Any]:
            if self._cursor is None and not self.path.exists():
                return []
            if self._cursor is None and self._is_sealed():
                return self._read_sealed(query, parameters)
            return self.cursor.execute(query, parameters).fetchall()

        with self.lock:
            return self._patiently(fetch)

    def write(self, statement: str, *parameters: object) -> int:
        return self.cursor.execute(statement, parameters).rowcount

    def draw_ticket(self) -> None:
        return None

    def try_to_write(self, statement: str, *parameters: object) -> bool:
        with self.lock:
            try:
                self.write(statement, *parameters)
            except (sqlite3.Error, OSError):
                return False
        return True

    def close(self) -> None:
        with self.lock:
            if self._cursor:
                self._cursor.connection.close()
            self._cursor = None

    def _open(self) -> sqlite3.Cursor:
        if self._is_sealed():
            # SQLite would leave read-only files beside it, to be in the way once it is writable.
            raise PermissionError("it is read-only")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self.path,
            timeout=_ATTEMPT_MILLISECONDS / 1000,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            prepare(connection, self.path)
        except BaseException:
            connection.close()
            raise
        self._cursor = connection.cursor()
        return self._cursor

    def _is_sealed(self) -> bool:
        """Whether the file is read-only, and has no log: nobody has it open, and it is complete."""
        is_writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        return not is_writable and self.path.is_file() and not Path(f"{self.path}-wal").exists()

    def _read_sealed(self, query: str, parameters: tuple[object, ...]) -> list[Any]:
        """The connection is not kept, as it would never notice a change."""
        with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as connection:
            has_tables = version_of(connection, self.path) > 0
            return connection.execute(query, parameters).fetchall() if has_tables else []

    def _begin(self) -> None:
        self.cursor.execute("BEGIN IMMEDIATE")

    def _roll_back(self) -> None:
        """Whatever has not been committed."""
        if self._cursor and self._cursor.connection.in_transaction:
            self._cursor.connection.rollback()
        while self._on_rollback:
            self._on_rollback.pop()()

    def _patiently(self, attempt: Callable[[], T]) -> T:
        began, has_warned = time.monotonic(), False
        while True:
            try:
                return attempt()
            except (sqlite3.Error, OSError) as failure:
                waited = time.monotonic() - began
                if code_of(failure) != sqlite3.SQLITE_BUSY or waited > LOCK_SECONDS:
                    if code_of(failure) == sqlite3.SQLITE_READONLY:
                        self.close()  # A connection that was opened read-only stays so.
                    raise explained(failure, self.name, self.path) from failure
            if waited > QUIET_SECONDS and not has_warned:
                has_warned = True
                logging.getLogger("flowc").warning(
                    "Waiting up to %g s for another process to unlock %s.", LOCK_SECONDS, self.name
                )
            time.sleep(0.001)  # SQLite refuses some locks without waiting at all.
