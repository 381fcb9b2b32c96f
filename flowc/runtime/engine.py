"""The engine, as a program embeds it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    ParamSpec,
    Self,
    TypeVar,
    Unpack,
    get_args,
)

from flowc.binding.terms import Allowance, Loans, LocalModel, Tools
from flowc.engine.archive import Archive
from flowc.engine.clocks import Clock
from flowc.engine.errors import Refused
from flowc.engine.events import Event, Listener, RunEnded
from flowc.engine.replay import Replica
from flowc.engine.stores.opening import open_store
from flowc.engine.stores.places import DEFAULT_STORE
from flowc.engine.stores.protocol import Message, RunInfo, Status
from flowc.engine.views import History, Question, Run
from flowc.runtime.core import Core, Inputs, RunOptions, only
from flowc.runtime.handles import AsyncHandle, Handle, sender
from flowc.runtime.launching import (
    Review,
    as_json,
    policy_of,
    program_for,
    run_id_for,
    valid,
)
from flowc.runtime.lending import Lender, overseers_for, plain_listener
from flowc.telemetry.tracing import Tracing

if TYPE_CHECKING:
    from flowc.deploys import Migration
    from flowc.flows import Flow
    from flowc.governance import Governor, Hook
    from flowc.recordings import Recording
    from flowc.telemetry import Capture, Exporter

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Engine, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Engine, P], T]:
    def call(engine: Engine, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return engine._core.background().run(method(engine, *args, **kwargs))

    call.__name__, call.__doc__ = method.__name__.removeprefix("a"), method.__doc__
    call.__wrapped__ = method  # type: ignore[attr-defined]
    return call


class Engine:
    """Runs flows, and keeps their runs in a store. `Engine(None)` keeps nothing on disk.

    Any thread may use it. Each method that drives a run has an async twin whose name starts with
    `a`. A request that cannot be carried out raises `Refused`, having changed nothing.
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
        defaults = Loans(model=model, tools=tools, on_event=on_event, on_question=on_question)
        defaults |= Loans(credentials=credentials, private=private)
        overseers = overseers_for(governors, hooks)
        policy = policy_of(review, overseers)
        archive = Archive(open_store(store))
        tracing = Tracing(archive, capture, exporters, tracer_provider)
        lender = Lender(archive.store, defaults, flows, edges, overseers, tracing)
        self._core = Core(archive, lender, tracing, policy, clock or Clock(), temporal)

    # Calls that return when the run has finished or parked

    async def arun(self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]) -> Run:
        """Start a run. The same id with the same inputs is the same run."""
        return await self._core.launch(flow, self._core.request(flow, inputs, options), options)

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
        return await self._core.resume(run_id, force, loans, allowance=allowance)

    async def aanswer(
        self,
        run_id: str,
        question_id: str,
        value: Any,
        *,
        by: str | None = None,
        **loans: Unpack[Loans],
    ) -> Run:
        """Answer one of the run's `waiting` questions, and go on. `by` says who answers."""
        message = Message("answer", valid(question_id), as_json(value, "the answer"), sender(by))
        return await self._core.send(run_id, message, loans)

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
        return await self._core.send(run_id, message, loans)

    async def acancel(self, run_id: str, *, by: str | None = None, **loans: Unpack[Loans]) -> Run:
        """Cancel a run, and wait for its `finally` blocks and its `undo`s."""
        return await self._core.send(run_id, Message("cancel", by=sender(by)), loans)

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

        core = self._core
        model, new_id = only(Loans, loans).get("model"), run_id_for(id)
        kept, changes = valid(model) if isinstance(model, str) else None, dict(values or {})
        changes = as_json(changes, "the values")
        recordings.fork(core.archive, valid(run_id), at, changes, new_id, core.clock.now(), kept)
        if flow := core.lender.flow_of(core.archive.replica(run_id).launch):
            core.lender.remember(new_id, flow)

        def claim(_: Replica) -> bool:
            """A worker may have been quicker."""
            return core.archive.info(new_id).status == "waiting" and core.store.claim(new_id)

        try:
            run = await core.take_up(new_id, claim, loans)
        except Refused:
            recordings.discard_unstarted(core.store, new_id)
            raise
        return core.lender.present(run) if run else await core.handle(new_id, loans).wait()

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
        request = self._core.request(flow, inputs, options)
        task = await self._core.spawn(flow, request, options)
        loans: Any = {key: value for key, value in options.items() if key in Loans.__annotations__}
        return self._core.handle(request.id, loans, task)

    def start(self, flow: Flow, inputs: Inputs = None, **options: Unpack[RunOptions]) -> Handle:
        """Start a run, and return as soon as it is stored."""
        started = self._core.background().run(self.astart(flow, inputs, **options))
        return Handle(started, self._core.background)

    async def ahandle(self, run_id: str, **loans: Unpack[Loans]) -> AsyncHandle:
        """A handle on a run that is already stored."""
        return self._stored(run_id, loans)

    def handle(self, run_id: str, **loans: Unpack[Loans]) -> Handle:
        """A handle on a run that is already stored."""
        return Handle(self._stored(run_id, loans), self._core.background)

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

        request, options["on_event"] = self._core.request(flow, inputs, options), listen
        task = await self._core.spawn(flow, request, options)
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
        return self._core.background().iterate(self.astream(flow, inputs, **options))

    def listen(self, listener: Listener) -> Callable[[], None]:
        """Hear, as `on_event` does, the runs that this engine takes up from now on.

        Returns a function that undoes this.
        """
        return self._core.lender.listen(listener)

    # Calls that only read

    def get(self, run_id: str) -> Run:
        """The run as it stands, whoever is driving it."""
        return self._core.get(run_id)

    def history(self, run_id: str) -> History:
        """The run, with its inputs, its variables and its whole journal."""
        history = self._core.archive.history(valid(run_id))
        return replace(history, run=self._core.lender.present(history.run))

    def governed(self, flow: Flow, *, review: Review | None = None) -> Flow:
        """The graph that a run would get, with this engine's gates and reviews, to be read."""
        from flowc.flows import Flow

        program = program_for(flow._program, flow.name, self._core.policy | policy_of(review, {}))
        return Flow(program.module, flow.folder, _chosen=flow.name)

    def export(self, run_id: str) -> Recording:
        """The run in a form that can be saved, and replayed against a later version of its flow."""
        from flowc import recordings

        return recordings.export(self._core.archive, valid(run_id))

    def list(
        self, limit: int = 50, *, status: Status | None = None, flow: str | None = None
    ) -> RunInfos:
        """The newest runs first."""
        if status not in (None, *get_args(Status)):
            raise Refused(f"a status is one of {', '.join(get_args(Status))}, not {status!r}")
        return self._core.store.runs(max(limit, 0), status, flow and valid(flow))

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
        now = self._core.clock.now()
        return recordings.prune(self._core.store, now - older_than, dry_run, now=now)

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
        migrations = migrate(self._core.archive, flow, named, before, self._core.clock.now, dry_run)
        for migration in migrations:
            if migration.status == "moved":
                self._core.lender.remember(migration.id, flow)
        return migrations

    def session(self, name: str) -> Messages:
        """The messages of a session, as `history(name)` gives them."""
        from flowc.stdlib.sessions.transcripts import read_session

        return read_session(self._core.store, name, self._core.clock.now())

    def delete_session(self, name: str) -> None:
        """The journals of the runs that used it keep their copies until they are pruned."""
        from flowc.stdlib.sessions.transcripts import delete_session

        delete_session(self._core.store, name)

    def close(self) -> None:
        """Runs that are still under way are cut short, and can be resumed."""
        self._core.close()

    async def aclose(self) -> None:
        await self._core.leave_loop()
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _stored(self, run_id: str, loans: Loans) -> AsyncHandle:
        return self._core.handle(self._core.archive.info(valid(run_id)).id, only(Loans, loans))


Messages = list[dict[str, Any]]
Migrations = list["Migration"]
RunIds = list[str]
RunInfos = list[RunInfo]
"""Within `Engine`, `list` is a method."""
