"""Copies the rows of a store's tables, which have the same names and columns in both kinds.

Keys and tickets stay as they are, as journals quote tickets. That is why the target must be empty.
"""

import sqlite3
from collections.abc import Iterable
from typing import Any, Final

import psycopg

from flowc.engine.errors import StoreError

TABLES: Final = (
    *("programs", "runs", "launches", "journal", "snapshots", "inbox", "media", "holdings"),
    *("sessions", "session_messages", "session_holdings", "session_claims", "records"),
)
_KEYED: Final = ("runs", "sessions", "session_messages")
_COLUMNS: Final = (
    "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
    " AND NOT attisdropped AND attname != 'owner'"  # An owner of the source is dead.
)


def holds_anything(target: psycopg.Connection[Any], tables: Iterable[str]) -> bool:
    """If not, nobody else can write to them until the transaction ends."""
    for table in tables:
        target.execute(f"LOCK {table} IN EXCLUSIVE MODE")
        if target.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
            return True
    return False


def copy_tables(source: sqlite3.Connection, target: psycopg.Connection[Any]) -> dict[str, int]:
    """Returns how many rows each had."""
    counts = {table: _copy_rows(source, target, table) for table in TABLES}
    for table in _KEYED:
        sequence = f"pg_get_serial_sequence('{table}', 'key')"
        target.execute(f"SELECT setval({sequence}, max(key)) FROM {table}")
    # A ticket that has been withdrawn is in no table, but must not be given again.
    (last_ticket,) = source.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()
    target.execute("SELECT setval('tickets', %s)", (last_ticket,))
    target.execute(f"ANALYZE {', '.join(TABLES)}")
    return counts


def _copy_rows(source: sqlite3.Connection, target: psycopg.Connection[Any], table: str) -> int:
    columns = ", ".join(name for (name,) in target.execute(_COLUMNS, (table,)))
    with target.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
        for row in source.execute(f"SELECT {columns} FROM {table}"):
            copy.write_row(row)
    counting = f"SELECT count(*) FROM {table}"
    ((held,),), ((copied,),) = source.execute(counting), target.execute(counting)
    if copied != held:
        raise StoreError(f"{copied} of the {held} rows of `{table}` arrived; nothing was copied")
    return int(copied)
