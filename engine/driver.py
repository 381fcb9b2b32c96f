"""What can be asked of a run: start, resume, take a message. Each waits for the run to rest."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Final

import orjson

from flowc.compiler.ir.node import Json
from flowc.engine import unbegun
from flowc.engine.archive import Archive
from flowc.engine.clocks import Clock
from flowc.engine.commits import Committer
from flowc.engine.custody import POLL_SECONDS, Custody
from flowc.engine.errors import Conflict, Refused, StoreError
from flowc.engine.families import Family, Offspring
from flowc.engine.following import Follower
from flowc.engine.holdings import Parcel, hold, unpacked
from flowc.engine.hosts import Host, Hosting, Keeping
from flowc.engine.inbox import admit
from flowc.engine.interpreter.program import Program
from flowc.engine.media import Media
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.rewinding import rewind
from flowc.engine.stores.protocol import Launch, Message
from flowc.engine.succession import create, latest_of
from flowc.engine.views import Run, final_status, view_of

_LEAST_PAUSE: Final = 0.01
"""A busy run has news thousands of times a second."""
_IN_MID_STEP: Final = ("running", "interrupted")


class Driver:
    """Belongs to one event loop. Any number of drivers, in any processes, may share a store."""

    def __init__(self, archive: Archive, clock: Clock) -> None:
        self.archive, self._store, self._clock = archive, archive.store, clock
        self._committer = Committer(self._store)
        self.resources = Resources(self._store, self._committer, clock)
        self._custody = Custody(archive, self.resources)
        self._errands: dict[object, str] = {}

    async def run(
        self,
        program: Program,
        run_id: str,
        flow: str,
        given: dict[str, Json] | Parcel,
        settings: dict[str, Json],
        hosting: Hosting,
    ) -> Run:
        """Start a run, or join the one that already has this id and these inputs."""
        async with self._errand(run_id, hosting):
            inputs, media = unpacked(given)
            launch = Launch(run_id, program.digest, flow, inputs, settings, self._clock.now())
            self.archive.remember(program)
            while (existing := self._store.launch(run_id)) is None:
                host = await _reached(hosting(program, launch))
                launch = replace(launch, at=self._clock.now())  # Importing tools may be slow.
                create = partial(self._create, launch, program, media)
                begin = partial(self._custody.begin, program, launch, host)
                if run := await self._custody.own(run_id, create, begin):
                    return run
            _require_same(existing, launch)
            replica = self.archive.replica(run_id)
            if replica.interpreter.outcome and not self._is_interrupted(run_id):
                return self.archive.with_artifacts(view_of(replica))
            return await self._take_turn(replica, await _host_of(replica, hosting))

    async def set_aside(
        self,
        program: Program,
        run_id: str,
        flow: str,
        given: dict[str, Json] | Parcel,
        settings: dict[str, Json],
    ) -> None:
        """Store a run as waiting and due, for whoever can host it, unless its id is taken."""
        inputs, media = unpacked(given)
        launch = Launch(run_id, program.digest, flow, inputs, settings, self._clock.now())
        first = Replica.begin(program, launch).interpreter.pending.values()

        def write() -> None:
            if self._create(launch, program, media):
                unbegun.note(self._store, run_id, first)
                self._store.release(run_id, "waiting", launch.at)

        await self._committer.commit(write)

    async def resume(self, run_id: str, hosting: Hosting, force: bool = False) -> Run:
        """Go on after a crash, or from the step that failed."""
        async with self._errand(run_id, hosting):
            replica = self.archive.replica(run_id)
            status = final_status(replica.interpreter)
            if status == "failed":
                rewind(self._store, replica, self._clock.now(), force)  # To refuse before claiming.
            elif status and not self._is_interrupted(run_id):
                return self.archive.with_artifacts(view_of(replica))
            host = await _host_of(replica, hosting)
            claim = partial(self._custody.claim, run_id, host)
            if run := await self._custody.own(
                run_id, claim, partial(self._custody.revive, replica, host, force)
            ):
                return run
            raise Conflict(f"run {run_id} is running now, in this process or another")

    async def take_up(
        self, run_id: str, hosting: Hosting, claim: Callable[[Replica], bool]
    ) -> Run | None:
        """Drive the run if `claim` gets it. Unlike `resume`, this never retries a failure."""
        async with self._errand(run_id, hosting):
            replica = self.archive.replica(run_id)
            recover = partial(self._custody.recover, replica, await _host_of(replica, hosting))
            return await self._custody.own(run_id, partial(claim, replica), recover)

    async def send(self, run_id: str, message: Message, hosting: Hosting) -> Run:
        """Deliver a message, and wait until the run has done all that follows from it.

        A signal or a cancellation for a run that has restarted goes to its newest successor.
        """
        follows = message.kind != "answer"
        async with self._errand(run_id, hosting):
            while True:
                run_id = latest_of(self._store, run_id) if follows else run_id
                try:
                    return await self._send(run_id, message, hosting)
                except Refused:
                    if not follows or latest_of(self._store, run_id) == run_id:
                        raise

    def family(self, hosting: Hosting) -> Family:
        return Family(partial(self._start, hosting), partial(self._rear, hosting))

    def sought(self) -> set[str]:
        """The runs that a call here drives, or is about to."""
        return set(self._errands.values())

    def is_driving(self, run_id: str) -> bool:
        return run_id in self._custody

    async def _send(self, run_id: str, message: Message, hosting: Hosting) -> Run:
        replica = self.archive.replica(run_id)
        value, media = unpacked(message.value)
        message = replace(message, value=value)
        admit(replica, message, self._clock.now())  # Only the owner decides; this refuses early.
        host = await _host_of(replica, hosting)
        if not (host.elsewhere or message.kind == "cancel") and self._store.is_handed_over(run_id):
            raise Conflict(
                f"run {run_id} is running on Temporal. Send this there, or take the run back by"
                " resuming it here, which makes its calls in flight again."
            )
        posted: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        watcher = asyncio.create_task(self._watch_ticket(posted, host.underway))
        try:
            run = await self._deliver(replica, message, media, replace(host, underway=None), posted)
        finally:
            watcher.cancel()
        receipt = self._store.receipt(posted.result())
        with suppress(StoreError):  # The run has moved on, and a receipt left behind is harmless.
            await self._committer.commit(partial(self._store.discard, posted.result()))
        if receipt and receipt.refusal:
            raise Conflict(receipt.refusal)
        return run

    @asynccontextmanager
    async def _errand(self, run_id: str, hosting: Hosting) -> AsyncIterator[None]:
        """Leaving it waits for the runs that this one has led to."""
        async with self.family(hosting):
            self._errands[errand := object()] = run_id
            try:
                yield
            finally:
                del self._errands[errand]

    async def _start(
        self, hosting: Hosting, child: Offspring, stored: Callable[[], object]
    ) -> None:
        run_id, is_new = child.launch.id, False

        def write() -> None:
            nonlocal is_new
            is_new = create(self._store, child)

        try:
            await self._committer.commit(write)
        except asyncio.CancelledError:
            self._committer.flush()
            if is_new:
                self._store.abandon(run_id)
            raise
        if is_new:
            stored()
            return await self._rear(hosting, child)
        _require_same(self.archive.launch(run_id), child.launch)
        stored()
        if self._is_interrupted(run_id):
            replica = self.archive.replica(run_id)
            host = replace(await _host_of(replica, hosting), underway=None)
            claim = partial(self._custody.claim, run_id, host)
            await self._custody.own(run_id, claim, partial(self._custody.recover, replica, host))
        return None

    async def _rear(self, hosting: Hosting, child: Offspring) -> None:
        """Drive a run that this driver has just stored, and so has claimed."""
        program, launch = child.program, child.launch
        self.archive.remember(program)

        def begin() -> Keeping:
            host = replace(hosting(program, launch), underway=None)
            if child.entries:
                return self._custody.keep(self.archive.replica(launch.id), host)
            return self._custody.begin(program, launch, host)

        await self._custody.own(launch.id, lambda: True, begin)

    def _is_interrupted(self, run_id: str) -> bool:
        """Even a finished run can be: one with no calls ends before its first commit."""
        return self.archive.info(run_id).status == "interrupted"

    def _create(self, launch: Launch, program: Program, media: Sequence[Media]) -> bool:
        if created := self._store.create(launch, program.text):
            hold(self._store, launch.id, media)
        return created

    async def _deliver(
        self,
        replica: Replica,
        message: Message,
        media: Sequence[Media],
        host: Host,
        posted: asyncio.Future[int],
    ) -> Run:
        run_id = replica.launch.id

        def post_and_claim() -> bool:
            """As one, or a crash in between would leave a parked run with mail, and no reader."""
            hold(self._store, run_id, media)
            posted.set_result(self._store.post(run_id, message))
            return self._custody.claim(run_id, host)

        if run := await self._custody.own(
            run_id, post_and_claim, partial(self._custody.recover, replica, host)
        ):
            return run
        self._custody.notice_mail(run_id)
        return await self._take_turn(replica, host, posted.result())

    async def _watch_ticket(
        self, posted: asyncio.Future[int], underway: Callable[[], object] | None
    ) -> None:
        with suppress(StoreError):  # The sender meets it too.
            while underway:
                await asyncio.sleep(POLL_SECONDS / 10)
                if posted.done() and (receipt := self._store.receipt(posted.result())):
                    if not receipt.refusal:
                        underway()
                    return

    async def _take_turn(self, replica: Replica, host: Host, ticket: int | None = None) -> Run:
        """Drive the run as soon as it has no owner, unless that owner has left nothing to do."""
        run_id = replica.launch.id
        if host.underway:
            host.underway()
        claim, was_owned = partial(self._custody.claim, run_id, host), False
        # A handle lends one listener to each of its calls, and it must hear nothing twice.
        onlookers = [host.onlooker] if host.onlooker and run_id not in self._custody else []
        with Follower(replica, replace(host, listeners=onlookers), self.resources) as follower:
            while True:
                status = self.archive.info(run_id).status
                receipt = self._store.receipt(ticket) if ticket else None
                if receipt and receipt.refusal:
                    return self.archive.run(run_id)
                if onlookers and (was_owned or status == "running"):
                    follower.catch_up()
                if (receipt if ticket else was_owned) and status not in _IN_MID_STEP:
                    run = self.archive.run(run_id)
                    follower.ended(host.present(run))
                    return run
                recover = partial(self._custody.recover, follower.replica, host)
                if status != "running" and (
                    ended := await self._custody.own(run_id, claim, recover)
                ):
                    return ended
                was_owned = True
                await asyncio.sleep(_LEAST_PAUSE)
                await follower.changed(POLL_SECONDS)


async def _host_of(replica: Replica, hosting: Hosting) -> Host:
    host = await _reached(hosting(replica.interpreter.program, replica.launch))
    return replace(host, anew=hosting)


async def _reached(host: Host) -> Host:
    if host.elsewhere:
        await host.elsewhere.reach()
    return host


def _require_same(existing: Launch, wanted: Launch) -> None:
    if existing.flow != wanted.flow or not _same_json(existing.inputs, wanted.inputs):
        raise Conflict(
            f"run {wanted.id} already exists, with another flow or other inputs. Give this run "
            "an id of its own."
        )


def _same_json(left: Json, right: Json) -> bool:
    """Unlike `==`, this tells `true` from `1`."""
    canonical = partial(orjson.dumps, option=orjson.OPT_SORT_KEYS)
    return canonical(left) == canonical(right)
