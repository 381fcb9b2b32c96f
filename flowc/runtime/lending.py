"""What a caller lends a run while it drives it. None of this is stored."""

from __future__ import annotations

import asyncio
import inspect
import os
import threading
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from flowc.binding.terms import Allowance, Binding, Loans, LocalModel, Overseers
from flowc.compiler.ir.node import Json
from flowc.engine.dispatcher import Asker
from flowc.engine.effects import Handler
from flowc.engine.events import Listener
from flowc.engine.hosts import Host
from flowc.engine.interpreter.program import Program
from flowc.engine.relaying import Relay
from flowc.engine.resources import Resources
from flowc.engine.stores.memory import MemoryStore
from flowc.engine.stores.protocol import Launch, Store
from flowc.engine.views import Question, Run
from flowc.stdlib.tools.python import in_thread
from flowc.telemetry.tracing import Tracing

if TYPE_CHECKING:
    from flowc.flows import Flow

BUILT_RUNS_REMEMBERED: Final = 10_000


class Lender:
    """Puts what one call lends together with what its engine lends to every run."""

    def __init__(
        self,
        store: Store,
        defaults: Loans,
        flows: Iterable[Flow],
        edges: bool,
        overseers: Overseers,
        tracing: Tracing,
    ) -> None:
        model = defaults.get("model")
        self._model = model if model is not None else os.environ.get("FLOWC_MODEL") or None
        self._tools = dict(defaults.get("tools") or {})
        self._on_event = plain_listener(defaults.get("on_event"))
        self._on_question = defaults.get("on_question")
        check_secrets(defaults)
        self._credentials = defaults.get("credentials")
        self._private = dict(defaults.get("private") or {})
        self._store, self._edges, self._overseers = store, edges, overseers
        self._tracing = tracing
        self._listeners: list[Listener] = []
        self._flows_by_name = {flow.name: flow for flow in flows}
        self._flows_by_run: dict[str, Flow] = {}
        self._lock, self._asking = threading.Lock(), threading.Lock()

    def listen(self, listener: Listener) -> Callable[[], None]:
        """It hears the runs that are taken up from now on, until the result is called."""
        plain_listener(listener)
        self._listeners.append(listener)
        return partial(self._listeners.remove, listener)

    def model_name(self, loans: Loans) -> str | None:
        """What a new run keeps as its model."""
        model = self._model if loans.get("model") is None else loans["model"]
        return model if isinstance(model, str) else None

    def binding(
        self,
        loans: Loans,
        allowance: Allowance,
        resources: Resources,
        cancelling: bool,
        program: Program,
        launch: Launch,
    ) -> Binding:
        flow, model = self.flow_of(launch), self._model_for(launch, loans)
        if not flow and (first := launch.settings.get("ancestor")):  # It lends its tools on.
            flow = self._flows_by_run.get(first["id"]) or self._flows_by_name.get(first["flow"])
        tools = {**(flow.tools if flow else {}), **self._tools, **(loans.get("tools") or {})}
        private = {**self._private, **(loans.get("private") or {})}
        credentials = _laid_over(loans.get("credentials"), self._credentials)
        lent = Loans(model=model, tools=tools, credentials=credentials, private=private)
        return Binding(program, launch, lent, allowance, resources, cancelling, self._overseers)

    def host(
        self,
        loans: Loans,
        handlers: Mapping[str, Handler],
        underway: Callable[[], object] | None = None,
        shared: bool = True,
    ) -> Host:
        """Unless `shared`, the engine's own listeners are left out."""
        own = plain_listener(loans.get("on_event"))
        listeners = [Relay(self._store.live), own]
        if shared:
            listeners = [self._on_event, *self._listeners, *listeners, self._tracing.listener()]
        ask = loans.get("on_question") or self._on_question
        return Host(
            handlers,
            [listener for listener in listeners if listener is not None],
            _asker_for(ask, self._asking) if ask else None,
            self._edges,
            self.present,
            underway,
            own,
        )

    def present(self, run: Run) -> Run:
        """Give the run a way to its trace, and to its flow's output type."""
        entries = run._entries or partial(self._store.entries, run.id)
        if isinstance(self._store, MemoryStore):  # It may have forgotten by the time it is asked.
            entries = entries().copy
        flow = self.flow_of(run._launch)
        read = flow._read_output if flow else None
        return replace(run, _entries=entries, _read=read, _capture=self._tracing.captured)

    def remember(self, run_id: str, flow: Flow) -> None:
        """A built flow brings functions and an output type, which cannot be stored."""
        if flow.tools or flow._read_output:
            with self._lock:
                self._flows_by_run[run_id] = flow
                if len(self._flows_by_run) > BUILT_RUNS_REMEMBERED:
                    del self._flows_by_run[next(iter(self._flows_by_run))]

    def flow_of(self, launch: Launch) -> Flow | None:
        if not launch.settings.get("built"):
            return None
        return self._flows_by_run.get(launch.id) or self._flows_by_name.get(launch.entry)

    def _model_for(self, launch: Launch, loans: Loans) -> str | LocalModel | None:
        if loans.get("model") is not None:
            return loans["model"]
        # A test's model outranks the run's own, or a test could reach a provider.
        return self._model if _is_stand_in(self._model) else launch.settings["model"] or self._model


def _is_stand_in(model: str | LocalModel | None) -> bool:
    if model is None or isinstance(model, str):
        return False
    from flowc.stdlib.models.interface import Model

    return not isinstance(model, Model)


def overseers_for(governors: Iterable[Any] | None, hooks: Iterable[Any] | None) -> Overseers:
    """The environment names those that the host does not give."""
    if not (governors or hooks or os.getenv("FLOWC_GOVERNORS") or os.getenv("FLOWC_HOOKS")):
        return {}
    from flowc.binding.overseeing import overseers_of

    return overseers_of(governors, hooks)


def check_secrets(loans: Loans) -> None:
    for name in ("credentials", "private"):
        if (given := loans.get(name)) is not None and not isinstance(given, Mapping):
            raise TypeError(f"{name}= takes a mapping by name, not a {type(given).__name__}")


def _laid_over(own: Any, default: Any) -> Mapping[str, str] | None:
    """Neither is copied or counted: a vault may be able to do no more than look a name up."""
    if own is None or default is None:
        return default if own is None else own  # type: ignore[no-any-return]
    return ChainMap(own, default)


def plain_listener(listener: Listener | None) -> Listener | None:
    if _is_async(listener):
        raise TypeError("on_event takes a plain function; to await things, read engine.astream()")
    return listener


def _asker_for(callback: Callable[[Question], Any], turn: threading.Lock) -> Asker:
    """A plain function may block, as `input` does. It gets a thread, and one question at a time."""
    if _is_async(callback):
        return callback

    def call(question: Question, closed: threading.Event) -> Any:
        with turn:
            try:
                return None if closed.is_set() else callback(question)
            except EOFError as declined:
                return declined

    async def ask(question: Question) -> Json:
        closed = threading.Event()
        try:
            async with one_thread:
                answer = await in_thread(partial(call, question, closed))
        finally:
            closed.set()
        if isinstance(answer, EOFError):
            raise answer
        return await answer if inspect.isawaitable(answer) else answer

    one_thread = asyncio.Lock()  # Or a map of a thousand questions would park a thread for each.
    return ask


def _is_async(function: object) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
