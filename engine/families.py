"""The runs that one call comes to drive: its own, those that it starts, and their successors."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextvars import ContextVar
from typing import Any, Self, TypeAlias

from flowc.compiler.ir.node import frozen
from flowc.engine.errors import Refused, StoreError
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.media import Media
from flowc.engine.stores.protocol import Launch


@frozen
class Offspring:
    """A run that another has asked for."""

    launch: Launch
    program: Program
    media: Sequence[Media]
    entries: Sequence[Entry] = ()
    """What was sent to its predecessor, and is now its own."""


Starter: TypeAlias = Callable[[Offspring, Callable[[], object]], Coroutine[Any, Any, None]]
"""Stores a run, says so, and drives it. Raises `Refused` if another run has its id."""


class Family:
    """Leaving it waits until all have finished or parked. On an error they are cut short.

    Each is a task of its own, so a chain of any length takes no stack.
    """

    def __init__(
        self, starter: Starter, drive: Callable[[Offspring], Coroutine[Any, Any, None]]
    ) -> None:
        self._starter, self._drive = starter, drive
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self, offspring: Offspring) -> None:
        """Returns once the run is stored. It goes on even if this call is cancelled."""
        stored: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()

        async def start_and_drive() -> None:
            try:
                await self._starter(offspring, lambda: stored.set_result(None))
            except Exception as error:
                if stored.done():
                    raise
                stored.set_result(error)

        self._adopt(offspring.launch.id, start_and_drive())
        if error := await asyncio.shield(stored):
            raise error

    def rear(self, offspring: Offspring, give_up: Callable[[], None]) -> None:
        """Drive a run that is stored and claimed, or give it up if that never begins."""
        has_begun = False

        async def drive() -> None:
            nonlocal has_begun
            has_begun = True
            await self._drive(offspring)

        task = self._adopt(offspring.launch.id, drive())
        task.add_done_callback(lambda _: None if has_begun else give_up())

    def _adopt(self, run_id: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def finished(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                trace = None if isinstance(error, Refused | StoreError) else error
                message = "Run %s is stored, but cannot go on here: %s"
                logging.getLogger("flowc").warning(message, run_id, error, exc_info=trace)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)
        return task

    async def __aenter__(self) -> Self:
        self._token = current_family.set(self)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        current_family.reset(self._token)
        try:
            while self._tasks and kind is None:
                await asyncio.wait(self._tasks)
        finally:
            while self._tasks:
                for task in self._tasks:
                    task.cancel()
                await asyncio.wait(self._tasks)


current_family: ContextVar[Family] = ContextVar("current_family")
"""A run's effects see that of the call which drives it."""
