"""Waiting for a run that workers drive: its events, its questions, and what keeps it back."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final

from flowc.compiler.ir.effects import RESTART_EFFECT, START_EFFECT
from flowc.compiler.ir.semantics.codec import plain
from flowc.compiler.ir.states import OK
from flowc.engine.announcer import Announcer
from flowc.engine.archive import Archive
from flowc.engine.custody import POLL_SECONDS
from flowc.engine.dispatcher import Asker
from flowc.engine.errors import Refused
from flowc.engine.following import Follower
from flowc.engine.hosts import Host
from flowc.engine.interpreter.frames import Operation
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.stores.protocol import Message
from flowc.engine.temporal.connection import Connection
from flowc.engine.temporal.postings import DEFAULT_QUEUE, posting_of, queue_for
from flowc.engine.views import Run, question_of, view_of

QUIET_SECONDS: Final = 5.0
"""After this long with no news, a caller looks whether the run has a workflow, and workers."""
_RECHECK_SECONDS: Final = 1.0
"""Word of a commit may be lost."""


class Vigil:
    def __init__(
        self, connection: Connection, archive: Archive, resources: Resources, host: Host
    ) -> None:
        self._connection, self._archive, self._resources = connection, archive, resources
        self._store, self._commit, self._host = resources.store, resources.committer.commit, host
        self._unserved: set[str] = set()

    @contextmanager
    def over(self, replica: Replica) -> Iterator[Callable[[], Awaitable[Run]]]:
        """It listens from now on. What it gives waits for the run, and for those it leads to."""
        with Follower(replica, self._host, self._resources) as follower:
            yield partial(self._follow_family, follower)

    async def _follow_family(self, follower: Follower) -> Run:
        since = follower.replica.interpreter.seq
        run = await self._follow(follower)
        others = deque(self._led_to(follower.replica, since))
        while others:
            replica = self._archive.replica(others.popleft())
            with Follower(replica, self._host, self._resources) as other:
                await self._follow(other)
            others += self._led_to(other.replica, 0)
        return run

    def _led_to(self, replica: Replica, since: int) -> list[str]:
        if not replica.interpreter.program.module.started:
            return []
        entries = self._store.entries(replica.launch.id, after=since)
        ids = (
            it.value
            for it in entries
            if it.label in (START_EFFECT, RESTART_EFFECT) and it.outcome == OK
        )
        return [id for id in dict.fromkeys(ids) if self._store.info(id)]

    async def _follow(self, follower: Follower) -> Run:
        run_id, now = follower.replica.launch.id, asyncio.get_running_loop().time
        asking: dict[str, asyncio.Task[None]] = {}
        seq, quiet_since = follower.replica.interpreter.seq, now()
        try:
            while True:
                # In this order, so that each is no older than the one before.
                is_asking = not all(task.done() for task in asking.values())
                info = self._archive.info(run_id)
                follower.catch_up()
                replica = follower.replica
                is_asking |= self._ask_what_is_new(replica, asking)
                if not (is_asking or info.status in ("running", "interrupted")):
                    follower.ended(run := self._host.present(view_of(replica)))
                    return run
                if info.stalled:
                    self._pass_on_refusal(run_id)
                if replica.interpreter.seq != seq or is_asking:
                    seq, quiet_since = replica.interpreter.seq, now()
                elif now() > quiet_since + QUIET_SECONDS:
                    with suppress(Refused):  # The run outlasts an outage, and so does this.
                        await self._connection.mend(run_id)
                        await self._warn_of_unserved_queues(replica)
                    quiet_since = now()
                will_be_told = self._store.live.tells_of_commits and not is_asking
                await follower.changed(_RECHECK_SECONDS if will_be_told else POLL_SECONDS)
        finally:
            for task in asking.values():
                task.cancel()

    def _ask_what_is_new(self, replica: Replica, asking: dict[str, asyncio.Task[None]]) -> bool:
        if (asker := self._host.asker) is None:
            return False
        pending = replica.interpreter.pending
        for id in asking.keys() - pending.keys():
            asking.pop(id).cancel()
        new = [it for it in pending.values() if it.kind == "answer" and it.id not in asking]
        for operation in new:
            asking[operation.id] = asyncio.create_task(self._ask(asker, replica, operation))
        return bool(new)

    async def _ask(self, asker: Asker, replica: Replica, operation: Operation) -> None:
        question = question_of(operation, replica.interpreter)
        try:
            answer = await asker(question)
            if problem := question.problem_with(answer):
                raise Refused(problem)
            message = Message("answer", question.id, plain(answer))
            await asyncio.shield(self._send(replica.launch.id, message))
        except EOFError:
            pass
        except Exception as error:
            self._warn(replica, f"question {question.id} stays open: {error!r}")

    async def _send(self, run_id: str, message: Message) -> None:
        """If this process dies before the signal, a worker finds the parked run's mail."""
        ticket = await self._commit(partial(self._store.post, run_id, message))
        await self._connection.wake(run_id)
        while self._store.receipt(ticket) is None:
            await asyncio.sleep(POLL_SECONDS / 5)
        await self._commit(partial(self._store.discard, ticket))

    def _pass_on_refusal(self, run_id: str) -> None:
        if (posting := posting_of(self._store, run_id)) and posting.refusal:
            raise Refused(
                f"run {run_id} is stored, and goes on once a worker can make its calls. "
                f"One could not: {posting.refusal}"
            )

    async def _warn_of_unserved_queues(self, replica: Replica) -> None:
        module, pending = replica.interpreter.program.module, replica.interpreter.pending
        queues = {DEFAULT_QUEUE, *(queue_for(module, it) for it in pending.values())}
        for queue in queues - self._unserved:
            if not await self._connection.is_served(queue):
                self._unserved.add(queue)
                start = f"flowc worker --temporal {self._connection.address}"
                start += "" if queue == DEFAULT_QUEUE else f" --queue {queue}"
                self._warn(replica, f"it waits for a worker of this store: `{start}`")

    def _warn(self, replica: Replica, message: str) -> None:
        announcer = Announcer(replica.launch.id, replica.interpreter, self._host.listeners, False)
        announcer.warn_of_run(message)
