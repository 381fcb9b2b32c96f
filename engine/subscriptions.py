"""Listening, from an event loop, to what a store's owners say of one run."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Final, Self

from flowc.compiler.ir.node import Json
from flowc.engine.events import Event
from flowc.engine.relaying import event_of
from flowc.engine.stores.live import Live

_REPORTS_KEPT: Final = 10_000


class Subscription:
    """What is said of one run while this is entered, for a task to wait on."""

    def __init__(self, live: Live, run_id: str) -> None:
        self._live, self._run_id = live, run_id
        self._reports: deque[Event] = deque(maxlen=_REPORTS_KEPT)
        self._has_news = asyncio.Event()
        self.has_moved = False
        """Set at word of a commit, for its reader to clear."""

    def __enter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._leave = self._live.listen(self._hear)
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()

    async def changed(self, timeout: float) -> None:
        """Returns early if anything has been said since it last returned."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._has_news.wait()
        self._has_news.clear()

    def take_reports(self) -> list[Event]:
        return [self._reports.popleft() for _ in range(len(self._reports))]

    def _hear(self, run_id: str, note: Json) -> None:
        if run_id != self._run_id:
            return
        if report := event_of(run_id, note):
            self._reports.append(report)
        elif note is None:
            self.has_moved = True
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._has_news.set)
