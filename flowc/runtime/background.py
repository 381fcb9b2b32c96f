"""An event loop on a thread of its own, which is what lets blocking calls work from anywhere."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from flowc.engine.stores.outages import stop_waiting

T = TypeVar("T")

blocked_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar(
    "blocked_loop", default=None
)
"""Within a blocking call: the caller's own event loop, which stands still until it returns."""


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._calls: set[asyncio.Task[Any]] = set()
        self._thread = threading.Thread(target=self._loop.run_forever, name="flowc", daemon=True)
        self._thread.start()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run it with the caller's context variables. Ctrl-C cancels it, and waits until it has."""
        if threading.current_thread() is self._thread:
            coroutine.close()
            raise RuntimeError(
                "a blocking call would stop the engine's own loop; use its async form"
            )
        finished: Future[asyncio.Task[T]] = Future()
        tasks: list[asyncio.Task[T]] = []

        def start() -> None:
            tasks.append(task := self._loop.create_task(coroutine))
            self._calls.add(task)
            task.add_done_callback(self._calls.discard)
            task.add_done_callback(finished.set_result)

        context = copy_context()
        with suppress(RuntimeError):
            context.run(blocked_loop.set, asyncio.get_running_loop())
        self._loop.call_soon_threadsafe(start, context=context)
        try:
            task = finished.result()
        except KeyboardInterrupt:
            stop_waiting()
            self._loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            wait([finished])
            raise
        return task.result()

    def iterate(self, source: AsyncGenerator[T, None]) -> Iterator[T]:
        async def take() -> list[T]:
            async for item in source:
                return [item]
            return []

        try:
            while taken := self.run(take()):
                yield taken[0]
        finally:
            if not self._loop.is_closed():
                asyncio.run_coroutine_threadsafe(source.aclose(), self._loop)

    def close(self, last: Coroutine[Any, Any, None]) -> None:
        """Run one last coroutine, cancel the calls still under way, and end the thread."""

        async def wind_up() -> None:
            await last
            calls = self._calls - {asyncio.current_task()}
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)
            await self._loop.shutdown_asyncgens()

        self.run(wind_up())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
