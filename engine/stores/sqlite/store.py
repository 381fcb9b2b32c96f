"""The default store: one SQLite file, in WAL mode, with every commit synced to disk."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import decode, encode, encode_unweighed
from flowc.engine.errors import RunLost, StoreError
from flowc.engine.journal import Entry
from flowc.engine.stores.live import Live
from flowc.engine.stores.protocol import FINISHED, Launch, Message, Origin, Receipt, RunInfo, Status
from flowc.engine.stores.sql.records import SqliteRecords
from flowc.engine.stores.sql.sessions import SqliteSessions
from flowc.engine.stores.sqlite.database import Database
from flowc.engine.stores.sqlite.owners import Owner, is_alive
from flowc.engine.stores.sqlite.schema import SEQ_BITS

_KEY: Final = "(SELECT key FROM runs WHERE id = ?)"
_INFO: Final = "id, flow, status, started_at, wake_at, stalled, owner"
_OWNED: Final = "id = ? AND owner = ?"
"""The fence. A write carries it in its own statement, and then changes no row of a lost run."""
_FIRST_PLACE: Final = f"(key << {SEQ_BITS})"
_LAST_PLACE: Final = f"({_FIRST_PLACE} + {2**SEQ_BITS - 1})"
_APPEND: Final = (
    f"INSERT INTO journal SELECT {_FIRST_PLACE} + ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
    f" FROM runs WHERE {_OWNED}"
)
_DELETE_UNSHARED_MEDIA: Final = (
    "DELETE FROM media WHERE id IN (SELECT media FROM holdings WHERE run = ?)"
    " AND NOT EXISTS (SELECT 1 FROM holdings WHERE media = id AND run != ?)"
    " AND NOT EXISTS (SELECT 1 FROM session_holdings WHERE media = id)"
)
_TABLES_BY_RUN: Final = ("inbox", "snapshots", "launches", "holdings", "session_claims", "records")
_HANDED_OVER: Final = "(handed over)"
_RUNS_PER_READ: Final = 100
_RETRY_SECONDS: Final = 1.0


class SqliteStore:
    """Makes its file at the first write, so that merely looking leaves nothing behind."""

    def __init__(self, path: Path) -> None:
        self._database = database = Database(path)
        self._read, self._write = database.read, database.write
        self.sessions = SqliteSessions(database)
        self.records = SqliteRecords(database)
        self.live = Live()
        self._owners = self.beside("owners")
        self._owner: Owner | None = None
        self._claimed: set[str] = set()
        self._abandoned: set[str] = set()
        """The runs that this owner has given up, but that the file still says are its own."""

    def __str__(self) -> str:
        return str(self._database.name)

    def transaction(self) -> AbstractContextManager[None]:
        return self._database

    def close(self) -> None:
        with self._database.lock:
            self._database.close()
            if self._owner:
                self._owner.close()
            self._owner = None

    def beside(self, suffix: str) -> Path:
        path = self._database.path
        return path.with_name(f"{path.name}-{suffix}")

    def launch(self, run_id: str) -> Launch | None:
        for program, flow, inputs, settings, at, forked in self._read(
            "SELECT program, flow, inputs, settings, started_at, origin"
            " FROM runs JOIN launches ON run = key WHERE id = ?",
            run_id,
        ):
            origin = Origin(*decode(forked)) if forked else None
            return Launch(run_id, program, flow, decode(inputs), decode(settings), at, origin)
        return None

    def pinned(self, run_id: str) -> str | None:
        rows = self._read(f"SELECT program FROM launches WHERE run = {_KEY}", run_id)
        return rows[0][0] if rows else None

    def program(self, digest: str) -> bytes:
        for (ir,) in self._read("SELECT ir FROM programs WHERE digest = ?", digest):
            return bytes(ir)
        raise StoreError(f"the store {self} is damaged: the graph {digest} is missing")

    def info(self, run_id: str) -> RunInfo | None:
        rows = self._read(f"SELECT {_INFO} FROM runs WHERE id = ?", run_id)
        return self._info_of(rows[0], self._is_alive) if rows else None

    def runs(
        self,
        limit: int,
        status: Status | None = None,
        flow: str | None = None,
        before: str | None = None,
    ) -> list[RunInfo]:
        # Both are stored as `running`. Only a look at each run's owner tells them apart.
        stored = "running" if status == "interrupted" else status
        rows = self._newest(before, status=stored, flow=flow)
        is_alive = cache(self._is_alive)
        infos = (self._info_of(row, is_alive) for row in rows)
        wanted = (info for info in infos if status in (None, info.status))
        return list(islice(wanted, min(limit, sys.maxsize)))

    def due(self, now: float, limit: int) -> list[str]:
        rows = self._read(
            "SELECT id FROM runs INDEXED BY runs_by_wake_time"
            " WHERE status = 'waiting' AND wake_at <= ? ORDER BY wake_at LIMIT ?",
            now,
            limit,
        )
        return [run_id for (run_id,) in rows]

    def flag(self, run_id: str, stalled: str | None) -> None:
        for status, owner in self._read("SELECT status, owner FROM runs WHERE id = ?", run_id):
            is_anothers = owner not in (None, _HANDED_OVER, self._owner_name) and self._is_alive(
                owner
            )
            if status not in FINISHED and not is_anothers:
                self._write("UPDATE runs SET stalled = ? WHERE id = ?", stalled, run_id)

    def finished_at(self, run_id: str) -> float | None:
        last_entry = (
            f"SELECT at FROM journal WHERE place BETWEEN {_FIRST_PLACE} AND {_LAST_PLACE}"
            " ORDER BY place DESC LIMIT 1"
        )
        rows = self._read(
            f"SELECT status, coalesce(({last_entry}), started_at) FROM runs WHERE id = ?", run_id
        )
        return next((at for status, at in rows if status in FINISHED), None)

    def entries(self, run_id: str, after: int = 0) -> list[Entry]:
        rows = self._read(
            "SELECT seq, at, kind, subject, outcome, value, label, digest, began_at, cleanup,"
            " spent, sender FROM runs JOIN journal"
            f" ON place > {_FIRST_PLACE} + ? AND place <= {_LAST_PLACE}"
            " WHERE id = ? ORDER BY place",
            after,
            run_id,
        )
        entries = [Entry(*row) for row in rows]
        for entry, (*_, cleanup, spent, _) in zip(entries, rows, strict=True):
            entry.value = decode(entry.value)
            entry.cleanup, entry.spent = bool(cleanup), spent and decode(spent)
        return entries

    def snapshot(self, run_id: str) -> bytes | None:
        rows = self._read(f"SELECT state FROM snapshots WHERE run = {_KEY}", run_id)
        return rows[0][0] if rows else None

    def create(self, launch: Launch, program: bytes) -> bool:
        added = self._write(
            "INSERT OR IGNORE INTO runs (id, flow, status, owner, started_at)"
            " VALUES (?, ?, 'running', ?, ?)",
            launch.id,
            launch.flow,
            self._become_owner(),
            launch.at,
        )
        if not added.rowcount:
            return False
        self._pin(launch, program)
        self._claimed.add(launch.id)
        return True

    def claim(self, run_id: str, take_back: bool = False) -> bool:
        rows = self._read("SELECT owner FROM runs WHERE id = ?", run_id)
        if not rows:
            return False
        is_taken_back = take_back and rows[0][0] == _HANDED_OVER
        if not is_taken_back and self._is_held(run_id, rows[0][0], self._is_alive):
            return False
        owner = self._become_owner()
        self._write(
            "UPDATE runs SET owner = ?, status = 'running', stalled = NULL WHERE id = ?",
            owner,
            run_id,
        )
        self._claimed.add(run_id)
        return True

    def repin(self, launch: Launch, program: bytes) -> None:
        self._check_owned(launch.id)
        old = self.pinned(launch.id)
        assert old
        self._pin(launch, program)
        self._write(f"DELETE FROM snapshots WHERE run = {_KEY}", launch.id)
        self._delete_if_unused(old)

    def append(self, run_id: str, entries: Sequence[Entry], snapshot: bytes | None) -> None:
        owner = self._owner_name
        rows = [_row_of(entry, run_id, owner) for entry in entries]
        if not (rows and self._database.cursor.executemany(_APPEND, rows).rowcount):
            self._check_owned(run_id)
        if snapshot:
            self._write(f"INSERT OR REPLACE INTO snapshots VALUES ({_KEY}, ?)", run_id, snapshot)

    def release(self, run_id: str, status: Status, wake_at: float | None) -> bool:
        released = self._write(
            f"UPDATE runs SET owner = NULL, status = ?, wake_at = ?, stalled = NULL WHERE {_OWNED}"
            " AND NOT EXISTS (SELECT 1 FROM inbox WHERE run = key AND NOT settled)",
            status,
            wake_at,
            run_id,
            self._owner_name,
        )
        if not released.rowcount:
            self._check_owned(run_id)
            return False
        self._claimed.discard(run_id)
        self._database.on_rollback(partial(self.abandon, run_id))
        return True

    def hand_over(self, run_id: str) -> None:
        self._check_owned(run_id)
        self._write("UPDATE runs SET owner = ? WHERE id = ?", _HANDED_OVER, run_id)
        self._claimed.discard(run_id)
        self._database.on_rollback(partial(self.abandon, run_id))

    def abandon(self, run_id: str) -> None:
        with self._database.lock:
            is_retrying = bool(self._abandoned)
            self._claimed.discard(run_id)
            self._abandoned.add(run_id)
            if not is_retrying:
                self._disown_abandoned()

    def delete(self, run_ids: Sequence[str]) -> None:
        programs: set[str] = set()
        for run_id in run_ids:
            for key, program in self._read(
                "SELECT key, program FROM runs JOIN launches ON run = key WHERE id = ?", run_id
            ):
                programs.add(program)
                places = key << SEQ_BITS, (key + 1) << SEQ_BITS
                self._write("DELETE FROM journal WHERE place > ? AND place < ?", *places)
                self._write(_DELETE_UNSHARED_MEDIA, key, key)
                for table in _TABLES_BY_RUN:
                    self._write(f"DELETE FROM {table} WHERE run = ?", key)
                self._write("DELETE FROM runs WHERE key = ?", key)
        for program in programs:
            self._delete_if_unused(program)

    def add_media(self, run_id: str, reference: dict[str, Json], data: bytes) -> None:
        held = self._write(
            "INSERT OR IGNORE INTO holdings SELECT key, ?, ?, ?, ? FROM runs WHERE id = ?",
            *(reference[field] for field in ("id", "type", "name", "size")),
            run_id,
        )
        if held.rowcount:
            self._write("INSERT OR IGNORE INTO media VALUES (?, ?)", reference["id"], data)

    def share_media(self, run_id: str, heir_id: str) -> None:
        self._write(
            f"INSERT OR IGNORE INTO holdings SELECT {_KEY}, media, type, name, size"
            f" FROM holdings WHERE run = {_KEY}",
            heir_id,
            run_id,
        )

    def media(self, run_id: str) -> list[dict[str, Json]]:
        rows = self._read(
            f"SELECT media, type, name, size FROM holdings WHERE run = {_KEY}", run_id
        )
        return [dict(zip(("id", "type", "name", "size"), row, strict=True)) for row in rows]

    def media_content(self, run_id: str, media_id: str) -> tuple[str, bytes] | None:
        rows = self._read(
            "SELECT type, data FROM holdings JOIN media ON id = holdings.media"
            f" WHERE run = {_KEY} AND id = ?",
            run_id,
            media_id,
        )
        return rows[0] if rows else None

    def post(self, run_id: str, message: Message) -> int:
        body = encode([message.kind, message.to, message.value, message.by])
        posted = self._write(f"INSERT INTO inbox (run, message) VALUES ({_KEY}, ?)", run_id, body)
        assert posted.lastrowid
        return posted.lastrowid

    def mail(self, run_id: str) -> dict[int, Message]:
        rows = self._read(
            f"SELECT ticket, message FROM inbox WHERE run = {_KEY} AND NOT settled ORDER BY ticket",
            run_id,
        )
        return {ticket: Message(*decode(message)) for ticket, message in rows}

    def runs_with_mail(self) -> set[str]:
        rows = self._read("SELECT id FROM inbox CROSS JOIN runs ON run = key WHERE NOT settled")
        return {run_id for (run_id,) in rows}

    def settle(self, ticket: int, receipt: Receipt) -> None:
        self._write(
            "UPDATE inbox SET settled = 1, refusal = ? WHERE ticket = ?", receipt.refusal, ticket
        )

    def receipt(self, ticket: int) -> Receipt | None:
        rows = self._read("SELECT refusal FROM inbox WHERE ticket = ? AND settled", ticket)
        return Receipt(*rows[0]) if rows else None

    def discard(self, ticket: int) -> None:
        self._write("DELETE FROM inbox WHERE ticket = ?", ticket)

    def _pin(self, launch: Launch, program: bytes) -> None:
        self._write("INSERT OR IGNORE INTO programs VALUES (?, ?)", launch.program, program)
        origin = launch.origin
        self._write(
            f"INSERT OR REPLACE INTO launches VALUES ({_KEY}, ?, ?, ?, ?)",
            launch.id,
            launch.program,
            encode(launch.inputs),
            encode(launch.settings),
            origin and encode([origin.run, origin.step, origin.state]),
        )

    def _delete_if_unused(self, program: str) -> None:
        if not self._read("SELECT 1 FROM launches WHERE program = ? LIMIT 1", program):
            self._write("DELETE FROM programs WHERE digest = ?", program)

    @property
    def _owner_name(self) -> str | None:
        return self._owner.name if self._owner else None

    def _become_owner(self) -> str:
        self._owner = self._owner or Owner(self._owners)
        return self._owner.name

    def _is_alive(self, owner: str) -> bool:
        return owner == _HANDED_OVER or is_alive(self._owners, owner)

    def _is_held(self, run_id: str, owner: str | None, is_alive: Callable[[str], bool]) -> bool:
        if run_id in self._claimed:
            return True
        return owner is not None and owner != self._owner_name and is_alive(owner)

    def _check_owned(self, run_id: str) -> None:
        if not self._read(f"SELECT 1 FROM runs WHERE {_OWNED}", run_id, self._owner_name):
            raise RunLost(f"another process has taken run {run_id} over, as this one fell silent")

    def _disown_abandoned(self) -> None:
        """Or, to other processes, they would seem to be running for as long as this one lives."""
        with self._database.lock:
            for run_id in list(self._abandoned):
                if self._owner and run_id not in self._claimed and not self._disown(run_id):
                    retry = threading.Timer(_RETRY_SECONDS, self._disown_abandoned)
                    retry.daemon = True
                    retry.start()
                    return
                self._abandoned.remove(run_id)

    def _disown(self, run_id: str) -> bool:
        statement = f"UPDATE runs SET owner = NULL WHERE {_OWNED}"
        return self._database.try_to_write(statement, run_id, self._owner_name)

    def _newest(self, older_than: str | None, **filters: str | None) -> Iterator[Sequence[Any]]:
        given = {column: value for column, value in filters.items() if value is not None}
        conditions = "".join(f"{column} = ? AND " for column in given)
        query = f"SELECT key, {_INFO} FROM runs WHERE {conditions}key < ? ORDER BY key DESC LIMIT ?"
        before = sys.maxsize if older_than is None else self._key_of(older_than)
        while rows := self._read(query, *given.values(), before, _RUNS_PER_READ):
            yield from (row[1:] for row in rows)
            before = rows[-1][0]

    def _key_of(self, run_id: str) -> int:
        """0, which is below every key, if there is no such run."""
        rows = self._read("SELECT key FROM runs WHERE id = ?", run_id)
        return rows[0][0] if rows else 0

    def _info_of(self, row: Sequence[Any], is_alive: Callable[[str], bool]) -> RunInfo:
        id, flow, status, started_at, wake_at, stalled, owner = row
        if status == "running" and not self._is_held(id, owner, is_alive):
            status = "interrupted"
        return RunInfo(id, flow, status, started_at, wake_at, stalled)


def _row_of(entry: Entry, run_id: str, owner: str | None) -> tuple[object, ...]:
    # As text and numbers, which sqlite3 binds without first looking for an adapter.
    return (
        entry.seq,
        entry.at,
        entry.kind,
        entry.subject,
        entry.outcome,
        entry.label,
        entry.digest,
        entry.began_at,
        int(entry.cleanup),
        encode_unweighed(entry.spent).decode() if entry.spent else None,
        encode_unweighed(entry.value).decode(),
        entry.by,
        run_id,
        owner,
    )
