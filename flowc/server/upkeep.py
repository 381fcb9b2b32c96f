"""Keeps runs going for as long as an app is served, with or without a lifespan."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import Context

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from flowc.serving.keeper import Duty, Keeper


class Upkeep:
    def __init__(self, make_keeper: Callable[[], Keeper], duties: Sequence[Duty]) -> None:
        self._make_keeper, self._duties = make_keeper, duties
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        if self._task is None or self._task.cancelled():  # Cancelled with an earlier event loop.
            self._stopping = asyncio.Event()
            # Not the context of whichever request happened to come first.
            self._task = asyncio.create_task(self._keep(), context=Context())

    async def stop(self) -> None:
        if self._task:
            self._stopping.set()
            try:
                await self._task
            finally:
                self._task = None

    def on_first_request(self, app: ASGIApp) -> ASGIApp:
        """Middleware, since a mounted app is told of no start-up."""

        async def started(scope: Scope, receive: Receive, send: Send) -> None:
            self.start()
            await app(scope, receive, send)

        return started

    async def _keep(self) -> None:
        keeper = self._make_keeper()
        keeper._duties += self._duties
        async with keeper:
            await self._stopping.wait()


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    """The lifespan of an app from `make_app`. Enter it in that of the app that mounts it."""
    upkeep: Upkeep | None = app.state.upkeep
    if upkeep:
        upkeep.start()
    try:
        yield
    finally:
        if upkeep:
            await upkeep.stop()
