"""How an effect signals the run that it serves."""

import asyncio
from collections.abc import Callable
from functools import partial

from flowc.engine.resources import Resources
from flowc.engine.stores.protocol import Message

_RETRY_SECONDS = 0.001


class Doorbell:
    def __init__(self, resources: Resources) -> None:
        self._store, self._committer = resources.store, resources.committer
        self.chimes: list[Callable[[str], None]] = []
        """Each has a run that it drives look at its inbox now, and not at the next poll."""

    async def signal(self, run_id: str, name: str) -> None:
        """Returns once the signal is in the run's journal."""
        store, commit = self._store, self._committer.commit
        ticket = await commit(partial(store.post, run_id, Message("signal", name)))
        for chime in self.chimes:
            chime(run_id)
        await asyncio.sleep(0)
        while store.receipt(ticket) is None:
            await asyncio.sleep(_RETRY_SECONDS)
        await commit(partial(store.discard, ticket))
