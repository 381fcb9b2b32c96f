"""The tables of a SQLite store, and how a file comes to have them."""

import sqlite3
from pathlib import Path
from typing import Final

from flowc.engine.errors import StoreError

APPLICATION_ID: Final = int.from_bytes(b"flow")
SEQ_BITS: Final = 32
"""An entry's `place` is its run's key, followed by this many bits of its `seq`."""
_SETTINGS: Final = (
    "PRAGMA synchronous = FULL",
    # A short log is soon written over, which syncs faster than a file that grows.
    "PRAGMA wal_autocheckpoint = 200",
    "PRAGMA journal_size_limit = 4194304",
)

MIGRATIONS: Final[tuple[tuple[str, ...], ...]] = (
    (
        "CREATE TABLE programs (digest TEXT PRIMARY KEY, ir BLOB NOT NULL)",
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            flow TEXT NOT NULL,
            status TEXT NOT NULL,
            owner TEXT,
            started_at REAL NOT NULL,
            wake_at REAL,
            stalled TEXT
        )""",
        # An index ends with the key, so each of these lists its runs in order of age.
        "CREATE INDEX runs_by_status ON runs (status)",
        "CREATE INDEX runs_by_flow ON runs (flow)",
        "CREATE INDEX runs_by_flow_and_status ON runs (flow, status)",
        "CREATE INDEX runs_by_wake_time ON runs (status, wake_at) WHERE wake_at IS NOT NULL",
        # Apart from `runs`, so that a change of status does not write the inputs again.
        """CREATE TABLE launches (
            run INTEGER PRIMARY KEY REFERENCES runs,
            program TEXT NOT NULL REFERENCES programs,
            inputs TEXT NOT NULL,
            settings TEXT NOT NULL,
            origin TEXT
        )""",
        # With one integer for a key, an append writes one page, and a run's entries lie together.
        # An index would be a second page. WITHOUT ROWID gives a row of 1 KB a page to itself.
        f"""CREATE TABLE journal (
            place INTEGER PRIMARY KEY,
            run INTEGER AS (place >> {SEQ_BITS}),
            seq INTEGER AS (place % (1 << {SEQ_BITS})),
            at REAL NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            outcome TEXT NOT NULL,
            label TEXT NOT NULL,
            digest TEXT NOT NULL,
            began_at REAL,
            cleanup INTEGER NOT NULL,
            spent TEXT,
            sender TEXT,
            value TEXT NOT NULL
        )""",
        "CREATE TABLE snapshots (run INTEGER PRIMARY KEY REFERENCES runs, state BLOB NOT NULL)",
        """CREATE TABLE inbox (
            ticket INTEGER PRIMARY KEY AUTOINCREMENT,
            run INTEGER NOT NULL REFERENCES runs,
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            value TEXT NOT NULL,
            sender TEXT,
            settled INTEGER NOT NULL DEFAULT 0,
            refusal TEXT
        )""",
        "CREATE TABLE media (id TEXT PRIMARY KEY, data BLOB NOT NULL)",
        """CREATE TABLE holdings (
            run INTEGER NOT NULL REFERENCES runs,
            media TEXT NOT NULL REFERENCES media,
            type TEXT NOT NULL,
            name TEXT,
            size INTEGER NOT NULL,
            PRIMARY KEY (run, media)
        ) WITHOUT ROWID""",
        "CREATE INDEX holdings_by_media ON holdings (media)",
        """CREATE TABLE sessions (
            key INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            written_at REAL NOT NULL,
            ttl REAL
        )""",
        """CREATE TABLE session_messages (
            key INTEGER PRIMARY KEY,
            session INTEGER NOT NULL REFERENCES sessions,
            turn TEXT NOT NULL,
            position INTEGER NOT NULL,
            at REAL NOT NULL,
            message TEXT NOT NULL,
            UNIQUE (session, turn, position)
        )""",
        """CREATE TABLE session_holdings (
            session INTEGER NOT NULL REFERENCES sessions,
            media TEXT NOT NULL REFERENCES media,
            type TEXT NOT NULL,
            name TEXT,
            size INTEGER NOT NULL,
            PRIMARY KEY (session, media)
        ) WITHOUT ROWID""",
        "CREATE INDEX session_holdings_by_media ON session_holdings (media)",
        # By name, as a session has a queue before it has a message.
        """CREATE TABLE session_claims (
            ticket INTEGER PRIMARY KEY AUTOINCREMENT,
            session TEXT NOT NULL,
            run INTEGER NOT NULL REFERENCES runs,
            path TEXT NOT NULL,
            granted INTEGER NOT NULL DEFAULT 0,
            UNIQUE (run, path, session)
        )""",
        "CREATE INDEX session_claims_by_session ON session_claims (session)",
        """CREATE TABLE records (
            kind TEXT NOT NULL,
            key TEXT NOT NULL,
            run INTEGER REFERENCES runs,
            value TEXT NOT NULL,
            PRIMARY KEY (kind, key)
        )""",
        "CREATE INDEX records_by_run ON records (run) WHERE run IS NOT NULL",
    ),
)
"""A store at version N has had the first N. Once released, one is never edited."""


def prepare(connection: sqlite3.Connection, path: Path) -> None:
    """Bring a store's tables up to date. A file that is anything else is left as it is."""
    for setting in _SETTINGS:
        connection.execute(setting)
    if version_of(connection, path) < len(MIGRATIONS):
        connection.execute("PRAGMA journal_mode = WAL")
        _migrate(connection, path)


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StoreError(f"{path} is not a flowc store: it is some other SQLite database")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} was written by a newer flowc (store version {version}; this one reads up to "
            f"{len(MIGRATIONS)}). Upgrade flowc to open it."
        )
    return int(version)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[version_of(connection, path) :]:
            for statement in migration:
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
