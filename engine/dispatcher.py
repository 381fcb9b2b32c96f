"""The tasks and timers that carry out a run's operations, and the results that they bring back."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import MappingProxyType
from typing import Final, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import plain
from flowc.compiler.ir.states import ERROR, OK
from flowc.engine.announcer import Announcer, is_ctrl_c
from flowc.engine.clocks import Cancel
from flowc.engine.effects import Failure, Handler, Invocation
from flowc.engine.errors import Refused
from flowc.engine.events import Event, Progressed, TextStreamed
from flowc.engine.interpreter.core import Command, Interpreter, Report, Start, Stop
from flowc.engine.interpreter.failures import error_of
from flowc.engine.interpreter.frames import Operation
from flowc.engine.resources import Resources
from flowc.engine.spending import Spending
from flowc.engine.views import Question, question_of

GRACE_SECONDS: Final = 5.0
"""How long what follows a cancelled coroutine waits for it to tidy up."""
_NOTHING: Final[Mapping[str, Json]] = MappingProxyType({})

Asker: TypeAlias = Callable[[Question], Awaitable[Json]]
"""Gets a person's answer while the run goes on. It raises `EOFError` to leave a question open."""

Arrival: TypeAlias = tuple[Operation, str, Json, Spending | None]
"""An operation, its outcome, its value, and what it spent."""


