"""Makes a worker's calls, each in a task that may outlive the activity that began it."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Final

from flowc.engine.builtins import builtin_handlers
from flowc.engine.dispatcher import GRACE_SECONDS, Dispatcher
from flowc.engine.families import Family
from flowc.engine.hosts import Host
from flowc.engine.interpreter.core import Start
from flowc.engine.interpreter.frames import Operation
from flowc.engine.resources import Resources
from flowc.engine.temporal.redeliveries import LOOK_SECONDS, Redeliveries
from flowc.engine.temporal.turns import Copy, Turns, insist
from flowc.engine.temporal.workflow import HEARTBEAT_TIMEOUT, Call

TIDYING_SECONDS: Final = GRACE_SECONDS + 1
"""For a call that has been stopped to end, and for what it gave to be stored."""
_LONG_CALL_SECONDS: Final = HEARTBEAT_TIMEOUT.total_seconds() * 2 / 3
"""A call is claimed before an outage of Temporal could have it delivered again."""


class Maker:
    def __init__(
        self,
        resources: Resources,
        family: Callable[[], Family],
        keep: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        """`keep` starts a task that the worker waits for before it leaves."""
        self._resources, self._family, self._keep = resources, family, keep
        self._builtins = builtin_handlers(resources.clock.now)
        self._redeliveries = Redeliveries(resources)
        self._watched: set[Turns] = set()

    async def make(
        self, call: Call, turns: Turns, copy: Copy, operation: Operation, host: Host
    ) -> None:
        """If this is cancelled, the journal says whether the call is too."""

        def claim() -> None:
            self._keep(self._claim_until_done(call, making))
            if turns not in self._watched:
                self._watched.add(turns)
                self._keep(self._watch(turns))

        turns.under_way[is_over := asyncio.Event()] = operation
        making = self._keep(self._dispatch(turns, copy, is_over, host))
        if_long = asyncio.get_running_loop().call_later(_LONG_CALL_SECONDS, claim)
        try:
            await asyncio.shield(making)
        except asyncio.CancelledError:
            turns.look()
            if is_over.is_set():
                await asyncio.wait([making], timeout=TIDYING_SECONDS)
            if not making.done():
                claim()
            raise
        finally:
            if_long.cancel()

    async def _dispatch(self, turns: Turns, copy: Copy, is_over: asyncio.Event, host: Host) -> None:
        run_id = copy.replica.launch.id
        dispatcher = Dispatcher(
            run_id,
            copy.replica.interpreter,
            copy.announcer,
            {**self._builtins, **host.handlers},
            None,
            self._resources,
            lambda _: is_over.set(),
        )
        async with self._family():
            try:
                dispatcher.carry_out([Start(turns.under_way[is_over])], released=False)
                await is_over.wait()
            finally:
                del turns.under_way[is_over]
                await dispatcher.close()
                for arrival in dispatcher.take_arrivals():
                    await insist(run_id, partial(turns.take, arrival))

    async def _claim_until_done(self, call: Call, making: asyncio.Task[None]) -> None:
        await insist(call.run_id, partial(self._redeliveries.claim, call))
        await asyncio.wait([making])
        await insist(call.run_id, partial(self._redeliveries.release, call))

    async def _watch(self, turns: Turns) -> None:
        """Temporal cancels no call that it has lost track of, or whose run has been taken back."""
        while turns.under_way:
            await asyncio.sleep(LOOK_SECONDS)
            turns.look()
        self._watched.remove(turns)
