"""The engine, as a program embeds it."""

from __future__ import annotations

import asyncio
import os
import re
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Final,
    ParamSpec,
    Self,
    TypeVar,
    Unpack,
    get_args,
)

from flowc.background import BackgroundLoop, blocked_loop
from flowc.binding.terms import Allowance, Loans, LocalModel, Tools
from flowc.engine.archive import Archive
from flowc.engine.clocks import Clock
from flowc.engine.driver import Hosting
from flowc.engine.errors import Refused
from flowc.engine.events import Event, Listener, RunEnded
from flowc.engine.interpreter.program import Program
from flowc.engine.replay import Replica
from flowc.engine.stores.memory import MemoryStore
from flowc.engine.stores.protocol import Launch, Message, RunInfo, Status, Store
from flowc.engine.stores.sqlite import SqliteStore
from flowc.engine.tenure import Host
from flowc.engine.views import History, Question, Run
from flowc.handles import AsyncHandle, Handle, sender
from flowc.hosting import Lender, Tracing, check_secrets, overseers_for, plain_listener
from flowc.launching import (
    Request,
    Review,
    Settings,
    as_json,
    policy_of,
    program_for,
    request_for,
    run_id_for,
    valid,
)
from flowc.workers import Worker

if TYPE_CHECKING:
    from flowc.deploys import Migration
    from flowc.flows import Flow
    from flowc.governance import Governor, Hook
    from flowc.recordings import Recording
    from flowc.telemetry import Capture, Exporter

DEFAULT_STORE: Final = ".flowc/runs.db"

P = ParamSpec("P")
T = TypeVar("T")
Inputs = Mapping[str, Any] | None
Underway = Callable[[], object] | None


class RunOptions(Settings, Loans, total=False):
    pass


