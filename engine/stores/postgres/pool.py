"""Connections to a store's server: how they are made, shared, and made again after an outage.

Not `psycopg_pool`, which connects in the background: to its caller, a wrong password, a missing
database and a store that is too new are all the same timeout.
"""

import logging
import os
import selectors
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final, TypeAlias, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from flowc.engine.errors import StoreError
from flowc.engine.stores.outages import stopped_by_signals, was_stopped_since
from flowc.engine.stores.postgres.failures import explained, is_passing
from flowc.engine.stores.postgres.schema import MIGRATIONS, migrate
from flowc.engine.stores.postgres.text import allow_nul, require_unicode

Connection: TypeAlias = psycopg.Connection[Any]
T = TypeVar("T")

SIZE: Final = 8
OUTAGE_SECONDS: Final = 60.0
"""How long a server that has once answered is waited for."""
_QUIET_SECONDS: Final = 2.0
_DEFAULTS: Final[dict[str, Any]] = {
    "fallback_application_name": "flowc",
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10),
    # So that a server that has gone without a word is noticed.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_SETTINGS: Final = (
    "SET search_path = flowc, public;"
    " SET default_transaction_isolation = 'read committed';"
    # A process that freezes with the write lock is cut off before those who wait for it give up.
    " SET idle_in_transaction_session_timeout = '20s';"
    " SET lock_timeout = '60s';"
    # The server, too, must notice a machine that has gone, or it would keep that one's locks.
    " SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)


class Pool:
    def __init__(self, url: str, name: str) -> None:
        self.url, self.name = url, name
        self._options = _DEFAULTS | _options_in(url, name)
        self._options["client_encoding"] = "utf8"
        self._idle: list[Connection] = []
        self._room = threading.BoundedSemaphore(SIZE)
        self._has_answered = False
        self._down_since: float | None = None

    def connect(self) -> Connection:
        """One that is the caller's own, to close."""
        connection = psycopg.connect(autocommit=True, **self._options)
        try:
            require_unicode(connection, self.name)
            allow_nul(connection)
            connection.execute(_SETTINGS)
            migrate(connection, self.name, "store", MIGRATIONS)
        except BaseException:
            connection.close()
            raise
        self._has_answered = True
        return connection

    def take(self) -> Connection:
        self._room.acquire()
        try:
            return self._idle.pop()
        except IndexError:
            try:
                return self.connect()
            except BaseException:
                self._room.release()
                raise

    def take_sound(self) -> Connection:
        """For work that cannot be tried again. A server says nothing unasked, but for goodbye."""
        while has_news(connection := self.take(), 0):
            connection.close()
            self.give_back(connection)
        return connection

    def give_back(self, connection: Connection) -> None:
        if connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()
        self._room.release()

    def patiently(self, attempt: Callable[[], T]) -> T:
        """Try through an outage. Once one has outlasted the limit, each call soon gives up."""
        try:
            result = attempt()
        except psycopg.Error as failure:
            self._require_passing(failure)
            with stopped_by_signals():
                result = self._sit_out(attempt)
        self._down_since = None
        return result

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _sit_out(self, attempt: Callable[[], T]) -> T:
        since = self._down_since = self._down_since or time.monotonic()
        pause, has_warned = 0.01, False
        while True:
            self.close()  # What ended one connection has most likely ended them all.
            try:
                return attempt()
            except psycopg.Error as failure:
                self._require_passing(failure)
                waited = time.monotonic() - since
                if waited > OUTAGE_SECONDS or was_stopped_since(since):
                    raise explained(failure, self.name) from None
            if waited > _QUIET_SECONDS and not has_warned:
                has_warned = True
                logging.getLogger("flowc").warning(
                    "Waiting up to %g s for %s to come back.", OUTAGE_SECONDS, self.name
                )
            time.sleep(pause)
            pause = min(pause * 2, 0.5)

    def _require_passing(self, failure: psycopg.Error) -> None:
        if not (self._has_answered and is_passing(failure)):
            raise explained(failure, self.name) from None


def has_news(connection: Connection, seconds: float) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(seconds))


def _options_in(url: str, name: str) -> dict[str, Any]:
    """libpq's own complaints quote the URL, or take a part of the password for the host."""
    authority, _, rest = url.partition("://")[2].partition("/")
    with suppress(psycopg.Error, ValueError):
        if authority.count("@") <= 1 and "@" not in rest.partition("?")[0]:
            return conninfo_to_dict(url)
    raise StoreError(
        f"{name} is not a valid URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=..."
        " with libpq's options, and percent-encode any of @ / ? % in the password."
    )
