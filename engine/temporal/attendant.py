"""What a worker does for the workflow's two activities, on its engine's event loop."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import islice
from typing import Any, Final, TypeAlias
from weakref import WeakValueDictionary

from flowc.compiler.ir.node import Json
from flowc.engine import unbegun
from flowc.engine.doorbell import Doorbell
from flowc.engine.driver import Driver
from flowc.engine.errors import Refused
from flowc.engine.families import Offspring
from flowc.engine.hosts import Host
from flowc.engine.interpreter.frames import Operation
from flowc.engine.replay import Replica
from flowc.engine.stores.protocol import FINISHED
from flowc.engine.temporal.connection import Connection
from flowc.engine.temporal.maker import TIDYING_SECONDS, Maker
from flowc.engine.temporal.postings import amend, posting_of, queue_for, task_queue
from flowc.engine.temporal.redeliveries import Redeliveries
from flowc.engine.temporal.referral import Temporal
from flowc.engine.temporal.turns import Turns, insist
from flowc.engine.temporal.workflow import Call, Plan, Standing
from flowc.engine.views import next_due

RUNS_IN_MEMORY: Final = 500
_CLAIM_PATIENCE_SECONDS: Final = 2.0
_IDLE_SECONDS: Final = 7 * 86_400.0
"""A run may be finished without Temporal, and then its workflow must end too."""

Outfitter: TypeAlias = Callable[[Replica, str, dict[str, Json]], Host]
"""Binds the effects of a run that go to one queue, on its callers' terms. Or else it refuses."""

_log = logging.getLogger("flowc")