def _blocking(
    method: Callable[Concatenate[Engine, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Engine, P], T]:
    def call(engine: Engine, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return engine._background_loop().run(method(engine, *args, **kwargs))

    call.__name__, call.__doc__ = method.__name__.removeprefix("a"), method.__doc__
    call.__wrapped__ = method  # type: ignore[attr-defined]
    return call


class Engine:
    """Runs flows, and keeps their runs in a store. `Engine(None)` keeps nothing on disk.

    Any thread may use it. Each method has an async twin whose name starts with `a`, and raises
    `Refused`, having changed nothing, for a request that cannot be carried out.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = DEFAULT_STORE,
        *,
        temporal: str | None = None,
        model: str | LocalModel | None = None,
        tools: Tools | None = None,
        flows: Iterable[Flow] = (),
        on_event: Listener | None = None,
        on_question: Callable[[Question], Any] | None = None,
        credentials: Mapping[str, str] | None = None,
        private: Mapping[str, Any] | None = None,
        governors: Iterable[Governor] | None = None,
        hooks: Iterable[Hook] | None = None,
        review: Review | None = None,
        edges: bool = False,
        capture: Capture | None = None,
        exporters: Iterable[Exporter] | None = None,
        tracer_provider: Any = None,
        clock: Clock | None = None,
    ) -> None:
        overseers = overseers_for(governors, hooks)
        self._policy = policy_of(review, overseers)
        self._archive = Archive(_open_store(store))
        defaults = Loans(model=model, tools=tools, on_event=on_event, on_question=on_question)
        defaults |= Loans(credentials=credentials, private=private)
        self._tracing = Tracing(self._archive, capture, exporters, tracer_provider)
        self._lender = Lender(self._archive.store, defaults, flows, edges, overseers, self._tracing)
        self._store, self._clock = self._archive.store, clock or Clock()
        self._temporal = temporal
        self._lock = threading.Lock()
        self._background: BackgroundLoop | None = None
        self._workers: dict[asyncio.AbstractEventLoop, Worker] = {}

    # Calls that return when the run has finished or parked

    async def arun(self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]) -> Run:
        """Start a run. The same id with the same inputs is the same run."""
        return await self._launch(flow, self._request(flow, inputs, options), options)

    async def aresume(
        self,
        run_id: str,
        *,
        force: bool = False,
        max_cost: float | None = None,
        max_total_tokens: int | None = None,
        **loans: Unpack[Loans],
    ) -> Run:
        """Go on after a crash, or from the step that failed. A finished run is just returned.

        `max_cost` and `max_total_tokens` raise the limits of the budget that the run failed on.
        """
        allowance = Allowance(max_cost=max_cost, max_total_tokens=max_total_tokens)
        return await self._resume(run_id, force, loans, allowance=allowance)

    async def aanswer(
        self,
        run_id: str,
        question_id: str,
        answer: Any,
        *,
        by: str | None = None,
        **loans: Unpack[Loans],
    ) -> Run:
        """Answer one of the run's `waiting` questions, and go on. `by` says who answers."""
        message = Message("answer", valid(question_id), as_json(answer, "the answer"), sender(by))
        return await self._send(run_id, message, loans)

    async def asignal(
        self,
        run_id: str,
        name: str,
        value: Any = None,
        *,
        by: str | None = None,
        **loans: Unpack[Loans],
    ) -> Run:
        """Send a signal, and go on. It queues until the run comes to `wait` for it."""
        message = Message("signal", valid(name), as_json(value, "the signal"), sender(by))
        return await self._send(run_id, message, loans)

    async def acancel(self, run_id: str, *, by: str | None = None, **loans: Unpack[Loans]) -> Run:
        """Cancel a run, and wait for its `finally` blocks and its `undo`s."""
        return await self._send(run_id, Message("cancel", by=sender(by)), loans)

    async def afork(
        self,
        run_id: str,
        at: str,
        values: Mapping[str, Any] | None = None,
        *,
        id: str | None = None,
        **loans: Unpack[Loans],
    ) -> Run:
        """Go on from just before a past step, as a new run, with some variables changed."""
        from flowc import recordings

        model, new_id = _only(Loans, loans).get("model"), run_id_for(id)
        kept, changes = valid(model) if isinstance(model, str) else None, dict(values or {})
        changes = as_json(changes, "the values")
        recordings.fork(self._archive, valid(run_id), at, changes, new_id, self._clock.now(), kept)
        if flow := self._lender.flow_of(self._archive.replica(run_id).launch):
            self._lender.remember(new_id, flow)

        def claim(_: Replica) -> bool:
            """A worker may have been quicker."""
            return self._archive.info(new_id).status == "waiting" and self._store.claim(new_id)

        try:
            run = await self._take_up(new_id, claim, loans)
        except Refused:
            recordings.discard_unstarted(self._archive.store, new_id)
            raise
        return self._lender.present(run) if run else await self._handle(new_id, loans).wait()

    run = _blocking(arun)
    fork = _blocking(afork)
    resume = _blocking(aresume)
    answer = _blocking(aanswer)
    signal = _blocking(asignal)
    cancel = _blocking(acancel)

    # Calls that leave the run going

    async def astart(
        self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]
    ) -> AsyncHandle:
        """Start a run, and return as soon as it is stored."""
        request = self._request(flow, inputs, options)
        task = await self._worker().spawn(partial(self._launch, flow, request, options))
        loans: Any = {key: value for key, value in options.items() if key in Loans.__annotations__}
        return self._handle(request.id, loans, task)

    def start(self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]) -> Handle:
        """Start a run, and return as soon as it is stored."""
        started = self._background_loop().run(self.astart(flow, inputs, **options))
        return Handle(started, self._background_loop)

    async def ahandle(self, run_id: str, **loans: Unpack[Loans]) -> AsyncHandle:
        """A handle on a run that is already stored."""
        return self._handle(self._archive.info(valid(run_id)).id, _only(Loans, loans))

    def handle(self, run_id: str, **loans: Unpack[Loans]) -> Handle:
        """A handle on a run that is already stored."""
        inner = self._handle(self._archive.info(valid(run_id)).id, _only(Loans, loans))
        return Handle(inner, self._background_loop)

    async def astream(
        self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event, None]:
        """Start a run and yield its events, up to `RunEnded`. It goes on if the reader leaves."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        own, is_read = plain_listener(options.get("on_event")), True

        def listen(event: Event) -> None:
            if is_read and not isinstance(event, RunEnded):
                queue.put_nowait(event)
            if own:
                own(event)

        request, options["on_event"] = self._request(flow, inputs, options), listen
        task = await self._worker().spawn(partial(self._launch, flow, request, options))
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while event := await queue.get():
                yield event
        finally:
            is_read = False
        yield RunEnded(request.id, "", task.result())

    def stream(
        self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]
    ) -> Iterator[Event]:
        """Start a run and yield its events, up to `RunEnded`. It goes on if the reader leaves."""
        return self._background_loop().iterate(self.astream(flow, inputs, **options))

    def listen(self, listener: Listener) -> Callable[[], None]:
        """Hear, as `on_event` does, the runs that this engine takes up from now on.

        Returns a function that undoes this.
        """
        return self._lender.listen(listener)

    # Calls that only read

    def get(self, run_id: str) -> Run:
        """The run as it stands, whoever is driving it."""
        return self._lender.present(self._archive.run(valid(run_id)))

    def history(self, run_id: str) -> History:
        """The run, with its inputs, its variables and its whole journal."""
        history = self._archive.history(valid(run_id))
        return replace(history, run=self._lender.present(history.run))

    def governed(self, flow: Flow, *, review: Review | None = None) -> Flow:
        """The graph that a run would get, with this engine's gates and reviews, to be read."""
        from flowc.flows import Flow

        program = program_for(flow._program, flow.name, self._policy | policy_of(review, {}))
        return Flow(program.module, flow.folder, _chosen=flow.name)

    def export(self, run_id: str) -> Recording:
        """The run in a form that can be saved, and replayed against a later version of its flow."""
        from flowc import recordings

        return recordings.export(self._archive, valid(run_id))

    def list(
        self, limit: int = 50, *, status: Status | None = None, flow: str | None = None
    ) -> RunInfos:
        """The newest runs first. A `main` that is deployed goes by its deployed name."""
        from flowc.serving.names import FlowNames

        if status not in (None, *get_args(Status)):
            raise Refused(f"a status is one of {', '.join(get_args(Status))}, not {status!r}")
        return FlowNames(self._archive).listing(max(limit, 0), status, flow and valid(flow))

    async def aget(self, run_id: str) -> Run:
        return await asyncio.to_thread(self.get, run_id)

    async def alist(
        self, limit: int = 50, *, status: Status | None = None, flow: str | None = None
    ) -> RunInfos:
        return await asyncio.to_thread(self.list, limit, status=status, flow=flow)

    def prune(self, older_than: float, *, dry_run: bool = False) -> RunIds:
        """Delete the runs that finished more than that many seconds ago, and list them."""
        from flowc import recordings

        if not (isinstance(older_than, int | float) and older_than >= 0):
            raise Refused(f"older_than is a number of seconds, 0 or more, not {older_than!r}")
        now = self._clock.now()
        return recordings.prune(self._archive.store, now - older_than, dry_run, now=now)

    def migrate(
        self,
        flow: Flow,
        run_ids: Iterable[str] | None = None,
        *,
        old: Flow | None = None,
        dry_run: bool = False,
    ) -> Migrations:
        """Move waiting runs to this version of their flow, and say why for each that cannot.

        Unless runs are named, it takes those of the version `old`, or else of the same file.
        """
        from flowc.deploys.migrating import migrate

        if isinstance(run_ids, str):
            raise TypeError(f"run_ids is a list of ids: pass [{run_ids!r}]")
        named = None if run_ids is None else [valid(run_id) for run_id in run_ids]
        before = old.ir if old else None
        migrations = migrate(self._archive, flow, named, before, self._clock.now, dry_run)
        for migration in migrations:
            if migration.status == "moved":
                self._lender.remember(migration.id, flow)
        return migrations

    def session(self, name: str) -> Messages:
        """The messages of a session, as `history(name)` gives them."""
        from flowc.stdlib.sessions.transcripts import read_session

        return read_session(self._archive.store, name, self._clock.now())

    def delete_session(self, name: str) -> None:
        """The journals of the runs that used it keep their copies until they are pruned."""
        from flowc.stdlib.sessions.transcripts import delete_session

        delete_session(self._archive.store, name)

    def close(self) -> None:
        """Runs that are still under way are cut short, and can be resumed."""
        with self._lock:
            background, self._background = self._background, None
        if background:
            background.close(self._leave_loop())
        self._tracing.close()
        self._archive.store.close()

    async def aclose(self) -> None:
        await self._leave_loop()
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _request(self, flow: Flow, inputs: Inputs, options: RunOptions) -> Request:
        model = self._lender.model_name(_only(RunOptions, options))
        return request_for(flow, inputs, model, options, self._policy)

    async def _launch(
        self, flow: Flow, request: Request, loans: Loans, underway: Underway = None
    ) -> Run:
        hosting = self._hosting(loans, underway)
        self._refuse_deadlock(request.id)

        def host_as_this_flow(program: Program, launch: Launch) -> Host:
            self._lender.remember(launch.id, flow)  # Not before: the id may be refused.
            return hosting(program, launch)

        work = self._worker().driver.run(
            request.program,
            request.id,
            request.flow,
            request.inputs,
            request.settings,
            host_as_this_flow,
        )
        run = await self._worker().attend(request.id, work)
        self._lender.remember(run.id, flow)  # A run that had finished was not hosted.
        return self._lender.present(run)

    async def _set_aside(self, request: Request) -> None:
        await self._worker().driver.set_aside(
            request.program, request.id, request.flow, request.inputs, request.settings
        )

    async def _resume(
        self,
        run_id: str,
        force: bool,
        loans: Loans,
        underway: Underway = None,
        allowance: Allowance | None = None,
    ) -> Run:
        hosting = self._hosting(_only(Loans, loans), underway, allowance=allowance)
        worker = self._worker()
        return self._lender.present(
            await worker.attend(run_id, worker.driver.resume(valid(run_id), hosting, force))
        )

    async def _send(
        self, run_id: str, message: Message, loans: Loans, underway: Underway = None
    ) -> Run:
        hosting = self._hosting(_only(Loans, loans), underway, cancelling=message.kind == "cancel")
        self._refuse_deadlock(valid(run_id))
        worker = self._worker()
        return self._lender.present(
            await worker.attend(run_id, worker.driver.send(run_id, message, hosting))
        )

    async def _take_up(
        self, run_id: str, claim: Callable[[Replica], bool], loans: Loans
    ) -> Run | None:
        worker, hosting = self._worker(), self._hosting(loans, None)
        return await worker.attend(run_id, worker.driver.take_up(run_id, hosting, claim))

    def _refuse_deadlock(self, run_id: str) -> None:
        loop = blocked_loop.get()
        if loop and (worker := self._workers.get(loop)) and worker.driver.is_driving(run_id):
            raise RuntimeError(
                f"run {run_id} is going on in the event loop that this call blocks; "
                "await the async form of the call"
            )

    def _handle(
        self, run_id: str, loans: Loans, task: asyncio.Task[Run] | None = None
    ) -> AsyncHandle:
        async def send(message: Message | None) -> asyncio.Task[Run]:
            if message is None:
                return await self._worker().spawn(partial(self._resume, run_id, False, loans))
            return await self._worker().spawn(partial(self._send, run_id, message, loans))

        return AsyncHandle(
            run_id, partial(self.get, run_id), send, partial(self._refuse_deadlock, run_id), task
        )

    def _hosting(
        self,
        loans: Loans,
        underway: Underway,
        cancelling: bool = False,
        allowance: Allowance | None = None,
    ) -> Hosting:
        check_secrets(loans)
        worker = self._worker()
        resources = worker.driver.resources
        hosting = partial(
            self._lender.host, loans, allowance or {}, resources, underway, cancelling
        )
        return worker.oversee(hosting) if worker.oversee else hosting

    def _worker(self) -> Worker:
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._workers:
                self._workers = {k: v for k, v in self._workers.items() if not k.is_closed()}
                self._workers[loop] = Worker(self._archive, self._clock)
            return self._workers[loop]

    async def _leave_loop(self) -> None:
        with self._lock:
            worker = self._workers.pop(asyncio.get_running_loop(), None)
        if worker:
            await worker.close()

    def _background_loop(self) -> BackgroundLoop:
        with self._lock:
            self._background = self._background or BackgroundLoop()
            return self._background


Messages = list[dict[str, Any]]
Migrations = list["Migration"]
RunIds = list[str]
RunInfos = list[RunInfo]
"""Within `Engine`, `list` is a method."""


def _only(kind: type, options: T) -> T:
    """Refuse a misspelt keyword as Python would, had each been written out."""
    assert isinstance(options, dict)
    if unknown := options.keys() - kind.__annotations__.keys():
        known = ", ".join(kind.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; these exist: {known}")
    return options


def _open_store(store: str | os.PathLike[str] | None) -> Store:
    if store is None:
        return MemoryStore()
    place = os.fspath(store).removeprefix("sqlite:///")
    if url := re.match(r"([a-z][a-z0-9+]+)://", place):
        raise Refused(f"a store is a path or a sqlite:/// URL; {url[1]}:// is not supported")
    return SqliteStore(Path(os.path.expanduser(place)))  # noqa: PTH111 (`Path`'s can raise)
