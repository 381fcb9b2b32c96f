"""How a worker writes to a run that any other worker may write to next.

A turn is one transaction: take the run back, catch up with its journal, apply what has come, and
hand it over again. So no worker owns a run between turns, and the death of one strands none.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from flowc.compiler.ir.states import INTERRUPTED
from flowc.engine import unbegun
from flowc.engine.announcer import Announcer
from flowc.engine.archive import Archive
from flowc.engine.dispatcher import Arrival, Dispatcher
from flowc.engine.errors import Conflict, Refused, StoreError
from flowc.engine.families import Offspring
from flowc.engine.hosts import Host
from flowc.engine.interpreter.core import Interpreter, Start
from flowc.engine.interpreter.frames import Operation
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.scribe import Scribe
from flowc.engine.stores.protocol import FINISHED, Status
from flowc.engine.succession import heir_of, succeed
from flowc.engine.temporal.postings import amend
from flowc.engine.temporal.workflow import MAX_IN_FLIGHT
from flowc.engine.tenure import idle_status
from flowc.engine.views import next_due, view_of

_FIRST_PAUSE: Final = 0.005
_LONGEST_PAUSE: Final = 1.0


@dataclass(slots=True)
class Copy:
    """The run as this worker last saw it."""

    replica: Replica
    announcer: Announcer
    started_at: float
    """Tells it from a later run that has the same id."""
    answered: deque[str] = field(default_factory=lambda: deque(maxlen=2 * MAX_IN_FLIGHT))
    """The operations of its latest entries. Their activities end without being cancelled."""


@dataclass(slots=True)
class _Turn:
    """All that is asked for in one pass of the event loop shares one."""

    done: asyncio.Future[BaseException | None]
    arrivals: list[Arrival] = field(default_factory=list)
    beginning: list[str] = field(default_factory=list)
    error: BaseException | None = None
    is_claimed: bool = False
    scribe: Scribe | None = None
    has_come_to_rest: bool = False
    heir: Offspring | None = None


class Turns:
    """One run's, as a writer for the committer."""

    def __init__(
        self,
        run_id: str,
        archive: Archive,
        resources: Resources,
        host: Host,
        rear: Callable[[Offspring], None],
    ) -> None:
        self._run_id, self._archive, self._resources = run_id, archive, resources
        self._store, self._host, self._rear = resources.store, host, rear
        self._now = resources.clock.now
        self._copy: Copy | None = None
        self._next: _Turn | None = None
        self.under_way: dict[asyncio.Event, Operation] = {}
        """The effects in flight here. Each one's event is set when it is no longer wanted."""

    def copy(self) -> Copy:
        """Brought up to date. Raises `Refused` if the run is gone."""
        copy, self._copy = self._copy, None  # Or an error would leave it half done.
        started_at = self._archive.info(self._run_id).started_at
        if not (copy and copy.started_at == started_at and self._catch_up(copy)):
            replica, host = self._archive.replica(self._run_id), self._host
            announcer = Announcer(self._run_id, replica.interpreter, host.listeners, host.edges)
            copy = Copy(replica, announcer, started_at)
        self._copy = copy
        return copy

    def is_needed(self) -> bool:
        """Whether one would do anything. Usually the turn that stored a result has done it all."""
        if not self._store.is_handed_over(self._run_id) or self._store.mail(self._run_id):
            return True
        interpreter = self.copy().replica.interpreter
        due = next_due(interpreter)
        return not _has_effects(interpreter) or (due is not None and due <= self._now())

    async def take(self, arrival: Arrival | None = None, beginning: str | None = None) -> None:
        """Returns once it is durable. Raises `Conflict` while a process has the run claimed.

        A `once` call that is `beginning` for the second time is interrupted instead.
        """
        turn = self.ask()
        turn.arrivals += [arrival] if arrival else []
        turn.beginning += [beginning] if beginning else []
        if error := await asyncio.shield(turn.done):
            raise error

    def ask(self) -> _Turn:
        if self._next is None:
            self._next = _Turn(asyncio.get_running_loop().create_future())
            self._resources.committer.enqueue(self)
        return self._next

    def prepare(self) -> bool:
        assert self._next
        self._turn, self._next = self._next, None
        try:
            self._status_before = self._archive.info(self._run_id).status
            self._seq_before = self.copy().replica.interpreter.seq  # The slow part, under no lock.
        except Exception as error:
            self.fail(error)
            return False
        return self._status_before not in FINISHED

    def write(self) -> None:
        store, run_id, turn = self._store, self._run_id, self._turn
        turn.is_claimed = store.claim(run_id, take_back=True)
        if not turn.is_claimed:
            turn.error = Conflict(f"run {run_id} is claimed by a process, for now")
            return
        replica = (copy := self.copy()).replica
        interpreter, seq = replica.interpreter, replica.interpreter.seq
        scribe = turn.scribe = self._apply(replica, turn)
        status = self._parting_status(replica)
        heir = heir_of(replica, scribe.entries, self._resources)
        copy.answered += (entry.subject for entry in scribe.entries)
        scribe.write(replica.snapshot_if_due(status))
        if not (status and store.release(run_id, status, next_due(interpreter))):
            store.hand_over(run_id)
            return
        amend(store, run_id, terms={}, refusal=None)
        was_going = self._status_before != "waiting" and seq == self._seq_before
        turn.has_come_to_rest = was_going or interpreter.seq > seq
        if heir and succeed(store, run_id, heir):
            turn.heir = heir

    def fail(self, error: BaseException) -> None:
        turn, self._copy = self._turn, None  # It is ahead of the store.
        turn.error, turn.scribe = error, None
        if turn.is_claimed:
            self._store.abandon(self._run_id)

    def proceed(self) -> None:
        turn, copy = self._turn, self._copy
        turn.done.set_result(turn.error)
        if not (turn.scribe and copy):
            return
        if turn.heir:
            self._rear(turn.heir)
        interpreter = copy.replica.interpreter
        copy.announcer.announce(turn.scribe.news)
        # As for a run that has been let go, since it is the workflow that starts things.
        teller = Dispatcher(
            self._run_id, interpreter, copy.announcer, {}, None, self._resources, lambda _: None
        )
        teller.carry_out(turn.scribe.commands, released=True)
        self._stop_unwanted(copy.replica)
        if turn.has_come_to_rest:
            run = self._archive.with_artifacts(view_of(copy.replica))
            copy.announcer.run_ended(self._host.present(run))

    def look(self) -> None:
        """Stop the effects here that another worker's turn has made needless."""
        with suppress(Refused):  # Then a call goes on, and its turn meets the same trouble.
            self._stop_unwanted(self.copy().replica)

    def stop_all(self) -> None:
        for is_unwanted in self.under_way:
            is_unwanted.set()

    def _stop_unwanted(self, replica: Replica) -> None:
        for is_unwanted, operation in self.under_way.items():
            if not _pending(replica, operation):
                is_unwanted.set()

    def _catch_up(self, copy: Copy) -> bool:
        """False if the journal must be read anew."""
        interpreter = copy.replica.interpreter
        for entry in self._store.entries(self._run_id, after=interpreter.seq):
            if entry.kind in ("rewind", "migration"):
                return False
            copy.replica.apply(entry)
            copy.answered.append(entry.subject)
        if interpreter.passages:
            interpreter.passages.clear()  # Whoever wrote those entries has told of them.
        return True

    def _apply(self, replica: Replica, turn: _Turn) -> Scribe:
        scribe = Scribe(replica, self._store, self._resources.clock)
        scribe.ring_overdue()  # First, or a late alarm would let a result beat its deadline.
        for operation, outcome, value, spent in turn.arrivals:
            if not replica.interpreter.outcome:
                scribe.record_result(
                    _pending(replica, operation) or operation, outcome, value, spent
                )
        scribe.take_mail()
        self._account_for_once_calls(replica, scribe, turn.beginning)
        return scribe

    def _account_for_once_calls(self, replica: Replica, scribe: Scribe, ids: list[str]) -> None:
        """Each is noted as unbegun from when it is pending until a worker begins it."""

        def opened() -> set[str]:
            started = (it.operation for it in scribe.commands if type(it) is Start)
            return {operation.id for operation in started if unbegun.is_once_call(operation)}

        if not (ids or opened()):
            return
        pending, noted = replica.interpreter.pending, unbegun.noted(self._store, self._run_id)
        for id in ids:
            if id in noted:
                noted.remove(id)
            elif id in pending:
                scribe.record_result(pending[id], INTERRUPTED, None)
        unbegun.forget(self._store, self._run_id)
        unbegun.note(
            self._store, self._run_id, (pending[id] for id in pending.keys() & (noted | opened()))
        )

    def _parting_status(self, replica: Replica) -> Status | None:
        interpreter = replica.interpreter
        return None if _has_effects(interpreter) else idle_status(interpreter, self._now())


async def insist(run_id: str, write: Callable[[], Awaitable[None]]) -> None:
    """A result that is given up on would be paid for again."""
    pause = _FIRST_PAUSE
    while True:
        try:
            return await write()
        except Conflict:
            pass
        except StoreError as error:
            logging.getLogger("flowc").warning("Run %s waits for its store: %s", run_id, error)
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)


def _has_effects(interpreter: Interpreter) -> bool:
    return any(operation.kind == "effect" for operation in interpreter.pending.values())


def _pending(replica: Replica, operation: Operation) -> Operation | None:
    """The replica's own form of it, which is another object if the run has been read anew."""
    own = replica.interpreter.pending.get(operation.id)
    return own if own and own.digest == operation.digest else None
