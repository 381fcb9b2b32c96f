"""Tells each call what its run is doing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Final

from mcp.server.session import ServerSession

from flowc.compiler.ir.semantics.codec import text_of
from flowc.engine.events import Event, Progressed, StepStarted

_BACKLOG: Final = 1000
"""A client that is this far behind misses what comes next."""
_LAST_WORDS_SECONDS: Final = 1


class Progress:
    """A listener. A call that joins a run hears it too, whichever call began it."""

    def __init__(self) -> None:
        self._audiences: dict[str, list[asyncio.Queue[str]]] = {}

    def __call__(self, event: Event) -> None:
        if message := _message_of(event):
            for queue in self._audiences.get(event.run_id, ()):
                with suppress(asyncio.QueueFull):
                    queue.put_nowait(message)

    @asynccontextmanager
    async def reported(self, run_id: str, session: ServerSession) -> AsyncIterator[None]:
        queue: asyncio.Queue[str] = asyncio.Queue(_BACKLOG)
        audience = self._audiences.setdefault(run_id, [])
        audience.append(queue)
        sender = asyncio.create_task(_send(queue, session))
        try:
            yield
            with suppress(TimeoutError):
                await asyncio.wait_for(queue.join(), _LAST_WORDS_SECONDS)
        finally:
            sender.cancel()
            audience.remove(queue)
            if not audience:
                del self._audiences[run_id]


async def _send(queue: asyncio.Queue[str], session: ServerSession) -> None:
    for number in count(1):
        await session.report_progress(number, message=await queue.get())
        queue.task_done()


def _message_of(event: Event) -> str | None:
    match event:
        case StepStarted(kind="tool" | "agent" | "flow"):
            return event.function
        case StepStarted(kind="model"):
            return f"{event.agent or event.step}: asking the model"
        case Progressed():
            return text_of(event.value)
    return None
