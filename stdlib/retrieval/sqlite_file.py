"""The file that holds a store's indexes: its tables, their versions, and its transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.stores.sqlite.database import LOCK_SECONDS
from flowc.engine.stores.sqlite.failures import code_of, explained
from flowc.stdlib.retrieval.protocol import RETRIEVAL

APPLICATION_ID: Final = int.from_bytes(b"flix")
SEQ_BITS: Final = 36
"""An entry's `place` is its collection's key, then this many bits that count its writes."""

MIGRATIONS: Final[tuple[tuple[str, ...], ...]] = (
    (
        # No key and no place is used twice, so `written` and `size` tell a reader what has changed.
        """CREATE TABLE collections (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE,
            embedder TEXT NOT NULL,
            dimensions INTEGER NOT NULL,
            written INTEGER NOT NULL DEFAULT 0,
            size INTEGER NOT NULL DEFAULT 0
        )""",
        # A vector is little-endian float32, of length 1.
        """CREATE TABLE entries (
            place INTEGER PRIMARY KEY,
            collection INTEGER NOT NULL REFERENCES collections,
            id TEXT NOT NULL,
            metadata TEXT NOT NULL,
            text TEXT NOT NULL,
            vector BLOB,
            UNIQUE (collection, id)
        )""",
        # Its rowid is an entry's place.
        "CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = 'porter ascii')",
        """CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
            UPDATE collections SET size = size + 1, written = written + 1
            WHERE key = new.collection;
        END""",
        """CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
            UPDATE collections SET size = size - 1 WHERE key = old.collection;
            DELETE FROM words WHERE rowid = old.place;
        END""",
    ),
)
"""A file at version N has had the first N. Once released, one is never edited."""


class IndexFile:
    """With no path, it is in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    @property
    def exists(self) -> bool:
        return self._path is None or self._path.exists()

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._open()
                with self._connection as connection:
                    connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                    yield connection
        except (sqlite3.Error, OSError) as failure:
            path = self._path or Path(":memory:")
            raise Fault(RETRIEVAL, str(explained(failure, path, path))) from failure

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self._path or ":memory:",
            timeout=LOCK_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            if self._version(connection) < len(MIGRATIONS):
                _enter_wal_mode(connection)
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != APPLICATION_ID and (application or version or tables):
            raise Fault(RETRIEVAL, f"{self._path} is some other SQLite database, not an index")
        if version > len(MIGRATIONS):
            raise Fault(
                RETRIEVAL,
                f"{self._path} was written by a newer flowc (index version {version}; this one "
                f"reads up to {len(MIGRATIONS)}). Upgrade flowc to open it.",
            )
        return int(version)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for migration in MIGRATIONS[self._version(connection) :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for this lock, which two processes that make the file both want."""
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.Error as failure:
            if code_of(failure) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)
