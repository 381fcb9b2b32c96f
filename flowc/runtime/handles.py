"""A run that goes on while its caller does something else."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self, TypeAlias

from flowc.engine.custody import POLL_SECONDS
from flowc.engine.errors import Refused
from flowc.engine.stores.protocol import Message, Status
from flowc.engine.views import Run
from flowc.runtime.background import BackgroundLoop
from flowc.runtime.launching import as_json, valid

Sender: TypeAlias = Callable[[Message | None], Coroutine[Any, Any, asyncio.Task[Run]]]
"""Delivers a message, or with None just resumes. Returns the task that goes on from there."""


def sender(by: str | None) -> str | None:
    return None if by is None else valid(by)


class AsyncHandle:
    """Each message returns as soon as the run has taken it, and the run goes on by itself."""

    def __init__(
        self,
        id: str,
        get: Callable[[], Run],
        send: Sender,
        before_waiting: Callable[[], None],
        task: asyncio.Task[Run] | None = None,
    ) -> None:
        self.id = id
        self._get, self._send, self._before_waiting = get, send, before_waiting
        self._tasks = [task] if task else []
        self._last: Run | None = None

    @property
    def status(self) -> Status:
        return self.get().status

    def get(self) -> Run:
        """The run as it stands."""
        try:
            return self._get()
        except Refused:
            # A finished run may have been pruned or forgotten, but this handle saw how it ended.
            done = [task for task in self._tasks if task.done() and not task.cancelled()]
            if last := done[-1].result() if done else self._last:
                return last
            raise

    async def wait(self, timeout: float | None = None) -> Run:
        """Until it has finished or parked. A `TimeoutError` leaves the run going."""
        async with asyncio.timeout(timeout):
            while self._tasks:
                self._before_waiting()
                await asyncio.wait([task := self._tasks[0]])
                self._tasks = [other for other in self._tasks if other is not task]
                self._last = task.result()
            while (run := self.get()).status == "running":
                self._before_waiting()
                await asyncio.sleep(POLL_SECONDS)
        return run

    async def answer(
        self, value: Any, question_id: str | None = None, *, by: str | None = None
    ) -> Self:
        """The id may be left out when only one question is open."""
        id = valid(question_id) if question_id else self._only_question()
        return await self._deliver(Message("answer", id, as_json(value, "the answer"), sender(by)))

    async def approve(self, question_id: str | None = None, *, by: str | None = None) -> Self:
        return await self.answer(True, question_id, by=by)

    async def reject(
        self, reason: str | None = None, question_id: str | None = None, *, by: str | None = None
    ) -> Self:
        return await self.answer({"reject": reason} if reason else False, question_id, by=by)

    async def signal(self, name: str, value: Any = None, *, by: str | None = None) -> Self:
        message = Message("signal", valid(name), as_json(value, "the signal"), sender(by))
        return await self._deliver(message)

    async def cancel(self, *, by: str | None = None) -> Self:
        return await self._deliver(Message("cancel", by=sender(by)))

    async def resume(self) -> Self:
        return await self._deliver(None)

    async def _deliver(self, message: Message | None) -> Self:
        task = await self._send(message)
        self._tasks.append(task)
        return self

    def _only_question(self) -> str:
        ids = [question.id for question in self.get().waiting if question.kind != "signal"]
        if len(ids) != 1:
            choice = f"; say which: {', '.join(ids[:10])}" if ids else ""
            raise Refused(f"run {self.id} has {len(ids)} open questions{choice}")
        return ids[0]


class Handle:
    """The blocking form of `AsyncHandle`. It works from any thread."""

    def __init__(self, inner: AsyncHandle, background: Callable[[], BackgroundLoop]) -> None:
        self.id = inner.id
        self._inner, self._background = inner, background

    @property
    def status(self) -> Status:
        return self._inner.status

    def get(self) -> Run:
        """The run as it stands."""
        return self._inner.get()

    def wait(self, timeout: float | None = None) -> Run:
        """Until it has finished or parked. A `TimeoutError` leaves the run going."""
        return self._background().run(self._inner.wait(timeout))

    def answer(self, value: Any, question_id: str | None = None, *, by: str | None = None) -> Self:
        """The id may be left out when only one question is open."""
        return self._after(self._inner.answer(value, question_id, by=by))

    def approve(self, question_id: str | None = None, *, by: str | None = None) -> Self:
        return self._after(self._inner.approve(question_id, by=by))

    def reject(
        self, reason: str | None = None, question_id: str | None = None, *, by: str | None = None
    ) -> Self:
        return self._after(self._inner.reject(reason, question_id, by=by))

    def signal(self, name: str, value: Any = None, *, by: str | None = None) -> Self:
        return self._after(self._inner.signal(name, value, by=by))

    def cancel(self, *, by: str | None = None) -> Self:
        return self._after(self._inner.cancel(by=by))

    def resume(self) -> Self:
        return self._after(self._inner.resume())

    def _after(self, delivery: Coroutine[Any, Any, object]) -> Self:
        self._background().run(delivery)
        return self
