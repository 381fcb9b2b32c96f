"""Telling a live owner from a dead one, across machines.

Each owner holds an advisory lock on a connection of its own, which the server drops the moment the
process dies. One that is frozen or cut off keeps its lock, so a thread also renews a lease, by the
server's clock. A slow step does not stop that thread. A server that restarts forgets every lock, so
each owner then has one lease in which to come back.
"""

import secrets
import socket
import threading
from contextlib import suppress
from typing import Final

import psycopg

from flowc.engine.errors import StoreError
from flowc.engine.stores.postgres.database import Database
from flowc.engine.stores.postgres.pool import Connection, has_news

LEASE_SECONDS: Final = 60.0
_RETRY_SECONDS: Final = 0.25
_IS_ALIVE: Final = """
    SELECT 1 FROM owners, pg_postmaster_start_time() AS started_at
    WHERE name = ? AND CASE
        WHEN greatest(renewed_at, started_at) < clock_timestamp() - make_interval(secs => ?)
            THEN FALSE
        WHEN renewed_at < started_at THEN TRUE
        ELSE NOT pg_try_advisory_xact_lock_shared(?)
    END"""
_RENEW: Final = (
    "INSERT INTO owners VALUES (%s, now()) ON CONFLICT (name) DO UPDATE SET renewed_at = now()"
)
_SWEEP: Final = """
    DELETE FROM owners WHERE name IN (
        SELECT name FROM owners WHERE renewed_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED);
    DELETE FROM commits WHERE writer IN (
        SELECT writer FROM commits WHERE at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)"""


class Owners:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._own: _Lease | None = None
        self.name: str | None = None

    def join(self) -> str:
        self._own = self._own or _Lease(self._database)
        self.name = self._own.name
        return self.name

    def is_alive(self, name: str) -> bool:
        return bool(self._database.read(_IS_ALIVE, name, LEASE_SECONDS, _lock_of(name)))

    def leave(self) -> None:
        if self._own:
            self._own.close()
        self._own = self.name = None


class _Lease:
    def __init__(self, database: Database) -> None:
        self.name = secrets.token_hex(16)
        self._database = database
        self._closed = threading.Event()
        self._connection = database.patiently(self._attend)
        self._guard = threading.Lock()
        threading.Thread(target=self._keep, name="flowc-lease", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._database.try_to_write("DELETE FROM owners WHERE name = ?", self.name)
        with (
            self._guard,
            suppress(psycopg.Error, OSError),
            socket.socket(fileno=socket.dup(self._connection.fileno())) as duplicate,
        ):
            duplicate.shutdown(socket.SHUT_RDWR)  # Wakes the thread, which closes the connection.

    def _attend(self) -> Connection:
        connection = self._database.connect()
        try:
            connection.execute("SELECT pg_advisory_lock(%s)", (_lock_of(self.name),))
            connection.execute(_RENEW, (self.name,))
            connection.execute(_SWEEP)
        except BaseException:
            connection.close()
            raise
        return connection

    def _keep(self) -> None:
        while not self._closed.is_set():
            was_open = not self._connection.closed
            try:
                if not was_open:
                    self._connection = self._attend()
                    continue
                has_news(self._connection, LEASE_SECONDS / 6)  # It ends early if the server goes.
                if not self._closed.is_set():
                    self._connection.execute(_RENEW, (self.name,))
            except (psycopg.Error, StoreError):
                if not was_open:  # The first try is at once, as this owner now looks dead.
                    self._closed.wait(_RETRY_SECONDS)
        with self._guard:
            self._connection.close()


def _lock_of(name: str) -> int:
    return int(name[:15], 16)
