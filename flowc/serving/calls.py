"""The calls that an engine's runs have in flight: how long they are silent, and a gate on more."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from flowc.compiler.ir.node import Json
from flowc.engine.effects import Handler, Invocation
from flowc.engine.events import Event, Progressed, TextStreamed
from flowc.engine.hosts import Host, Hosting
from flowc.runtime.workers import attended_run


@dataclass(slots=True)
class _Activity:
    last_at: float
    attended: str
    steps: dict[int, str] = field(default_factory=dict)
    """By the identity of the invocation, oldest first."""


class Calls:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._by_run: dict[str, _Activity] = {}
        self.is_closed = False
        """Whether new calls are held back, until their runs are let go."""

    def oversee(self, hosting: Hosting) -> Hosting:
        return lambda program, launch: self.watch(hosting(program, launch))

    def watch(self, host: Host) -> Host:
        handlers = {name: partial(self._call, it) for name, it in host.handlers.items()}
        return replace(host, handlers=handlers, listeners=[*host.listeners, self._hear])

    def busy_runs(self) -> set[str]:
        """Each attended run that has a call in flight, or has led to a run that has one."""
        return {activity.attended for activity in self._by_run.values()}

    def silent_for(self, seconds: float) -> Iterator[tuple[str, str]]:
        """Each run whose calls have all been silent that long, with the step of the oldest."""
        since = self._now() - seconds
        for run_id, activity in self._by_run.items():
            if activity.last_at <= since:
                yield run_id, next(iter(activity.steps.values()))

    async def _call(self, handler: Handler, argument: Json, invocation: Invocation) -> Json:
        if self.is_closed:
            await invocation.hold_back()
        run_id, now = invocation.run_id, self._now()
        activity = self._by_run.setdefault(run_id, _Activity(now, attended_run.get(run_id)))
        activity.steps[id(invocation)], activity.last_at = invocation.step, now
        try:
            return await handler(argument, invocation)
        finally:
            del activity.steps[id(invocation)]
            activity.last_at = self._now()
            if not activity.steps:
                del self._by_run[run_id]

    def _hear(self, event: Event) -> None:
        if isinstance(event, TextStreamed | Progressed) and event.run_id in self._by_run:
            self._by_run[event.run_id].last_at = self._now()
