"""What keeps a call from being made twice at once, or for ever, when Temporal delivers it again.

Temporal loses track of a healthy worker's call when it is down for long, or when the workflow
continues as new. So a store notes who is making such a call, and the next delivery waits for that.
"""

import asyncio
import logging
from typing import Final

from flowc.engine.pauses import pause_after
from flowc.engine.resources import Resources
from flowc.engine.temporal.workflow import Call

LOOK_SECONDS: Final = 1.0
_MAKER: Final = "temporal.maker"
_RESTARTS: Final = "temporal.restarts"
_HARMLESS_RESTARTS: Final = 2


class Redeliveries:
    def __init__(self, resources: Resources) -> None:
        self._store, self._commit = resources.store, resources.committer.commit
        self._records = resources.store.records

    async def wait_for_maker(self, call: Call) -> None:
        while self.is_being_made(call):
            await asyncio.sleep(LOOK_SECONDS)

    def is_being_made(self, call: Call) -> bool:
        maker = self._records.get(_MAKER, _key_of(call))
        return bool(maker) and self._store.is_alive(maker)

    async def claim(self, call: Call) -> None:
        def write() -> None:
            self._records.put(_MAKER, _key_of(call), self._store.join(), call.run_id)

        await self._commit(write)

    async def release(self, call: Call) -> None:
        def write() -> None:
            if self._records.get(_MAKER, _key_of(call)) == self._store.join():
                self._records.delete(_MAKER, _key_of(call))

        await self._commit(write)

    async def pause_before_restarting(self, call: Call) -> None:
        """A call that kills its process would otherwise go through the workers at full speed."""

        def write() -> tuple[int, str | None]:
            earlier: int = self._records.get(_RESTARTS, _key_of(call)) or 0
            self._records.put(_RESTARTS, _key_of(call), earlier + 1, call.run_id)
            if earlier < _HARMLESS_RESTARTS:
                return earlier, None
            reason = f"{call.function} was cut short again after each of {earlier} recoveries"
            self._store.flag(call.run_id, reason)
            return earlier, reason

        earlier, reason = await self._commit(write)
        if reason:
            logging.getLogger("flowc").warning("Run %s is stalled: %s", call.run_id, reason)
            await asyncio.sleep(pause_after(earlier))


def _key_of(call: Call) -> str:
    return f"{call.run_id}/{call.name}"