class Attendant:
    """`audience` hears of what is done here, which is only a part of each run."""

    def __init__(
        self, driver: Driver, connection: Connection, audience: Host, outfit: Outfitter
    ) -> None:
        self._resources, self._store = driver.resources, driver.resources.store
        self._archive, self._prefix = driver.archive, connection.prefix
        self._audience, self._outfit = audience, outfit
        temporal = Temporal(connection.address, self._archive, self._resources, waits=False)
        referring = Host({}, elsewhere=temporal, takes_back=True)
        self._family = partial(driver.family, lambda *_: referring)
        self._in_use: WeakValueDictionary[str, Turns] = WeakValueDictionary()
        self._recent: dict[str, Turns] = {}
        self._maker = Maker(self._resources, self._family, self._keep)
        self._redeliveries = Redeliveries(self._resources)
        self._chores: set[asyncio.Task[None]] = set()
        self._resources.get(Doorbell).chimes.append(self._chime)
        self._keep(self._mend_workflows(connection))

    async def aclose(self, deadline: float) -> None:
        """Calls that have outlived their activities may go on until then, by the loop's clock."""
        self._resources.get(Doorbell).chimes.remove(self._chime)
        if self._chores:
            await asyncio.wait(self._chores, timeout=deadline - asyncio.get_running_loop().time())
        for turns in self._in_use.values():
            turns.stop_all()
        if self._chores:
            await asyncio.wait(self._chores, timeout=TIDYING_SECONDS)
        for chore in self._chores:  # What is left cannot be stored, and is lost as in a crash.
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    async def plan(self, standing: Standing) -> Plan:
        run_id = standing.run_id
        if self._store.info(run_id) is None:
            return Plan(is_over=True)
        turns = self._turns_of(run_id)
        if turns.is_needed():
            async with asyncio.timeout(_CLAIM_PATIENCE_SECONDS):
                await insist(run_id, turns.take)
        replica = (copy := turns.copy()).replica
        effects, in_flight = _effects_of(replica), set(standing.in_flight)
        unwanted = sorted((in_flight - effects.keys()).difference(map(_name_of, copy.answered)))
        if self._archive.info(run_id).status in FINISHED:
            self._recent.pop(run_id, None)
            return Plan(stop=unwanted, is_over=True)
        unstarted = (name for name in effects if name not in in_flight)
        calls = [
            self._call(replica, name, effects[name]) for name in islice(unstarted, standing.room)
        ]
        due = 0 if replica.interpreter.outcome else next_due(replica.interpreter)
        sleep = _IDLE_SECONDS if due is None else due - self._resources.clock.now()
        return Plan(calls, unwanted, sleep)

    async def perform(self, call: Call, is_repeat: bool) -> None:
        """Returns once the result is in the journal. A call that has one is not made again."""
        run_id = call.run_id
        await self._redeliveries.wait_for_maker(call)
        if self._store.info(run_id) is None:
            return
        turns = self._turns_of(run_id)
        replica = turns.copy().replica
        if (operation := _effects_of(replica).get(call.name)) is None:
            return
        host = await self._host_for(replica, operation)
        if is_repeat:
            await self._redeliveries.pause_before_restarting(call)
        is_once, due = unbegun.is_once_call(operation), next_due(replica.interpreter)
        if is_once or (due is not None and due <= self._resources.clock.now()):
            beginning = operation.id if is_once else None
            await insist(run_id, partial(turns.take, beginning=beginning))
        copy = turns.copy()
        if operation := _effects_of(copy.replica).get(call.name):
            await self._maker.make(call, turns, copy, operation, host)

    async def _mend_workflows(self, connection: Connection) -> None:
        """Runs have none once the store has been restored, or Temporal has lost its own data."""
        with suppress(Refused):  # Polling meets the same trouble, and reports it.
            for run in self._store.runs(2**31, "running"):
                posting = posting_of(self._store, run.id)
                if posting and posting.address == connection.address:
                    await connection.mend(run.id)

    async def _host_for(self, replica: Replica, operation: Operation) -> Host:
        """A refusal is left for the run's callers to find, until a worker does better."""
        run_id, commit = replica.launch.id, self._resources.committer.commit
        posting = posting_of(self._store, run_id)

        def note(refusal: str | None) -> None:
            amend(self._store, run_id, refusal=refusal)
            self._store.flag(run_id, refusal)

        try:
            host = self._outfit(
                replica,
                queue_for(replica.interpreter.program.module, operation),
                posting.terms if posting else {},
            )
        except (Exception, SystemExit) as error:  # Importing a tool may do anything.
            refusal = str(error) if isinstance(error, Refused) else repr(error)
            if not posting or posting.refusal != refusal:
                _log.warning("Run %s is stalled: %s", run_id, refusal)
            await commit(partial(note, refusal))
            raise Refused(refusal) from None
        if posting and posting.refusal:
            await commit(partial(note, None))
        return host

    def _call(self, replica: Replica, name: str, operation: Operation) -> Call:
        queue = task_queue(self._prefix, queue_for(replica.interpreter.program.module, operation))
        return Call(replica.launch.id, name, operation.label, queue)

    def _turns_of(self, run_id: str) -> Turns:
        turns = self._in_use.get(run_id) or Turns(
            run_id, self._archive, self._resources, self._audience, self._rear
        )
        self._recent.pop(run_id, None)
        self._recent[run_id] = self._in_use[run_id] = turns
        if len(self._recent) > RUNS_IN_MEMORY:
            del self._recent[next(iter(self._recent))]
        return turns

    def _chime(self, run_id: str) -> None:
        if (turns := self._in_use.get(run_id)) and turns.under_way:
            self._keep(insist(run_id, turns.take))

    def _rear(self, heir: Offspring) -> None:
        async def rear() -> None:
            async with self._family() as family:
                family.rear(heir, partial(self._store.abandon, heir.launch.id))

        self._keep(rear())

    def _keep(self, chore: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._chores.add(task := asyncio.create_task(chore))
        task.add_done_callback(self._chores.discard)
        return task


def _effects_of(replica: Replica) -> dict[str, Operation]:
    pending = replica.interpreter.pending.values()
    return {
        _name_of(operation.id): operation for operation in pending if operation.kind == "effect"
    }


@lru_cache(maxsize=2**14)
def _name_of(operation_id: str) -> str:
    """Of a fixed size, where an id grows with its depth."""
    return blake2b(operation_id.encode(), digest_size=8).hexdigest()
