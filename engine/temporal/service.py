"""Polls Temporal for a worker.

It has a thread and an event loop of its own, so a tool that blocks the engine's loop misses no
heartbeat, and is not taken for dead and made again.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import Any, Final, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker

from flowc.engine.errors import Refused
from flowc.engine.temporal.attendant import Attendant
from flowc.engine.temporal.connection import Connection
from flowc.engine.temporal.postings import DEFAULT_QUEUE, task_queue
from flowc.engine.temporal.workflow import EFFECT, TURN, Call, Plan, RunWorkflow, Standing

MAX_CALLS: Final = 1000
"""For each queue that a worker serves."""
_HEARTBEAT: Final = timedelta(seconds=1)
"""It is with the reply to one that an activity learns that it is cancelled."""

_SECONDS_BEFORE_RETURNING: Final = 10.0

T = TypeVar("T")


@asynccontextmanager
async def serving(
    connection: Connection, attendant: Attendant, queues: Iterable[str], grace: float
) -> AsyncIterator[None]:
    """Leaving lets the calls in flight finish, for up to `grace` seconds."""
    activities, stop = _Activities(attendant), Future[None]()

    async def poll() -> None:
        stopping = asyncio.wrap_future(stop)
        makers = (partial(_worker, connection, activities, queue, grace) for queue in queues)
        await asyncio.gather(*(_poll(make, stopping) for make in makers))

    thread = asyncio.ensure_future(asyncio.to_thread(asyncio.run, poll()))
    try:
        yield
    finally:
        stop.set_result(None)
        deadline = asyncio.get_running_loop().time() + grace
        await thread
        await attendant.aclose(deadline)


async def _poll(make_worker: Callable[[], Worker], stopping: asyncio.Future[None]) -> None:
    """The SDK rides out a server that is down, but gives up on one that turns it away."""
    while not stopping.done():
        worker = make_worker()
        polling = asyncio.create_task(worker.run())
        await asyncio.wait([polling, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not polling.done():
            await worker.shutdown()
        try:
            await polling
        except RuntimeError as error:
            logging.getLogger("flowc").warning("Temporal has turned this worker away: %s", error)
            await asyncio.wait([stopping], timeout=_SECONDS_BEFORE_RETURNING)


class _Activities:
    def __init__(self, attendant: Attendant) -> None:
        self._attendant, self._engine_loop = attendant, asyncio.get_running_loop()

    @activity.defn(name=TURN)
    async def turn(self, standing: Standing) -> Plan:
        return await self._on_engine_loop(self._attendant.plan(standing))

    @activity.defn(name=EFFECT)
    async def effect(self, call: Call) -> None:
        beating, is_repeat = asyncio.create_task(_beat()), activity.info().attempt > 1
        try:
            await self._on_engine_loop(self._attendant.perform(call, is_repeat))
        finally:
            beating.cancel()

    async def _on_engine_loop(self, work: Coroutine[Any, Any, T]) -> T:
        """If it is cancelled, this waits until the work has tidied up."""
        ended: Future[asyncio.Task[T]] = Future()
        tasks: list[asyncio.Task[T]] = []

        def start() -> None:
            tasks.append(task := asyncio.create_task(work))
            task.add_done_callback(ended.set_result)

        self._engine_loop.call_soon_threadsafe(start)
        ending = asyncio.wrap_future(ended)
        try:
            await asyncio.shield(ending)
        except asyncio.CancelledError:
            self._engine_loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            await ending
        try:
            return ending.result().result()
        except (Refused, TimeoutError, asyncio.CancelledError) as error:
            if (why := activity.cancellation_details()) and why.cancel_requested:
                raise
            # Temporal tries again, and need not log it.
            raise ApplicationError(
                type(error).__name__, category=ApplicationErrorCategory.BENIGN
            ) from None


def _worker(connection: Connection, activities: _Activities, queue: str, grace: float) -> Worker:
    return Worker(
        connection.client,
        task_queue=task_queue(connection.prefix, queue),
        workflows=[RunWorkflow] if queue == DEFAULT_QUEUE else [],
        activities=[activities.turn, activities.effect],
        max_concurrent_activities=MAX_CALLS,
        max_heartbeat_throttle_interval=_HEARTBEAT,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=5),
        graceful_shutdown_timeout=timedelta(seconds=grace),
    )


async def _beat() -> None:
    while True:
        await asyncio.sleep(_HEARTBEAT.total_seconds() / 2)
        activity.heartbeat()
