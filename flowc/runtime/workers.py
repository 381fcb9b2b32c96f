"""An engine's work on one event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from flowc.engine.archive import Archive
from flowc.engine.clocks import Clock
from flowc.engine.driver import Driver
from flowc.engine.errors import Refused
from flowc.engine.hosts import Hosting
from flowc.engine.views import Run
from flowc.runtime.background import blocked_loop

T = TypeVar("T")

attended_run: ContextVar[str] = ContextVar("attended_run")
"""The run that `attend` was given. Those that it starts, and its successors, see the same."""


class Worker:
    def __init__(self, archive: Archive, clock: Clock) -> None:
        self.driver = Driver(archive, clock)
        self.oversee: Callable[[Hosting], Hosting] | None = None
        """How a keeper comes between the runs on this loop and their calls."""
        self._archive = archive
        self._tasks: set[asyncio.Task[Run]] = set()
        self._calls: dict[asyncio.Task[Any], str] = {}
        self._let_go: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    async def spawn(
        self, work: Callable[[Callable[[], object]], Coroutine[Any, Any, Run]]
    ) -> asyncio.Task[Run]:
        """Start the work, and return once it has said that it is under way. It may refuse first."""
        underway = asyncio.Event()
        task = asyncio.create_task(work(underway.set))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: underway.set())
        await underway.wait()
        if task.done():
            task.result()
        return task

    async def attend(self, run_id: str, work: Coroutine[Any, Any, T]) -> T | Run:
        """Do the work for a caller who waits, in such a way that `close` can end it."""
        blocked_loop.set(None)  # The run and its tools may outlast the call that blocks.
        context = copy_context()
        context.run(attended_run.set, run_id)
        task = asyncio.create_task(work, context=context)
        self._calls[task] = run_id
        task.add_done_callback(self._calls.pop)
        try:
            return await task
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if caller and not caller.cancelling():
                if self._is_closed:
                    raise Refused("the engine was closed before the run had finished") from None
                if task in self._let_go:
                    return self._archive.run(run_id)
            raise
        finally:
            self._let_go.discard(task)

    def attended(self) -> set[str]:
        """The runs that are driven here, or waited for."""
        return set(self._calls.values())

    def let_go(self, run_ids: set[str]) -> None:
        """Leave these to another process. Those who wait for one get it as it stands."""
        for call, run_id in self._calls.items():
            if run_id in run_ids and call not in self._let_go:
                self._let_go.add(call)
                call.cancel()

    async def close(self) -> None:
        self._is_closed = True
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, *self._tasks, return_exceptions=True)
        await self.driver.resources.aclose()
