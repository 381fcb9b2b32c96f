"""Keeps a store's runs going: recovers them, wakes them, flags stalls, and drains."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Final, Self, TypeAlias

from flowc.compiler.ir.services import QUEUE_ADVICE, QUEUE_NAME
from flowc.engine.errors import Refused, StoreError
from flowc.engine.replay import Replica
from flowc.runtime import temporal
from flowc.scheduling import tick
from flowc.serving import GRACE_SECONDS, MAX_RUNS, STALL_SECONDS
from flowc.serving.calls import Calls
from flowc.serving.setbacks import Recoveries, Refusals

if TYPE_CHECKING:
    from flowc.runtime.engine import Engine

BEAT_SECONDS: Final = 0.25
_SUSPECT_RECOVERIES: Final = 2
_DRAIN_POLL_SECONDS: Final = 0.02

Duty: TypeAlias = Callable[[], Awaitable[object]]

_log = logging.getLogger("flowc")


class Keeper:
    """Works for as long as its `async with` block lasts. Any number may share a store.

    If the engine has `temporal`, it serves those `queues` there, or else the default one.
    Leaving the block drains every run that the engine drives on this event loop.
    """

    def __init__(
        self,
        engine: Engine,
        *,
        max_runs: int = MAX_RUNS,
        grace: float = GRACE_SECONDS,
        stall_after: float = STALL_SECONDS,
        queues: Sequence[str] = (),
    ) -> None:
        self._serves_temporal = engine._core.temporal not in (None, temporal.HERE)
        if queues and not self._serves_temporal:
            raise Refused("only a worker that is given Temporal's address can serve a queue")
        if isinstance(queues, str):
            raise TypeError(f"queues is a list of names: pass [{queues!r}]")
        for queue in queues:
            if not QUEUE_NAME.fullmatch(queue):
                raise Refused(f"{queue!r:.120} cannot name a queue: {QUEUE_ADVICE}")
        self._queues, self._temporal = queues, AsyncExitStack()
        if not (max_runs >= 1 and grace >= 0 and stall_after > 0):
            raise Refused("max_runs is at least 1, grace is 0 or more, and stall_after is over 0")
        self._engine, self._store, self._now = engine, engine._core.store, engine._core.clock.now
        self._max_runs, self._grace, self._stall_after = max_runs, grace, stall_after
        self._duties: list[Duty] = [partial(tick, engine)]
        """Each is begun on every beat, unless it is still busy from an earlier one."""
        self._calls = Calls(self._now)
        self._refusals, self._recoveries = Refusals(), Recoveries(self._store)
        self._runs: set[asyncio.Task[None]] = set()
        self._busy: dict[Duty, asyncio.Task[None]] = {}
        self._complaints: dict[Duty, str] = {}
        self._silent: dict[str, str] = {}
        self._has_backlog = False
        self._nudge = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._worker = self._engine._core.worker()
        if self._worker.oversee:
            raise RuntimeError("this engine already has a keeper on this event loop")
        with self._store.transaction():
            self._store.join()  # Even while it is idle, the store is in use.
        if self._serves_temporal:
            core, watch = self._engine._core, self._calls.watch
            await self._temporal.enter_async_context(
                temporal.serving(core, self._queues, self._grace, watch)
            )
        self._worker.oversee = self._calls.oversee
        self._heart = asyncio.create_task(self._beat())
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.drain()
        finally:
            self._worker.let_go(self._worker.attended())
            self._worker.oversee = None

    async def drain(self) -> None:
        """Start nothing more, and let each run go once its calls in flight have been journaled."""
        await self._temporal.aclose()
        self._calls.is_closed = True
        chores = [self._heart, *self._busy.values()]
        for chore in chores:
            chore.cancel()
        loop, were_idle = asyncio.get_running_loop(), set[str]()
        deadline = loop.time() + self._grace
        while attended := self._worker.attended():
            idle = attended - self._calls.busy_runs()
            # Seen idle twice, as for a moment a run is idle between a result and what follows it.
            self._worker.let_go(attended if loop.time() >= deadline else idle & were_idle)
            were_idle = idle
            await asyncio.sleep(_DRAIN_POLL_SECONDS)
        await asyncio.gather(*chores, *self._runs, return_exceptions=True)

    async def _beat(self) -> None:
        while True:
            self._nudge.clear()
            for duty in (*self._duties, self._take_up_runs, self._flag_silence):
                if duty not in self._busy:
                    self._busy[duty] = task = asyncio.create_task(self._perform(duty))
                    task.add_done_callback(partial(self._busy.pop, duty))
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS):
                    await self._nudge.wait()

    async def _perform(self, duty: Duty) -> None:
        try:
            await duty()
            self._complaints.pop(duty, None)
        except Exception as error:
            if self._complaints.get(duty) != repr(error):  # Not again on every beat.
                is_bug = not isinstance(error, Refused)
                _log.warning("A duty failed, and will be tried again: %s", error, exc_info=is_bug)
            self._complaints[duty] = repr(error)

    # Taking up runs

    async def _take_up_runs(self) -> None:
        store, now = self._store, self._now()
        passed_over = self._refusals.paused(now) | self._worker.driver.sought()
        room = self._max_runs - len(self._runs)
        interrupted = [info.id for info in reversed(store.runs(2**31, "interrupted"))]
        due = store.due(now, room + len(passed_over))
        for run_id in dict.fromkeys([*interrupted, *store.runs_with_mail(), *due]):
            if room and run_id not in passed_over and self._is_ready(run_id):
                room -= 1
                self._runs.add(task := asyncio.create_task(self._keep(run_id)))
                task.add_done_callback(self._free_place)
            elif run_id not in passed_over:
                self._flag_if_crashing(run_id)
        self._has_backlog = not room

    def _is_ready(self, run_id: str) -> bool:
        info, now = self._store.info(run_id), self._now()
        if info and info.status == "interrupted":
            streak = self._recoveries.streak(run_id)
            return streak is None or streak.next_at <= now
        if info and info.status == "waiting":
            is_due = info.wake_at is not None and info.wake_at <= now
            return is_due or bool(self._store.mail(run_id))
        return False

    def _claim(self, replica: Replica) -> bool:
        """Asks again within the transaction: another keeper may have seen the run to its end."""
        run_id = replica.launch.id
        if self._calls.is_closed or not self._is_ready(run_id):
            return False
        if self._engine._core.archive.info(run_id).status == "interrupted":
            self._recoveries.add(run_id, replica.interpreter.seq, self._now())
        return self._store.claim(run_id)

    async def _keep(self, run_id: str) -> None:
        try:
            if await self._engine._core.take_up(run_id, self._claim, {}, waits=False):
                self._recoveries.forget(run_id)
            self._refusals.forget(run_id)
        except (Exception, SystemExit) as error:  # Importing a tool may do anything.
            self._refusals.add(run_id, self._now())
            reason = str(error) if isinstance(error, Refused) else repr(error)
            with suppress(StoreError):  # The next beat meets it too, and reports it.
                self._flag(run_id, reason, only_if=partial(self._is_ready, run_id))

    def _free_place(self, task: asyncio.Task[None]) -> None:
        self._runs.remove(task)
        if self._has_backlog:
            self._nudge.set()

    # Stalls

    def _flag_if_crashing(self, run_id: str) -> None:
        streak = self._recoveries.streak(run_id)
        if streak and streak.count >= _SUSPECT_RECOVERIES:
            reason = f"it was cut short again after each of {streak.count} recoveries at one step"
            self._flag(run_id, reason, lambda: self._status_of(run_id) == "interrupted")

    async def _flag_silence(self) -> None:
        silent = dict(self._calls.silent_for(self._stall_after))
        for run_id in self._silent.keys() - silent.keys():
            self._flag(run_id, None, partial(self._is_ours, run_id))
        for run_id, step in silent.items() - self._silent.items():
            reason = f"step {step} has shown no progress for {self._stall_after:g} seconds"
            self._flag(run_id, reason, partial(self._is_ours, run_id))
        self._silent = silent

    def _flag(self, run_id: str, reason: str | None, only_if: Callable[[], bool]) -> None:
        info = self._store.info(run_id)
        if info and info.stalled != reason and only_if():
            with self._store.transaction():
                if only_if():
                    self._store.flag(run_id, reason)
            if reason:
                _log.warning("Run %s is stalled: %s", run_id, reason)

    def _is_ours(self, run_id: str) -> bool:
        return self._serves_temporal or self._worker.driver.is_driving(run_id)

    def _status_of(self, run_id: str) -> str | None:
        info = self._store.info(run_id)
        return info.status if info else None