class Dispatcher:
    """Calls `on_news` when a task or a timer has ended, with `True` if it was the last task."""

    def __init__(
        self,
        run_id: str,
        interpreter: Interpreter,
        announcer: Announcer,
        handlers: Mapping[str, Handler],
        asker: Asker | None,
        resources: Resources,
        on_news: Callable[[bool], None],
    ) -> None:
        self._run_id, self._interpreter, self._announcer = run_id, interpreter, announcer
        self._handlers, self._asker, self._on_news = handlers, asker, on_news
        self.resources, self._clock = resources, resources.clock
        self._kinds_with_tasks = ("effect", "answer") if asker else ("effect",)
        self._loop = asyncio.get_running_loop()
        self.tasks: dict[Operation, asyncio.Task[None]] = {}
        self.held_back: list[Operation] = []
        self._stopping: set[asyncio.Task[None]] = set()
        self._timers: dict[Operation, Cancel] = {}
        self._arrivals: list[Arrival] = []

    def will_have_tasks(self, commands: Sequence[Command]) -> bool:
        """Once these commands have been carried out."""
        for command in commands:
            if (
                type(command) is Start
                and command.operation.kind in self._kinds_with_tasks
                and self._interpreter.awaits(command.operation)
            ):
                return True
        return any(map(self._interpreter.awaits, self.tasks))

    def take_arrivals(self) -> list[Arrival]:
        arrivals, self._arrivals = self._arrivals, []
        if len(arrivals) > 1:
            # Work that succeeded goes first, or a failure beside it would cancel it after the fact.
            arrivals.sort(key=lambda it: it[0].kind == "deadline" or it[1] != OK)
        return arrivals

    def carry_out(self, commands: Sequence[Command], released: bool) -> None:
        """Nothing starts in a run that has been released, but its questions are announced."""
        stopped: list[asyncio.Task[None]] = []
        for command in commands:
            if type(command) is Start and self._interpreter.awaits(command.operation):
                if not released:
                    self._start(command.operation, after=stopped)
                elif command.operation.kind == "answer":
                    self._announcer.started(command.operation)
            elif type(command) is Stop:
                if task := self._stop(command.operation):
                    stopped.append(task)
                if command.operation.kind == "answer":
                    self._announcer.closed(command.operation)
            elif type(command) is Report:
                self._announcer.overruled(command.error)

    async def close(self) -> None:
        self._on_news = lambda _: None  # Without this cycle, a run's memory is free at once.
        for operation in [*self._timers, *self.tasks]:
            self._stop(operation)
        if self._stopping:
            await asyncio.wait(self._stopping, timeout=GRACE_SECONDS)

    def _start(self, operation: Operation, after: Sequence[asyncio.Task[None]]) -> None:
        if self._announcer.is_heard:
            self._announcer.started(operation)
        # Not through the loop's task factory: an eager one would end a task before it is listed.
        if operation.kind == "effect":
            work = self._perform(operation, after)
            self.tasks[operation] = task = asyncio.Task(work, loop=self._loop, name=operation.id)
            task.add_done_callback(self._fail_unstarted)
        elif operation.kind == "answer" and self._asker:
            self.tasks[operation] = asyncio.Task(self._ask(operation, self._asker), loop=self._loop)
        elif (due := operation.due) is not None:
            self._timers[operation] = self._clock.call_at(due, partial(self._ring, operation))

    def _stop(self, operation: Operation) -> asyncio.Task[None] | None:
        self._announcer.stopped(operation)
        if cancel_timer := self._timers.pop(operation, None):
            cancel_timer()
        if task := self.tasks.pop(operation, None):
            task.cancel()
            self._stopping.add(task)
            task.add_done_callback(self._stopping.discard)
        return task

    def _ring(self, operation: Operation) -> None:
        self._timers.pop(operation, None)
        self._arrivals.append((operation, OK, None, None))
        self._on_news(False)

    async def _perform(self, operation: Operation, after: Sequence[asyncio.Task[None]]) -> None:
        self.tasks[operation].remove_done_callback(self._fail_unstarted)
        invocation = _Attempt(self, self._run_id, operation)
        try:
            if after:
                await asyncio.wait(after, timeout=GRACE_SECONDS)
            handler = self._handlers[operation.label]
            result = await handler(operation.subject, invocation)
            outcome, value = OK, result if invocation.result_is_plain else plain(result)
        except BaseException as exception:
            if self._is_from_outside(exception, operation):
                raise
            self._announcer.failed(operation, exception)
            outcome = ERROR
            value = exception.error if isinstance(exception, Failure) else error_of(exception)
        self._arrivals.append((operation, outcome, value, invocation.spent))
        self.tasks.pop(operation, None)
        self._on_news(not self.tasks)

    def _fail_unstarted(self, task: asyncio.Task[None]) -> None:
        """A task that others cancel before its first step never gets to report it."""
        operation = self._interpreter.pending.get(task.get_name())
        if operation and self.tasks.get(operation) is task:
            del self.tasks[operation]
            self._arrivals.append((operation, ERROR, error_of(asyncio.CancelledError()), None))
            self._on_news(not self.tasks)

    async def _ask(self, operation: Operation, asker: Asker) -> None:
        question = question_of(operation, self._interpreter)
        try:
            answer = await asker(question)
            if problem := question.problem_with(answer):
                raise Refused(problem)
            self._arrivals.append((operation, OK, plain(answer), None))
        except EOFError:
            pass
        except BaseException as exception:
            if self._is_from_outside(exception, operation):
                raise
            self._announcer.warn(operation, f"question {question.id} stays open: {exception!r}")
        self.tasks.pop(operation, None)
        self._on_news(not self.tasks)

    def _is_from_outside(self, exception: BaseException, operation: Operation) -> bool:
        """All else that a task raises is its own failure, and must not leave the run hanging."""
        was_stopped = operation not in self.tasks and not isinstance(exception, Exception)
        return was_stopped or isinstance(exception, GeneratorExit) or is_ctrl_c(exception)

    async def read_cells(self, operation: Operation, names: Iterable[str]) -> dict[str, Json]:
        if self._arrivals:
            await asyncio.sleep(0)  # The turn that applies them is already on the loop's queue.
        return {name: operation.frame.scope[name] for name in names}

    def report(self, operation: Operation, kind: Callable[..., Event], value: Json) -> None:
        if self._interpreter.awaits(operation):
            self._announcer.report(operation, kind, value)

    def warn(self, operation: Operation, message: str) -> None:
        self._announcer.warn(operation, message)

    def report_from_any_thread(self, operation: Operation, value: Json) -> None:
        with suppress(RuntimeError):  # The loop has closed on an abandoned tool.
            self._loop.call_soon_threadsafe(self.report, operation, Progressed, plain(value))


class _Attempt(Invocation):
    """Has methods in place of fields, so that a call pays only for what it uses."""

    __slots__ = ("_dispatcher", "_operation")

    def __init__(self, dispatcher: Dispatcher, run_id: str, operation: Operation) -> None:
        self._dispatcher, self._operation = dispatcher, operation
        self.run_id, self.spent = run_id, {}
        self.agent, self.result_is_plain = operation.frame.title, False
        self.resources, self.credentials, self.private = dispatcher.resources, _NOTHING, _NOTHING

    @property
    def idempotency_key(self) -> str:  # type: ignore[override]
        return f"{self.run_id}/{self._operation.key}"

    @property
    def step(self) -> str:  # type: ignore[override]
        return self._operation.id

    async def hold_back(self) -> None:
        self._dispatcher.held_back.append(self._operation)
        await asyncio.Event().wait()

    def stream(self, text: str, /) -> None:
        self._dispatcher.report(self._operation, TextStreamed, text)

    def warn(self, message: str, /) -> None:
        self._dispatcher.warn(self._operation, message)

    def progress(self, value: Json, /) -> None:
        self._dispatcher.report_from_any_thread(self._operation, value)

    async def read_cells(self, names: Iterable[str], /) -> dict[str, Json]:
        return await self._dispatcher.read_cells(self._operation, names)
