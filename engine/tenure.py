"""One spell of owning a run: apply what has arrived, commit it, and only then act on it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from functools import partial
from typing import Final, Self

from flowc.compiler.ir.node import Json, frozen
from flowc.compiler.ir.states import INTERRUPTED, OK
from flowc.engine import unbegun
from flowc.engine.announcer import Announcer
from flowc.engine.builtins import WARN
from flowc.engine.dispatcher import Asker as Asker
from flowc.engine.dispatcher import Dispatcher
from flowc.engine.effects import Handler
from flowc.engine.errors import Refused
from flowc.engine.events import Listener
from flowc.engine.inbox import admit
from flowc.engine.interpreter.core import Command, Report, Start, Stop
from flowc.engine.interpreter.frames import Operation
from flowc.engine.interpreter.passages import Passage
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.spending import Spending
from flowc.engine.stores.protocol import Launch, Receipt, Status
from flowc.engine.views import Run, final_status, next_due, view_of

PATIENCE_SECONDS: Final = 60.0
"""An idle run stays in memory for a timer that is due this soon. Otherwise it parks."""


@frozen
class Host:
    """What the caller lends a run while it waits for it."""

    handlers: Mapping[str, Handler]
    listeners: Sequence[Listener] = ()
    asker: Asker | None = None
    edges: bool = False
    """Whether the listeners hear of every edge that is taken."""
    present: Callable[[Run], Run] = lambda run: run
    """Dresses a run as the caller should see it."""
    underway: Callable[[], object] | None = None
    """Called once the request can no longer be refused."""
    anew: Callable[[Program, Launch], Host] | None = None
    """Gives the host for another graph, if the run is migrated before it has been claimed."""


class Tenure:
    """Goes in turns, which the committer calls for: `prepare`, `write`, and then `proceed`."""

    def __init__(self, replica: Replica, host: Host, resources: Resources) -> None:
        store, committer, clock = resources.store, resources.committer, resources.clock
        self._replica, self._interpreter = replica, replica.interpreter
        self._run_id = replica.launch.id
        self._host, self._store, self._committer, self._clock = host, store, committer, clock
        self._announcer = Announcer(self._run_id, self._interpreter, host.listeners, host.edges)
        self._dispatcher = Dispatcher(
            self._run_id,
            self._interpreter,
            self._announcer,
            host.handlers,
            host.asker,
            resources,
            partial(committer.enqueue, self),
        )
        self._has_mail = False
        self._end: asyncio.Future[Run] = asyncio.get_running_loop().create_future()
        self.released = False

        # What this turn makes durable:
        self._entries: list[Entry] = []
        self._receipts: dict[int, Receipt] = {}
        self._snapshot: bytes | None = None
        self._begins_unbegun = False
        self._status: Status | None = None
        """The one to let the run go with, if there is nothing more to do here."""

        # What must wait until it has:
        self._news: list[Entry | Passage] = []
        """The entries, each followed by what it led to."""
        self._commands: list[Command] = []

    def recovered(self) -> Self:
        """Settle what became of the run's operations while it had no owner."""
        awaits, now = self._interpreter.awaits, self._clock.now()
        left_over = list(self._interpreter.pending.values())
        self._announcer.already_asked.update(left_over)
        overdue = [op for op in left_over if op.due is not None and op.due <= now]
        for operation in sorted(overdue, key=lambda op: op.due or 0):
            if awaits(operation):
                self._record_result(operation, OK, None)
        once_calls = list(filter(unbegun.is_once_call, left_over))
        spared = unbegun.noted(self._store, self._run_id)
        for operation in once_calls:
            if awaits(operation) and operation.id not in spared:
                self._record_result(operation, INTERRUPTED, None)
        self._begins_unbegun = bool(spared)
        self._has_mail = True
        return self

    def rewound_by(self, entry: Entry) -> Self:
        """Commit the entry that the replica has already been taken back by."""
        self._entries.append(entry)
        return self

    def notice_mail(self) -> None:
        self._has_mail = True
        self._committer.enqueue(self)

    async def drive(self) -> Run:
        """Run until the run has finished or parked, and has been let go."""
        self._announcer.run_started()
        # Whatever sets a turn off, listeners and new tasks see the caller's context variables.
        self._context = copy_context()
        self._take_passages()
        reports = [command for command in self._commands if type(command) is Report]
        self._commands = [*reports, *map(Start, self._interpreter.pending.values())]
        self._committer.regulars.add(self)
        self._committer.enqueue(self)
        try:
            run = await self._end
            self._announcer.run_ended(run)
            return run
        except asyncio.CancelledError:
            if self._end.cancelled():
                self._keep_what_has_arrived()
            raise
        finally:
            self._committer.regulars.discard(self)
            await self._dispatcher.close()

    # A turn

    def prepare(self) -> bool:
        if self._end.done():
            return False
        try:
            for operation, outcome, value, spent in self._dispatcher.take_arrivals():
                self._record_result(operation, outcome, value, spent)
            if self._has_mail:
                self._take_mail()
            self._status = self._parting_status()
            self._snapshot = self._replica.snapshot_if_due(self._status)
        except BaseException as error:
            self.fail(error)
            return False
        has_news = self._entries or self._receipts or self._snapshot or self._status
        return bool(has_news) or self._begins_unbegun

    def write(self) -> None:
        entries, snapshot = self._entries, self._snapshot
        self._entries, self._snapshot = [], None
        self._store.append(self._run_id, entries, snapshot)
        if self._begins_unbegun:
            self._begins_unbegun = False
            unbegun.forget(self._store, self._run_id)
        while self._receipts:
            self._store.settle(*self._receipts.popitem())
        if self._status:
            wake_at = next_due(self._interpreter)
            self.released = self._store.release(self._run_id, self._status, wake_at)

    def fail(self, error: BaseException) -> None:
        if not self._end.done():
            self._end.set_exception(error)

    def proceed(self) -> None:
        if not self._end.done():
            try:
                self._context.run(self._act)
            except BaseException as error:
                self.fail(error)

    # Applying

    def _take_mail(self) -> None:
        self._has_mail = False
        for ticket, message in self._store.mail(self._run_id).items():
            try:
                entry = admit(self._replica, message, self._clock.now())
                answered = self._interpreter.pending.get(entry.subject)
                if answered and answered.kind == "answer" and entry.kind == "result":
                    self._commands.append(Stop(answered))  # Someone may still be being asked.
                self._record(entry)
                self._receipts[ticket] = Receipt(None)
            except Refused as refusal:
                self._receipts[ticket] = Receipt(str(refusal))

    def _record_result(
        self, operation: Operation, outcome: str, value: Json, spent: Spending | None = None
    ) -> None:
        interpreter = self._interpreter
        entry = operation.result(interpreter.seq + 1, self._clock.now(), outcome, value, spent)
        if not interpreter.awaits(operation):
            if operation.kind != "effect":
                return
            entry.kind = "late"  # It was paid for, so it counts, and a resumed run may use it.
        elif operation.kind == "answer":
            self._commands.append(Stop(operation))
        self._record(entry)

    def _record(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._replica.count(entry)
        self._commands += self._interpreter.apply(entry)
        # A warning is logged even when nobody watches.
        if self._interpreter.passages is not None or entry.label == WARN:
            self._news.append(entry)
            self._take_passages()

    def _take_passages(self) -> None:
        if passages := self._interpreter.passages:
            self._news += passages
            passages.clear()

    def _parting_status(self) -> Status | None:
        if self._interpreter.outcome:
            return final_status(self._interpreter)
        if self._dispatcher.will_have_tasks(self._commands):
            return None
        soon = self._clock.now() + PATIENCE_SECONDS
        dues = (operation.due for operation in self._interpreter.pending.values())
        return None if any(due is not None and due <= soon for due in dues) else "waiting"

    def _keep_what_has_arrived(self) -> None:
        for arrival in self._dispatcher.take_arrivals():
            self._record_result(*arrival)
        held_back = list(filter(self._interpreter.awaits, self._dispatcher.held_back))

        def write() -> None:
            self.write()
            unbegun.note(self._store, self._run_id, held_back)

        if (self._entries or held_back) and not self.released:
            self._status = None
            self._committer.commit(write).cancel()
        self._committer.flush()

    # Acting

    def _act(self) -> None:
        if self._news:
            self._announcer.announce(self._news)
            self._news = []
        self._dispatcher.carry_out(self._commands, self.released)
        self._commands = []
        if self._end.done():  # A listener has cancelled the caller.
            return
        if self.released:
            self._end.set_result(self._host.present(view_of(self._replica)))
        elif self._status:
            self.notice_mail()  # It is what the store refused to let the run go for.
        elif not self._dispatcher.tasks:
            self._clock.idle(partial(next_due, self._interpreter))
