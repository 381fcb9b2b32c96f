"""A store in SQL tables. A subclass says how its journal is laid out."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from itertools import islice
from typing import Any, ClassVar, Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import decode, encode, encode_unweighed
from flowc.engine.errors import RunLost, StoreError
from flowc.engine.journal import Entry
from flowc.engine.stores.protocol import FINISHED, Launch, Message, Origin, Receipt, RunInfo, Status
from flowc.engine.stores.sql.database import Database
from flowc.engine.stores.sql.owners import Owners
from flowc.engine.stores.sql.records import SqlRecords
from flowc.engine.stores.sql.sessions import SqlSessions

ADD_RUN: Final = (
    "INSERT INTO runs (id, flow, status, owner, started_at)"
    " VALUES (?, ?, 'running', ?, ?) ON CONFLICT DO NOTHING"
)
ADD_PROGRAM: Final = "INSERT INTO programs VALUES (?, ?) ON CONFLICT DO NOTHING"
_KEY: Final = "(SELECT key FROM runs WHERE id = ?)"
_INFO: Final = "id, flow, status, started_at, wake_at, stalled, owner"
_OWNED: Final = "id = ? AND owner = ?"
"""The fence. A write carries it in its own statement, and then changes no row of a lost run."""
_DELETE_UNSHARED_MEDIA: Final = (
    "DELETE FROM media WHERE id IN (SELECT media FROM holdings WHERE run = ?)"
    " AND NOT EXISTS (SELECT 1 FROM holdings WHERE media = id AND run != ?)"
    " AND NOT EXISTS (SELECT 1 FROM session_holdings WHERE media = id)"
)
_TABLES_BY_RUN: Final = ("inbox", "snapshots", "launches", "holdings", "session_claims", "records")
_HANDED_OVER: Final = "(handed over)"
_RUNS_PER_READ: Final = 100
_RETRY_SECONDS: Final = 1.0


class SqlStore(ABC):
    _ENTRIES_AFTER: ClassVar[str]
    """Joins a row of `runs` to its entries whose `seq` is greater than the parameter."""
    _ENTRY_ORDER: ClassVar[str]
    _RUNS_BY_WAKE_TIME: ClassVar[str] = "runs"

    def __init__(self, database: Database, owners: Owners) -> None:
        self._database, self._owners = database, owners
        self._read, self._write = database.read, database.write
        self.sessions = SqlSessions(database)
        self.records = SqlRecords(database)
        self._claimed: set[str] = set()
        self._abandoned: set[str] = set()
        """The runs that this owner has given up, but that the tables still say are its own."""

    def transaction(self) -> AbstractContextManager[None]:
        return self._database

    def close(self) -> None:
        with self._database.lock:
            self._owners.leave()
            self._database.close()

    def join(self) -> str:
        return self._owners.join()

    def is_alive(self, owner: str) -> bool:
        return owner == _HANDED_OVER or self._owners.is_alive(owner)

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
        with self._database.lock:  # Or `_claimed` might be ahead of the row.
            rows = self._read(f"SELECT {_INFO} FROM runs WHERE id = ?", run_id)
            return self._info_of(rows[0], self.is_alive) if rows else None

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
        is_alive = cache(self.is_alive)
        infos = (self._info_of(row, is_alive) for row in rows)
        wanted = (info for info in infos if status in (None, info.status))
        with self._database.lock:
            return list(islice(wanted, min(limit, sys.maxsize)))

    def due(self, now: float, limit: int) -> list[str]:
        rows = self._read(
            f"SELECT id FROM {self._RUNS_BY_WAKE_TIME}"
            " WHERE status = 'waiting' AND wake_at <= ? ORDER BY wake_at LIMIT ?",
            now,
            limit,
        )
        return [run_id for (run_id,) in rows]

    def waiting_seqs(self) -> dict[str, int]:
        query = f"SELECT id, coalesce({self._last('seq')}, 0) FROM runs WHERE status = 'waiting'"
        return dict(self._read(query, 0))

    def flag(self, run_id: str, stalled: str | None) -> None:
        for status, owner in self._read("SELECT status, owner FROM runs WHERE id = ?", run_id):
            is_open = owner in (None, _HANDED_OVER, self._owners.name) or not self.is_alive(owner)
            if is_open and status not in FINISHED:
                self._write("UPDATE runs SET stalled = ? WHERE id = ?", stalled, run_id)
                self._changed(run_id)

    def finished_at(self, run_id: str) -> float | None:
        rows = self._read(
            f"SELECT status, coalesce({self._last('at')}, started_at) FROM runs WHERE id = ?",
            0,
            run_id,
        )
        return next((at for status, at in rows if status in FINISHED), None)

    def entries(self, run_id: str, after: int = 0) -> list[Entry]:
        rows = self._read(
            "SELECT seq, at, kind, subject, outcome, value, label, digest, began_at, cleanup,"
            f" spent, sender FROM runs JOIN journal ON {self._ENTRIES_AFTER}"
            f" WHERE id = ? ORDER BY {self._ENTRY_ORDER}",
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
        if added := self._add_run(launch, program, self._owners.join()):
            self._hold(launch.id)
        return added

    def claim(self, run_id: str, take_back: bool = False) -> bool:
        rows = self._read("SELECT owner FROM runs WHERE id = ?", run_id)
        if not rows:
            return False
        is_taken_back = take_back and rows[0][0] == _HANDED_OVER
        if not is_taken_back and self._is_held(run_id, rows[0][0], self.is_alive):
            return False
        owner = self._owners.join()
        self._write(
            "UPDATE runs SET owner = ?, status = 'running', stalled = NULL WHERE id = ?",
            owner,
            run_id,
        )
        self._hold(run_id)
        return True

    def repin(self, launch: Launch, program: bytes) -> None:
        self._check_owned(launch.id)
        old = self.pinned(launch.id)
        assert old
        for table in ("launches", "snapshots"):
            self._write(f"DELETE FROM {table} WHERE run = {_KEY}", launch.id)
        self._pin(launch, program)
        self._delete_if_unused(old)

    def append(self, run_id: str, entries: Sequence[Entry], snapshot: bytes | None) -> None:
        if not (entries and self._add_entries(run_id, entries)):
            self._check_owned(run_id)
        if snapshot:
            self._write(
                f"INSERT INTO snapshots VALUES ({_KEY}, ?)"
                " ON CONFLICT (run) DO UPDATE SET state = excluded.state",
                run_id,
                snapshot,
            )
        self._changed(run_id)

    def append_by_commit(
        self,
        run_id: str,
        entries: Sequence[Entry],
        snapshot: bytes | None,
        on_lost: Callable[[RunLost], None],
    ) -> None:
        self.append(run_id, entries, snapshot)

    def release(self, run_id: str, status: Status, wake_at: float | None) -> bool:
        released = self._write(
            f"UPDATE runs SET owner = NULL, status = ?, wake_at = ?, stalled = NULL WHERE {_OWNED}"
            " AND NOT EXISTS (SELECT 1 FROM inbox WHERE run = key AND NOT settled)",
            status,
            wake_at,
            run_id,
            self._owners.name,
        )
        if not released:
            self._check_owned(run_id)
            return False
        self._let_go(run_id)
        return True

    def hand_over(self, run_id: str) -> None:
        self._check_owned(run_id)
        self._write("UPDATE runs SET owner = ? WHERE id = ?", _HANDED_OVER, run_id)
        self._let_go(run_id)

    def is_handed_over(self, run_id: str) -> bool:
        return bool(self._read(f"SELECT 1 FROM runs WHERE {_OWNED}", run_id, _HANDED_OVER))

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
                self._delete_entries(key)
                self._write(_DELETE_UNSHARED_MEDIA, key, key)
                for table in _TABLES_BY_RUN:
                    self._write(f"DELETE FROM {table} WHERE run = ?", key)
                self._write("DELETE FROM runs WHERE key = ?", key)
        for program in programs:
            self._delete_if_unused(program)

    def add_media(self, run_id: str, reference: dict[str, Json], data: bytes) -> None:
        held = self._write(
            "INSERT INTO holdings SELECT key, ?, ?, ?, ? FROM runs WHERE id = ?"
            " ON CONFLICT DO NOTHING",
            *(reference[field] for field in ("id", "type", "name", "size")),
            run_id,
        )
        if held:
            self._write(
                "INSERT INTO media VALUES (?, ?) ON CONFLICT DO NOTHING", reference["id"], data
            )

    def share_media(self, run_id: str, heir_id: str) -> None:
        self._write(
            "INSERT INTO holdings SELECT key, media, type, name, size FROM runs, holdings"
            f" WHERE id = ? AND run = {_KEY} ON CONFLICT DO NOTHING",
            heir_id,
            run_id,
        )

    def media(self, run_id: str) -> list[dict[str, Json]]:
        rows = self._read(
            f"SELECT media, type, name, size FROM holdings WHERE run = {_KEY} ORDER BY media",
            run_id,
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
        self._write(
            "INSERT INTO inbox (ticket, run, kind, subject, value, sender)"
            f" VALUES (?, {_KEY}, ?, ?, ?, ?)",
            ticket := self._database.draw_ticket(),
            run_id,
            message.kind,
            message.to,
            encode(message.value).decode(),
            message.by,
        )
        self._changed(run_id)
        return ticket or int(self._read("SELECT max(ticket) FROM inbox")[0][0])

    def mail(self, run_id: str) -> dict[int, Message]:
        rows = self._read(
            "SELECT ticket, kind, subject, value, sender FROM inbox"
            f" WHERE run = {_KEY} AND NOT settled ORDER BY ticket",
            run_id,
        )
        return {
            ticket: Message(kind, to, decode(value), by) for ticket, kind, to, value, by in rows
        }

    def runs_with_mail(self) -> set[str]:
        rows = self._read(
            "SELECT (SELECT id FROM runs WHERE key = run) FROM inbox WHERE NOT settled"
        )
        return {run_id for (run_id,) in rows}

    def settle(self, ticket: int, receipt: Receipt) -> None:
        self._write(
            "UPDATE inbox SET settled = TRUE, refusal = ? WHERE ticket = ?", receipt.refusal, ticket
        )

    def receipt(self, ticket: int) -> Receipt | None:
        rows = self._read("SELECT refusal FROM inbox WHERE ticket = ? AND settled", ticket)
        return Receipt(*rows[0]) if rows else None

    def discard(self, ticket: int) -> None:
        self._write("DELETE FROM inbox WHERE ticket = ?", ticket)

    @abstractmethod
    def _add_entries(self, run_id: str, entries: Sequence[Entry]) -> bool:
        """False, having added none, unless this store owns the run."""

    @abstractmethod
    def _delete_entries(self, key: int) -> None: ...

    def _add_run(self, launch: Launch, program: bytes, owner: str) -> bool:
        if added := self._write(ADD_RUN, launch.id, launch.flow, owner, launch.at):
            self._pin(launch, program)
        return bool(added)

    def _changed(self, run_id: str) -> None:  # noqa: B027 (a hook)
        """The transaction has changed something that a follower of the run would see."""

    def _hold(self, run_id: str) -> None:
        self._claimed.add(run_id)
        self._database.on_rollback(partial(self._claimed.discard, run_id))
        self._changed(run_id)

    def _let_go(self, run_id: str) -> None:
        self._claimed.discard(run_id)
        self._database.on_rollback(partial(self.abandon, run_id))
        self._changed(run_id)

    def _pin(self, launch: Launch, program: bytes) -> None:
        self._write(ADD_PROGRAM, launch.program, program)
        statement = f"INSERT INTO launches VALUES ({_KEY}, ?, ?, ?, ?)"
        self._write(statement, launch.id, *columns_of(launch))

    def _delete_if_unused(self, program: str) -> None:
        if not self._read("SELECT 1 FROM launches WHERE program = ? LIMIT 1", program):
            self._write("DELETE FROM programs WHERE digest = ?", program)

    def _is_held(self, run_id: str, owner: str | None, is_alive: Callable[[str], bool]) -> bool:
        if run_id in self._claimed:
            return True
        return owner is not None and owner != self._owners.name and is_alive(owner)

    def _check_owned(self, run_id: str) -> None:
        if not self._read(f"SELECT 1 FROM runs WHERE {_OWNED}", run_id, self._owners.name):
            raise lost(run_id)

    def _disown_abandoned(self) -> None:
        """Or, to other processes, they would seem to be running for as long as this one lives."""
        with self._database.lock:
            for run_id in list(self._abandoned):
                if self._owners.name and run_id not in self._claimed and not self._disown(run_id):
                    retry = threading.Timer(_RETRY_SECONDS, self._disown_abandoned)
                    retry.daemon = True
                    retry.start()
                    return
                self._abandoned.remove(run_id)

    def _disown(self, run_id: str) -> bool:
        statement = f"UPDATE runs SET owner = NULL WHERE {_OWNED}"
        return self._database.try_to_write(statement, run_id, self._owners.name)

    def _newest(self, older_than: str | None, **filters: str | None) -> Iterator[Sequence[Any]]:
        given = {column: value for column, value in filters.items() if value is not None}
        conditions = "".join(f"{column} = ? AND " for column in given)
        query = f"SELECT key, {_INFO} FROM runs WHERE {conditions}key < ? ORDER BY key DESC LIMIT ?"
        before = sys.maxsize if older_than is None else self._key_of(older_than)
        while rows := self._read(query, *given.values(), before, _RUNS_PER_READ):
            yield from (row[1:] for row in rows)
            before = rows[-1][0]

    def _last(self, column: str) -> str:
        """Of the last entry of a row of `runs`. Its one parameter is 0."""
        return (
            f"(SELECT {column} FROM journal WHERE {self._ENTRIES_AFTER}"
            f" ORDER BY {self._ENTRY_ORDER} DESC LIMIT 1)"
        )

    def _key_of(self, run_id: str) -> int:
        """0, which is below every key, if there is no such run."""
        rows = self._read("SELECT key FROM runs WHERE id = ?", run_id)
        return rows[0][0] if rows else 0

    def _info_of(self, row: Sequence[Any], is_alive: Callable[[str], bool]) -> RunInfo:
        id, flow, status, started_at, wake_at, stalled, owner = row
        if status == "running" and not self._is_held(id, owner, is_alive):
            status = "interrupted"
        return RunInfo(id, flow, status, started_at, wake_at, stalled)


def lost(run_id: str) -> RunLost:
    return RunLost(f"another process has taken run {run_id} over, as this one fell silent")


def columns_of(launch: Launch) -> tuple[object, ...]:
    """Those of `launches`, from `program` on."""
    origin = launch.origin
    return (
        launch.program,
        encode(launch.inputs).decode(),
        encode(launch.settings).decode(),
        origin and encode([origin.run, origin.step, origin.state]).decode(),
    )


def row_of(entry: Entry, run_id: str, owner: str | None) -> tuple[object, ...]:
    """The journal's columns from `seq` on, and then what the fence needs."""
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
        entry.by,
        encode_unweighed(entry.value).decode(),
        run_id,
        owner,
    )
