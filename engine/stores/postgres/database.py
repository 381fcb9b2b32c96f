"""Transactions on a PostgreSQL store. All their failures are `StoreError`s.

A transaction begins at its first statement, by taking the store's write lock, so no two deadlock
and a caller may check and then write. It remembers its statements. If its connection drops, it does
them again on a new one, and goes on only if each gives what it gave before.
"""

import itertools
import re
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, Final, TypeAlias, TypeVar

import psycopg

from flowc.engine.errors import StoreError
from flowc.engine.stores.postgres.failures import explained
from flowc.engine.stores.postgres.pool import Connection, Pool
from flowc.engine.stores.postgres.schema import TAKE_WRITE_LOCK, Migrations, migrate

_Result: TypeAlias = tuple[list[Any], int]
"""The rows, and how many were changed."""
T = TypeVar("T")

_KEEP_TICKET: Final = "SELECT TRUE FROM setval('tickets', greatest(nextval('tickets'), ?))"
"""A crash can take a sequence back to before a ticket that a transaction still holds."""


class Database:
    def __init__(self, url: str, name: str) -> None:
        self._pool = Pool(url, name)
        self.url, self.name, self.connect = url, name, self._pool.connect
        self.lock = threading.RLock()
        self._writer, self._number = uuid.uuid4().hex, 0

        # Of the transaction:
        self._thread: int | None = None
        self._connection: Connection | None = None
        self._done: list[tuple[str, Sequence[object], _Result]] = []
        self._failure: StoreError | None = None
        self._has_written = self._is_in_doubt = False
        self._on_rollback: list[Callable[[], None]] = []
        self.before_commit: Callable[[], None] | None = None
        self.after_commit: dict[object, Callable[[], None]] = {}

    def __enter__(self) -> None:
        self.lock.acquire()
        if self._thread:
            self.lock.release()
            raise StoreError(f"cannot use the store {self.name}: a transaction is already open")
        self._thread = threading.get_ident()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            if error is None:
                self._finish()
        finally:
            self._let_go()
            self._thread = self._failure = self.before_commit = None
            self._done, self.after_commit = [], {}
            self._has_written = self._is_in_doubt = False
            try:
                while self._on_rollback:
                    self._on_rollback.pop()()
            finally:
                self.lock.release()

    def on_rollback(self, callback: Callable[[], None]) -> None:
        self._on_rollback.append(callback)

    def read(self, query: str, *parameters: object) -> list[Any]:
        if self._thread == threading.get_ident():
            return self._do(query, parameters)[0]
        return self._pool.patiently(partial(self._alone, query, parameters))[0]

    def write(self, statement: str, *parameters: object) -> int:
        self._has_written = True
        return self._do(statement, parameters)[1]

    def write_returning(self, statement: str, *parameters: object) -> list[Any]:
        self._has_written = True
        return self._do(statement, parameters)[0]

    def write_last(self, statement: str, *parameters: object) -> list[Any]:
        """If it is also the first, it is a transaction of one round trip, without the write lock.

        So it must be safe to do twice, and beside any other transaction.
        """
        if self._done:
            return self.write_returning(statement, *parameters)
        return self._pool.patiently(partial(self._alone, statement, parameters))[0]

    def draw_ticket(self) -> int:
        draw = "SELECT nextval('tickets')"
        ticket: int = self._within(lambda connection: _execute(connection, draw, ()))[0][0][0]
        self._done.append((_KEEP_TICKET, (ticket,), ([(True,)], 1)))
        return ticket

    def try_to_write(self, statement: str, *parameters: object) -> bool:
        try:
            if self._thread == threading.get_ident() and self._done:
                return False  # It might wait for a row that this very thread has locked.
            self._alone(statement, parameters)
        except (psycopg.Error, StoreError):
            return False
        return True

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """From the pool, in autocommit, for tables that are not the store's own."""
        connection = self._pool.patiently(self._pool.take_sound)
        try:
            yield connection
        except psycopg.Error as failure:
            raise explained(failure, self.name) from failure
        finally:
            self._pool.give_back(connection)

    def migrate(self, part: str, migrations: Migrations) -> None:
        with self.connection() as connection:
            migrate(connection, self.name, part, migrations)

    def patiently(self, attempt: Callable[[], T]) -> T:
        return self._pool.patiently(attempt)

    def close(self) -> None:
        self._pool.close()

    def _alone(self, statement: str, parameters: Sequence[object]) -> _Result:
        connection = self._pool.take()
        try:
            return _execute(connection, statement, parameters)
        finally:
            self._pool.give_back(connection)

    def _do(self, statement: str, parameters: Sequence[object]) -> _Result:
        assert self._thread == threading.get_ident(), "a write needs a transaction"
        result = self._within(lambda connection: _execute(connection, statement, parameters))
        self._done.append((statement, parameters, result))
        return result

    def _within(self, work: Callable[[Connection], T]) -> T:
        def attempt() -> T:
            try:
                return work(self._connection or self._begin())
            except BaseException:
                self._let_go()
                raise

        if self._failure:
            raise self._failure
        try:
            return self._pool.patiently(attempt)
        except StoreError as failure:
            self._failure = failure
            raise

    def _begin(self) -> Connection:
        connection = self._connection = self._pool.take()
        connection.execute(f"BEGIN; {TAKE_WRITE_LOCK}", prepare=False)
        if self._is_in_doubt:  # Having the lock, we know that the earlier attempt has ended.
            query = "SELECT 1 FROM commits WHERE writer = ? AND number = ?"
            if _execute(connection, query, (self._writer, self._number))[0]:
                return connection
        for statement, parameters, result in self._done:
            if _execute(connection, statement, parameters) != result:
                raise StoreError(
                    f"cannot use the store {self.name}: the connection dropped, and another "
                    "process changed the same records meanwhile. Try again."
                )
        return connection

    def _finish(self) -> None:
        if self.before_commit:
            self.before_commit()
        if self._has_written or self._failure:
            self._number += 1
            self._within(self._commit)
        self._on_rollback.clear()
        for callback in self.after_commit.values():
            callback()

    def _commit(self, connection: Connection) -> None:
        self._is_in_doubt = True
        connection.execute(
            f"INSERT INTO commits VALUES ('{self._writer}', {self._number}, now()) ON CONFLICT"
            " (writer) DO UPDATE SET number = excluded.number, at = excluded.at; COMMIT",
            prepare=False,
        )

    def _let_go(self) -> None:
        """Undoes whatever has not been committed."""
        if connection := self._connection:
            self._connection = None
            try:
                with suppress(psycopg.Error):
                    # A rollback makes psycopg forget the statements that it has prepared.
                    (connection.rollback if self._has_written else connection.commit)()
            finally:
                self._pool.give_back(connection)


def _execute(connection: Connection, statement: str, parameters: Sequence[object]) -> _Result:
    cursor = psycopg.RawCursor(connection).execute(_numbered(statement), parameters)
    return cursor.fetchall() if cursor.rownumber is not None else [], cursor.rowcount


@lru_cache(maxsize=512)
def _numbered(statement: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()
