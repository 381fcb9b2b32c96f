"""The insides of an `Engine`, which its keeper, its server and the command line use too."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import (
    TYPE_CHECKING,
    Any,
    TypeVar,
)

from flowc.binding import handlers_for
from flowc.binding.terms import Allowance, Loans
from flowc.compiler.ir.node import Json
from flowc.engine.archive import Archive
from flowc.engine.clocks import Clock
from flowc.engine.hosts import Host, Hosting
from flowc.engine.interpreter.program import Program
from flowc.engine.replay import Replica
from flowc.engine.stores.protocol import Launch, Message
from flowc.engine.views import Run
from flowc.runtime import temporal
from flowc.runtime.background import BackgroundLoop, blocked_loop
from flowc.runtime.handles import AsyncHandle
from flowc.runtime.launching import (
    Request,
    Settings,
    request_for,
    valid,
)
from flowc.runtime.lending import Lender, check_secrets
from flowc.runtime.workers import Worker
from flowc.telemetry.tracing import Tracing

if TYPE_CHECKING:
    from flowc.flows import Flow

T = TypeVar("T")
Inputs = Mapping[str, Any] | None
Underway = Callable[[], object] | None


class RunOptions(Settings, Loans, total=False):
    pass


class Core:
    """Takes each call to the worker of the caller's event loop, with what the caller lends."""

    def __init__(
        self,
        archive: Archive,
        lender: Lender,
        tracing: Tracing,
        policy: dict[str, Json],
        clock: Clock,
        address: str | None,
    ) -> None:
        """`address` is that of Temporal, if that is where runs are to go."""
        temporal.check_address(address, archive.store)
        self.archive, self.store, self.lender = archive, archive.store, lender
        self.tracing, self.policy, self.clock, self.temporal = tracing, policy, clock, address
        self.serves_temporal = False
        self._lock = threading.Lock()
        self._loop: BackgroundLoop | None = None
        self._workers: dict[asyncio.AbstractEventLoop, Worker] = {}

    def request(self, flow: Flow, inputs: Inputs, options: RunOptions) -> Request:
        model = self.lender.model_name(only(RunOptions, options))
        return request_for(flow, inputs, model, options, self.policy)

    async def launch(
        self, flow: Flow, request: Request, loans: Loans, underway: Underway = None
    ) -> Run:
        hosting = self._hosting(loans, underway)
        self._refuse_deadlock(request.id)

        def host_as_this_flow(program: Program, launch: Launch) -> Host:
            self.lender.remember(launch.id, flow)  # Not before: the id may be refused.
            return hosting(program, launch)

        work = self.worker().driver.run(
            request.program,
            request.id,
            request.flow,
            request.inputs,
            request.settings,
            host_as_this_flow,
        )
        run = await self.worker().attend(request.id, work)
        self.lender.remember(run.id, flow)  # A run that had finished was not hosted.
        return self.lender.present(run)

    async def spawn(self, flow: Flow, request: Request, loans: Loans) -> asyncio.Task[Run]:
        """`launch` in a task of its own, returned as soon as the run is stored."""
        return await self.worker().spawn(partial(self.launch, flow, request, loans))

    async def set_aside(self, request: Request) -> None:
        await self.worker().driver.set_aside(
            request.program, request.id, request.flow, request.inputs, request.settings
        )

    async def resume(
        self,
        run_id: str,
        force: bool,
        loans: Loans,
        underway: Underway = None,
        allowance: Allowance | None = None,
    ) -> Run:
        hosting = self._hosting(only(Loans, loans), underway, allowance=allowance)
        worker = self.worker()
        return self.lender.present(
            await worker.attend(run_id, worker.driver.resume(valid(run_id), hosting, force))
        )

    async def send(
        self, run_id: str, message: Message, loans: Loans, underway: Underway = None
    ) -> Run:
        hosting = self._hosting(only(Loans, loans), underway, cancelling=message.kind == "cancel")
        self._refuse_deadlock(valid(run_id))
        worker = self.worker()
        return self.lender.present(
            await worker.attend(run_id, worker.driver.send(run_id, message, hosting))
        )

    async def take_up(
        self, run_id: str, claim: Callable[[Replica], bool], loans: Loans, waits: bool = True
    ) -> Run | None:
        """Unless it `waits`, a run that goes to Temporal is returned as soon as it has gone."""
        worker, hosting = self.worker(), self._hosting(loans, None, waits=waits)
        return await worker.attend(run_id, worker.driver.take_up(run_id, hosting, claim))

    def get(self, run_id: str) -> Run:
        return self.lender.present(self.archive.run(valid(run_id)))

    def _refuse_deadlock(self, run_id: str) -> None:
        loop = blocked_loop.get()
        if loop and (worker := self._workers.get(loop)) and worker.driver.is_driving(run_id):
            raise RuntimeError(
                f"run {run_id} is going on in the event loop that this call blocks; "
                "await the async form of the call"
            )

    def handle(
        self, run_id: str, loans: Loans, task: asyncio.Task[Run] | None = None
    ) -> AsyncHandle:
        async def send(message: Message | None) -> asyncio.Task[Run]:
            if message is None:
                return await self.worker().spawn(partial(self.resume, run_id, False, loans))
            return await self.worker().spawn(partial(self.send, run_id, message, loans))

        return AsyncHandle(
            run_id, partial(self.get, run_id), send, partial(self._refuse_deadlock, run_id), task
        )

    def _hosting(
        self,
        loans: Loans,
        underway: Underway,
        cancelling: bool = False,
        allowance: Allowance | None = None,
        waits: bool = True,
    ) -> Hosting:
        check_secrets(loans)
        worker = self.worker()
        lender, resources = self.lender, worker.driver.resources

        def hosting(program: Program, launch: Launch) -> Host:
            binding = lender.binding(loans, allowance or {}, resources, cancelling, program, launch)
            if (address := temporal.address_for(launch.id, self.store, self.temporal)) is None:
                host = lender.host(loans, handlers_for(binding), underway)
                return replace(host, takes_back=True) if self.temporal == temporal.HERE else host
            # An engine that serves Temporal hears what it does there, and must not hear it twice.
            host = lender.host(loans, {}, underway, shared=not self.serves_temporal)
            elsewhere = temporal.elsewhere(address, self.archive, binding, loans, waits)
            return replace(host, elsewhere=elsewhere, takes_back=True)

        return worker.oversee(hosting) if worker.oversee else hosting

    def worker(self) -> Worker:
        """That of the running event loop."""
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._workers:
                self._workers = {k: v for k, v in self._workers.items() if not k.is_closed()}
                self._workers[loop] = Worker(self.archive, self.clock)
            return self._workers[loop]

    async def leave_loop(self) -> None:
        with self._lock:
            worker = self._workers.pop(asyncio.get_running_loop(), None)
        if worker:
            await worker.close()

    def background(self) -> BackgroundLoop:
        """The loop that blocking calls run on."""
        with self._lock:
            self._loop = self._loop or BackgroundLoop()
            return self._loop

    def close(self) -> None:
        with self._lock:
            background, self._loop = self._loop, None
        if background:
            background.close(self.leave_loop())
        self.tracing.close()
        self.store.close()


def only(kind: type, options: T) -> T:
    """Refuse a misspelt keyword as Python would, had each been written out."""
    assert isinstance(options, dict)
    if unknown := options.keys() - kind.__annotations__.keys():
        known = ", ".join(kind.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; these exist: {known}")
    return options
