"""A store that never touches the disk, and soon forgets the runs that have finished."""

import itertools
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Final
from weakref import WeakValueDictionary

from flowc.compiler.ir.node import Json
from flowc.engine.errors import RunLost
from flowc.engine.journal import Entry
from flowc.engine.stores.live import Live
from flowc.engine.stores.memory.records import MemoryRecords
from flowc.engine.stores.memory.sessions import MemorySessions
from flowc.engine.stores.protocol import FINISHED, Launch, Message, Receipt, RunInfo, Status

FINISHED_RUNS_KEPT: Final = 100


@dataclass(slots=True, weakref_slot=True)
class _Content:
    """Shared by the runs that hold it, and gone with the last of them."""

    data: bytes


@dataclass(slots=True)
class _Run:
    launch: Launch
    program: bytes
    status: Status = "running"
    wake_at: float | None = None
    stalled: str | None = None
    is_handed_over: bool = False
    entries: list[Entry] = field(default_factory=list)
    snapshot: bytes | None = None
    mail: dict[int, Message] = field(default_factory=dict)
    media: dict[str, tuple[dict[str, Json], _Content]] = field(default_factory=dict)


class MemoryStore:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        runs: dict[str, _Run] = {}
        self._runs = runs
        self._finished: dict[str, None] = {}
        self._tickets = itertools.count(1)
        self._unsettled: dict[int, _Run] = {}
        self._receipts: dict[int, Receipt] = {}
        self._contents: WeakValueDictionary[str, _Content] = WeakValueDictionary()
        self.records, self.live = MemoryRecords(), Live()
        self.sessions = MemorySessions(lambda id: runs[id].media if id in runs else {})

    def __str__(self) -> str:
        return f"this engine, which has no store and keeps only {FINISHED_RUNS_KEPT} finished runs"

    def transaction(self) -> AbstractContextManager[Any]:
        # Not as they finish: those who waited for them have yet to read their journals.
        if len(self._finished) > FINISHED_RUNS_KEPT:
            with self._lock:
                for oldest in list(self._finished)[:-FINISHED_RUNS_KEPT]:
                    del self._finished[oldest], self._runs[oldest]
                    self.records.forget(oldest)
        return self._lock

    def identity(self) -> str:
        return str(id(self))

    def join(self) -> str:
        return self.identity()

    def is_alive(self, owner: str) -> bool:
        return owner == self.identity()

    def close(self) -> None:
        with self._lock:
            self._runs.clear()
            self._finished.clear()
            self.sessions.clear()

    def beside(self, suffix: str) -> None:
        return None

    def launch(self, run_id: str) -> Launch | None:
        run = self._runs.get(run_id)
        return run.launch if run else None

    def pinned(self, run_id: str) -> str | None:
        launch = self.launch(run_id)
        return launch.program if launch else None

    def program(self, digest: str) -> bytes:
        with self._lock:
            return next(run.program for run in self._runs.values() if run.launch.program == digest)

    def info(self, run_id: str) -> RunInfo | None:
        run = self._runs.get(run_id)
        return _info_of(run) if run else None

    def runs(
        self,
        limit: int,
        status: Status | None = None,
        flow: str | None = None,
        before: str | None = None,
    ) -> list[RunInfo]:
        with self._lock:
            newest = reversed(self._runs.values())
            if before is not None:
                next((run for run in newest if run.launch.id == before), None)
            wanted = (
                _info_of(run)
                for run in newest
                if status in (None, run.status) and flow in (None, run.launch.flow)
            )
            return list(itertools.islice(wanted, min(limit, sys.maxsize)))

    def due(self, now: float, limit: int) -> list[str]:
        with self._lock:
            due = [
                (run.wake_at, run_id)
                for run_id, run in self._runs.items()
                if run.status == "waiting" and run.wake_at is not None and run.wake_at <= now
            ]
        return [run_id for _, run_id in sorted(due)[:limit]]

    def waiting_seqs(self) -> dict[str, int]:
        with self._lock:
            waiting = (run for run in self._runs.values() if run.status == "waiting")
            return {run.launch.id: run.entries[-1].seq if run.entries else 0 for run in waiting}

    def flag(self, run_id: str, stalled: str | None) -> None:
        if (run := self._runs.get(run_id)) and run.status not in FINISHED:
            run.stalled = stalled

    def finished_at(self, run_id: str) -> float | None:
        run = self._runs.get(run_id)
        if run is None or run.status not in FINISHED:
            return None
        return run.entries[-1].at if run.entries else run.launch.at

    def entries(self, run_id: str, after: int = 0) -> list[Entry]:
        run = self._runs.get(run_id)
        return run.entries[after:] if run else []

    def snapshot(self, run_id: str) -> bytes | None:
        run = self._runs.get(run_id)
        return run.snapshot if run else None

    def create(self, launch: Launch, program: bytes) -> bool:
        run = _Run(launch, program)
        return self._runs.setdefault(launch.id, run) is run

    def claim(self, run_id: str, take_back: bool = False) -> bool:
        run = self._runs.get(run_id)
        if run is None or (run.status == "running" and not (take_back and run.is_handed_over)):
            return False
        run.status, run.stalled, run.is_handed_over = "running", None, False
        self._finished.pop(run_id, None)
        return True

    def repin(self, launch: Launch, program: bytes) -> None:
        run = self._runs[launch.id]
        run.launch, run.program, run.snapshot = launch, program, None

    def append(self, run_id: str, entries: Sequence[Entry], snapshot: bytes | None) -> None:
        run = self._runs[run_id]
        run.entries += entries
        run.snapshot = snapshot or run.snapshot

    def append_by_commit(
        self,
        run_id: str,
        entries: Sequence[Entry],
        snapshot: bytes | None,
        on_lost: Callable[[RunLost], None],
    ) -> None:
        self.append(run_id, entries, snapshot)

    def release(self, run_id: str, status: Status, wake_at: float | None) -> bool:
        run = self._runs[run_id]
        if run.mail:
            return False
        run.status, run.wake_at, run.stalled = status, wake_at, None
        if status != "waiting":
            self._finished[run_id] = None
        return True

    def hand_over(self, run_id: str) -> None:
        self._runs[run_id].is_handed_over = True

    def is_handed_over(self, run_id: str) -> bool:
        return run_id in self._runs and self._runs[run_id].is_handed_over

    def abandon(self, run_id: str) -> None:
        if run := self._runs.get(run_id):
            run.status = "interrupted"

    def delete(self, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            self._finished.pop(run_id, None)
            self.records.forget(run_id)
            for claim in self.sessions.claims_of(run_id):
                self.sessions.withdraw(claim.ticket)
            for ticket in self._runs.pop(run_id).mail:
                del self._unsettled[ticket]

    def add_media(self, run_id: str, reference: dict[str, Json], data: bytes) -> None:
        if run := self._runs.get(run_id):
            content = self._contents.setdefault(reference["id"], _Content(data))
            run.media.setdefault(reference["id"], (reference, content))

    def share_media(self, run_id: str, heir_id: str) -> None:
        if run := self._runs.get(run_id):
            self._runs[heir_id].media |= run.media

    def media(self, run_id: str) -> list[dict[str, Json]]:
        with self._lock:
            run = self._runs.get(run_id)
            return [reference for reference, _ in run.media.values()] if run else []

    def media_content(self, run_id: str, media_id: str) -> tuple[str, bytes] | None:
        run = self._runs.get(run_id)
        if run is None or media_id not in run.media:
            return None
        reference, content = run.media[media_id]
        return reference["type"], content.data

    def post(self, run_id: str, message: Message) -> int:
        ticket = next(self._tickets)
        if run := self._runs.get(run_id):
            run.mail[ticket], self._unsettled[ticket] = message, run
        else:
            self._receipts[ticket] = Receipt(f"run {run_id} has finished")
        return ticket

    def mail(self, run_id: str) -> dict[int, Message]:
        with self._lock:
            return dict(self._runs[run_id].mail)

    def runs_with_mail(self) -> set[str]:
        with self._lock:
            return {run.launch.id for run in self._unsettled.values()}

    def settle(self, ticket: int, receipt: Receipt) -> None:
        del self._unsettled.pop(ticket).mail[ticket]
        self._receipts[ticket] = receipt

    def receipt(self, ticket: int) -> Receipt | None:
        return self._receipts.get(ticket)

    def discard(self, ticket: int) -> None:
        self._receipts.pop(ticket, None)
        if run := self._unsettled.pop(ticket, None):
            del run.mail[ticket]


def _info_of(run: _Run) -> RunInfo:
    launch = run.launch
    return RunInfo(launch.id, launch.flow, run.status, launch.at, run.wake_at, run.stalled)
