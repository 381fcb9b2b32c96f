"""One spell of owning a run: apply what has arrived, commit it, and only then act on it."""

import asyncio
from contextvars import copy_context
from functools import partial
from typing import Final, Self

from flowc.compiler.ir.states import INTERRUPTED
from flowc.engine import unbegun
from flowc.engine.announcer import Announcer
from flowc.engine.dispatcher import Dispatcher
from flowc.engine.hosts import Host
from flowc.engine.interpreter.core import Interpreter
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.scribe import Scribe
from flowc.engine.stores.protocol import Status
from flowc.engine.views import Run, final_status, next_due, view_of

PATIENCE_SECONDS: Final = 60.0
"""An idle run is not parked if it has a timer that is due this soon."""


class Tenure:
    """Goes in turns, which the committer calls for: `prepare`, `write`, and then `proceed`."""

    def __init__(self, replica: Replica, host: Host, resources: Resources) -> None:
        store, committer, clock = resources.store, resources.committer, resources.clock
        self._replica, self._interpreter = replica, replica.interpreter
        self._run_id = replica.launch.id
        self._host, self._store, self._committer, self._clock = host, store, committer, clock
        self._scribe = Scribe(replica, store, clock)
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

        # What this turn makes durable, besides what the scribe has:
        self._snapshot: bytes | None = None
        self._begins_unbegun = False
        self._status: Status | None = None
        """The one to let the run go with, if there is nothing more to do here."""

    def recovered(self) -> Self:
        """Settle what became of the run's operations while it had no owner."""
        left_over = list(self._interpreter.pending.values())
        self._announcer.already_asked.update(left_over)
        self._scribe.ring_overdue()
        spared = unbegun.noted(self._store, self._run_id)
        for operation in list(filter(unbegun.is_once_call, left_over)):
            if self._interpreter.awaits(operation) and operation.id not in spared:
                self._scribe.record_result(operation, INTERRUPTED, None)
        self._begins_unbegun = bool(spared)
        self._has_mail = True
        return self

    def rewound_by(self, entry: Entry) -> Self:
        self._scribe.entries.append(entry)
        return self

    def notice_mail(self) -> None:
        self._has_mail = True
        self._committer.enqueue(self)

    async def drive(self) -> Run:
        """Run until the run has finished or parked, and has been let go."""
        self._announcer.run_started()
        # Whatever sets a turn off, listeners and new tasks see the caller's context variables.
        self._context = copy_context()
        self._scribe.take_stock()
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

    def prepare(self) -> bool:
        if self._end.done():
            return False
        scribe = self._scribe
        try:
            for operation, outcome, value, spent in self._dispatcher.take_arrivals():
                scribe.record_result(operation, outcome, value, spent)
            if self._has_mail:
                self._has_mail = False
                scribe.take_mail()
            self._status = self._parting_status()
            self._snapshot = self._replica.snapshot_if_due(self._status)
        except BaseException as error:
            self.fail(error)
            return False
        has_news = scribe.entries or scribe.receipts or self._snapshot or self._status
        return bool(has_news) or self._begins_unbegun

    def write(self) -> None:
        # What else the turn writes must come after the fence. One that is cut short notes calls.
        has_more = self._status or self._begins_unbegun or self._end.done()
        on_lost = None if has_more else self.fail
        snapshot, self._snapshot = self._snapshot, None
        self._scribe.write(snapshot, on_lost)
        if self._begins_unbegun:
            self._begins_unbegun = False
            unbegun.forget(self._store, self._run_id)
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

    def _parting_status(self) -> Status | None:
        if not self._interpreter.outcome and self._dispatcher.will_have_tasks(
            self._scribe.commands
        ):
            return None
        return idle_status(self._interpreter, self._clock.now())

    def _keep_what_has_arrived(self) -> None:
        for arrival in self._dispatcher.take_arrivals():
            self._scribe.record_result(*arrival)
        held_back = list(filter(self._interpreter.awaits, self._dispatcher.held_back))

        def write() -> None:
            self.write()
            unbegun.note(self._store, self._run_id, held_back)

        if (self._scribe.entries or held_back) and not self.released:
            self._status = None
            self._committer.commit(write).cancel()
        self._committer.flush()

    def _act(self) -> None:
        scribe = self._scribe
        if scribe.news:
            self._announcer.announce(scribe.news)
            scribe.news = []
        self._dispatcher.carry_out(scribe.commands, self.released)
        scribe.commands = []
        if self._end.done():  # A listener has cancelled the caller.
            return
        if self.released:
            self._end.set_result(self._host.present(view_of(self._replica)))
        elif self._status:
            self.notice_mail()  # It is what the store refused to let the run go for.
        elif not self._dispatcher.tasks:
            self._clock.idle(partial(next_due, self._interpreter))


def idle_status(interpreter: Interpreter, now: float) -> Status | None:
    """The status to let a run go with that has no call in flight. None if it is to be kept."""
    if interpreter.outcome:
        return final_status(interpreter)
    due = next_due(interpreter)
    return None if due is not None and due <= now + PATIENCE_SECONDS else "waiting"
