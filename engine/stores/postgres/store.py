"""What is particular to a store in PostgreSQL."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, TypeAlias

import orjson

from flowc.engine.errors import RunLost
from flowc.engine.journal import Entry
from flowc.engine.stores.postgres.database import Database
from flowc.engine.stores.postgres.live import PostgresLive
from flowc.engine.stores.postgres.owners import Owners
from flowc.engine.stores.postgres.text import escaped
from flowc.engine.stores.protocol import Launch
from flowc.engine.stores.sql.store import ADD_PROGRAM, ADD_RUN, SqlStore, columns_of, lost, row_of

_LAUNCH: Final = f"""
    WITH added AS ({ADD_RUN} RETURNING key)
    INSERT INTO launches SELECT key, ?, ?, ?, ? FROM added
    RETURNING EXISTS (SELECT 1 FROM programs WHERE digest = program)"""
"""One statement, as every replica waits for each round trip that is made under the write lock."""
_APPEND: Final = """
    WITH owned AS (
        SELECT key, given FROM jsonb_array_elements(?::jsonb) AS given, LATERAL (
            SELECT key FROM runs WHERE id = given->>0 AND owner = ? FOR SHARE
        ) AS fenced
    ), entered AS (
        INSERT INTO journal
        SELECT key, (e->0)::bigint, (e->1)::float8, e->>2, e->>3, e->>4, e->>5, e->>6,
            (e->>7)::float8, (e->>8)::boolean, e->>9, e->>10, e->>11
        FROM owned, jsonb_array_elements(given->1) AS e
        ON CONFLICT DO NOTHING
    ), saved AS (
        INSERT INTO snapshots SELECT key, decode(given->>2, 'base64') FROM owned
        WHERE given->>2 IS NOT NULL
        ON CONFLICT (run) DO UPDATE SET state = excluded.state
    )
    SELECT given->>0 FROM owned"""
"""For any number of runs; returns those that were owned. It is safe to do twice.

The lock on a run's row makes a claim wait for an append that has passed the fence.
"""


_Append: TypeAlias = tuple[str, list[tuple[object, ...]], str | None]
"""A run's id, the rows of its entries, and its snapshot in base 64."""


class PostgresStore(SqlStore):
    _ENTRIES_AFTER = "run = key AND seq > ?"
    _ENTRY_ORDER = "seq"

    def __init__(self, url: str, name: str) -> None:
        """`name` is the URL as it may be shown."""
        self.database = Database(url, name)
        super().__init__(self.database, Owners(self.database))
        self.live = PostgresLive(self.database.connect)
        self._put_off: dict[str, tuple[_Append, Callable[[RunLost], None]]] = {}

    def __str__(self) -> str:
        return self.database.name

    def close(self) -> None:
        self.live.close()
        super().close()

    def beside(self, suffix: str) -> None:
        return None

    def identity(self) -> str:
        """A standby has the same, so it lasts through a failover."""
        [(cluster, database)] = self._read(
            "SELECT system_identifier, oid FROM pg_control_system(), pg_database"
            " WHERE datname = current_database()"
        )
        return f"{cluster}/{database}"

    def append_by_commit(
        self,
        run_id: str,
        entries: Sequence[Entry],
        snapshot: bytes | None,
        on_lost: Callable[[RunLost], None],
    ) -> None:
        if not self.database.before_commit:
            self.database.before_commit, self._put_off = self._append_all, {}
        self._put_off[run_id] = _append_of(run_id, entries, snapshot), on_lost
        self._changed(run_id)

    def _append_all(self) -> None:
        put_off, self._put_off = self._put_off, {}
        document = _document_of([append for append, _ in put_off.values()])
        for (run_id,) in self.database.write_last(_APPEND, document, self._owners.name):
            del put_off[run_id]
        for run_id, (_, on_lost) in put_off.items():
            on_lost(lost(run_id))

    def _add_run(self, launch: Launch, program: bytes, owner: str) -> bool:
        run = launch.id, launch.flow, owner, launch.at
        for (has_program,) in self.database.write_returning(_LAUNCH, *run, *columns_of(launch)):
            if not has_program:
                self._write(ADD_PROGRAM, launch.program, program)
            return True
        return False

    def _add_entries(self, run_id: str, entries: Sequence[Entry]) -> bool:
        document = _document_of([_append_of(run_id, entries, None)])
        return self._write(_APPEND, document, self._owners.name) > 0

    def _delete_entries(self, key: int) -> None:
        self._write("DELETE FROM journal WHERE run = ?", key)

    def _changed(self, run_id: str) -> None:
        self.database.after_commit[run_id] = partial(self.live.say, run_id)


def _append_of(run_id: str, entries: Sequence[Entry], snapshot: bytes | None) -> _Append:
    rows = [row_of(entry, run_id, None)[:-2] for entry in entries]
    return run_id, rows, b64encode(snapshot).decode() if snapshot else None


def _document_of(appends: list[_Append]) -> str:
    document = orjson.dumps(appends)
    return (orjson.dumps(_escaped(appends)) if b"\\u000" in document else document).decode()


def _escaped(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return escaped(value) if isinstance(value, str) else value
