"""Tells of a run that is driven elsewhere, from its journal, as a tenure would tell of its own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from flowc.compiler.ir.effects import MODEL_EFFECT, WARN_EFFECT
from flowc.compiler.ir.states import OK
from flowc.engine.announcer import Announcer
from flowc.engine.archive import Archive
from flowc.engine.errors import Refused
from flowc.engine.events import Event, TextStreamed, Warned
from flowc.engine.hosts import Host
from flowc.engine.interpreter.core import Command, Report, Start, Stop
from flowc.engine.journal import Entry
from flowc.engine.migrations import latest_move
from flowc.engine.replay import Replica, replay_with_rewinds
from flowc.engine.resources import Resources
from flowc.engine.subscriptions import Subscription
from flowc.engine.tenure import idle_status
from flowc.engine.views import Run


class Follower:
    """Tells of all that comes after `replica`, and of the run's start too if that was recorded."""

    def __init__(self, replica: Replica, host: Host, resources: Resources) -> None:
        self._run_id, self._host, self._store = replica.launch.id, host, resources.store
        self._subscription = Subscription(self._store.live, self._run_id)
        self._reports: dict[str, list[Event]] = {}
        """By step, those that have come before the entry that starts it has been read."""
        self._texts: dict[str, list[TextStreamed]] = {}
        self._adopt(replica)

    def __enter__(self) -> Self:
        self._subscription.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._subscription.__exit__()

    async def changed(self, timeout: float) -> None:
        await self._subscription.changed(timeout)

    def catch_up(self) -> None:
        """Raises `Refused` if the run has been pruned before its end was read."""
        self._take_reports()
        earlier = list(self._reports)  # The entries that start their steps are there to be read.
        entries = self._store.entries(self._run_id, after=self.replica.interpreter.seq)
        if not self._is_stored():
            if self.replica.interpreter.outcome:
                return
            raise Refused(f"run {self._run_id} has been removed from {self._store}")
        self._take_reports()
        self._begin()
        for entry in entries:
            if entry.seq <= self.replica.interpreter.seq:
                continue
            if entry.kind in ("rewind", "migration"):
                self._adopt(self._replayed_to(entry))
                self._begin()
            else:
                self._apply(entry)
        self._tell_reports([it for it in self._reports if it in self.replica.interpreter.pending])
        self._give_up_on(earlier)

    def ended(self, run: Run) -> None:
        self._begin()
        self._take_reports()
        self._give_up_on(list(self._reports))
        self._announcer.run_ended(run)
        for operation in self.replica.interpreter.pending.values():
            self._announcer.stopped(operation)

    def _is_stored(self) -> bool:
        """Another run may have been given its id."""
        info = self._store.info(self._run_id)
        return info is not None and info.started_at == self.replica.launch.at

    def _adopt(self, replica: Replica) -> None:
        host, interpreter = self._host, replica.interpreter
        self.replica, self._has_begun = replica, False
        self._announcer = Announcer(self._run_id, interpreter, host.listeners, host.edges)

    def _replayed_to(self, entry: Entry) -> Replica:
        """Or to the last migration, since only the run's present graph is sure to be stored."""
        archive = Archive(self._store)
        while True:
            launch, entries = archive.launch(self._run_id), self._store.entries(self._run_id)
            if self._store.pinned(self._run_id) == launch.program:
                seq = max(entry.seq, latest_move(entries))
                return replay_with_rewinds(archive.program(launch), launch, entries[:seq])

    def _begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        pending = self.replica.interpreter.pending.values()
        if self._announcer.is_heard and self._goes_on_from_rest():
            self._announcer.already_asked.update(pending)
        self._announcer.run_started()
        self._tell(map(Start, pending))

    def _goes_on_from_rest(self) -> bool:
        """Unlike a run that is new or rewound, which has only now come to its questions."""
        interpreter = self.replica.interpreter
        if not interpreter.seq:
            return not interpreter.passages
        last = self._store.entries(self._run_id, after=interpreter.seq - 1)[:1]
        return not any(entry.kind == "rewind" for entry in last)

    def _apply(self, entry: Entry) -> None:
        operation = self.replica.interpreter.pending.get(entry.subject)
        self._tell_reports([entry.subject])
        self._finish_text(entry)
        commands = self.replica.apply(entry)
        if operation and operation.kind == "answer" and entry.kind == "result":
            commands.insert(0, Stop(operation))
        self._tell_reports([it.operation.id for it in commands if type(it) is Stop])
        if self._announcer.is_heard or entry.label == WARN_EFFECT:
            self._announcer.announce([entry])
        self._tell(commands)

    def _tell(self, commands: Iterable[Command]) -> None:
        announcer, interpreter = self._announcer, self.replica.interpreter
        if interpreter.passages:
            announcer.announce(interpreter.passages)
            interpreter.passages.clear()
        for command in commands:
            if isinstance(command, Report):
                announcer.overruled(command.error)
            elif not announcer.is_heard:
                continue
            elif isinstance(command, Stop):
                announcer.stopped(command.operation)
                if command.operation.kind == "answer":
                    announcer.closed(command.operation)
            elif interpreter.awaits(command.operation) and not (
                command.operation.kind == "timer" and self._parks()
            ):
                announcer.started(command.operation)

    def _parks(self) -> bool:
        interpreter = self.replica.interpreter
        kinds = ("effect", "answer") if self._host.asker else ("effect",)
        is_busy = any(it.kind in kinds for it in interpreter.pending.values())
        return not is_busy and idle_status(interpreter, interpreter.now) is not None

    def _take_reports(self) -> None:
        for report in self._subscription.take_reports():
            if self._announcer.is_heard or isinstance(report, Warned):
                self._reports.setdefault(report.path, []).append(report)

    def _tell_reports(self, steps: Iterable[str]) -> None:
        for step in steps:
            for report in self._reports.pop(step, ()):
                self._announcer.repeat(report)
                if isinstance(report, TextStreamed):
                    self._texts.setdefault(step, []).append(report)

    def _finish_text(self, entry: Entry) -> None:
        """A reply can be read from the journal before the last of its pieces have arrived."""
        pieces = self._texts.pop(entry.subject, None)
        if pieces and (entry.kind, entry.label, entry.outcome) == ("result", MODEL_EFFECT, OK):
            told, whole = "".join(it.text for it in pieces), entry.value.get("text") or ""
            if whole != told and whole.startswith(told):
                self._announcer.repeat(replace(pieces[0], text=whole.removeprefix(told)))

    def _give_up_on(self, steps: Iterable[str]) -> None:
        """They have ended. Only a warning is still worth having."""
        for step in steps:
            for report in self._reports.pop(step, ()):
                if isinstance(report, Warned):
                    self._announcer.repeat(report)
