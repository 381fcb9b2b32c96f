"""Applies what comes into a run, and keeps it until it has been written and acted on."""

from collections.abc import Callable

from flowc.compiler.ir.effects import WARN_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import OK
from flowc.engine.clocks import Clock
from flowc.engine.errors import Refused, RunLost
from flowc.engine.inbox import admit
from flowc.engine.interpreter.core import Command, Report, Start, Stop
from flowc.engine.interpreter.frames import Operation
from flowc.engine.interpreter.passages import Passage
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.spending import Spending
from flowc.engine.stores.protocol import Receipt, Store


class Scribe:
    def __init__(self, replica: Replica, store: Store, clock: Clock) -> None:
        self._replica, self._interpreter = replica, replica.interpreter
        self._run_id, self._store, self._clock = replica.launch.id, store, clock

        # What the next write makes durable:
        self.entries: list[Entry] = []
        self.receipts: dict[int, Receipt] = {}

        # What must wait until it has:
        self.news: list[Entry | Passage] = []
        """The entries, each followed by what it led to."""
        self.commands: list[Command] = []

    def take_stock(self) -> None:
        """Have all that is pending started, as if the run had only now come to it."""
        self._take_passages()
        reports = [command for command in self.commands if type(command) is Report]
        self.commands = [*reports, *map(Start, self._interpreter.pending.values())]

    def take_mail(self) -> None:
        for ticket, message in self._store.mail(self._run_id).items():
            try:
                entry = admit(self._replica, message, self._clock.now())
                answered = self._interpreter.pending.get(entry.subject)
                if answered and answered.kind == "answer" and entry.kind == "result":
                    self.commands.append(Stop(answered))  # Someone may still be being asked.
                self._record(entry)
                self.receipts[ticket] = Receipt(None)
            except Refused as refusal:
                self.receipts[ticket] = Receipt(str(refusal))

    def ring_overdue(self) -> None:
        interpreter, now = self._interpreter, self._clock.now()
        overdue = [
            it for it in interpreter.pending.values() if it.due is not None and it.due <= now
        ]
        for operation in sorted(overdue, key=lambda it: it.due or 0):
            if interpreter.awaits(operation):
                self.record_result(operation, OK, None)

    def record_result(
        self, operation: Operation, outcome: str, value: Json, spent: Spending | None = None
    ) -> None:
        interpreter = self._interpreter
        entry = operation.result(interpreter.seq + 1, self._clock.now(), outcome, value, spent)
        if not interpreter.awaits(operation):
            if operation.kind != "effect":
                return
            entry.kind = "late"  # It was paid for, so it counts, and a resumed run may use it.
        elif operation.kind == "answer":
            self.commands.append(Stop(operation))
        self._record(entry)

    def write(
        self, snapshot: bytes | None, on_lost: Callable[[RunLost], None] | None = None
    ) -> None:
        """Within a transaction, by the run's owner.

        One that writes nothing more of the run gives `on_lost`, which may save it a round trip.
        """
        entries, self.entries = self.entries, []
        if on_lost and not self.receipts:
            self._store.append_by_commit(self._run_id, entries, snapshot, on_lost)
            return
        self._store.append(self._run_id, entries, snapshot)
        while self.receipts:
            self._store.settle(*self.receipts.popitem())

    def _record(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._replica.count(entry)
        self.commands += self._interpreter.apply(entry)
        # A warning is logged even when nobody watches.
        if self._interpreter.passages is not None or entry.label == WARN_EFFECT:
            self.news.append(entry)
            self._take_passages()

    def _take_passages(self) -> None:
        if passages := self._interpreter.passages:
            self.news += passages
            passages.clear()
