"""How long a keeper leaves a run alone after it has got nowhere with it."""

from dataclasses import asdict
from typing import Final

from flowc.compiler.ir.node import frozen
from flowc.engine.pauses import LONGEST_PAUSE_SECONDS, pause_after
from flowc.engine.stores.protocol import Store

_KIND: Final = "recovery"


class Refusals:
    """Each keeper has its own, since another may have what this one lacks."""

    def __init__(self) -> None:
        self._by_run: dict[str, tuple[int, float]] = {}

    def add(self, run_id: str, now: float) -> None:
        count = self._by_run.get(run_id, (0, now))[0] + 1
        self._by_run[run_id] = count, now + pause_after(count)

    def forget(self, run_id: str) -> None:
        self._by_run.pop(run_id, None)

    def paused(self, now: float) -> set[str]:
        """Those that have not come up again for a good while are forgotten."""
        long_ago = now - LONGEST_PAUSE_SECONDS
        self._by_run = {id: it for id, it in self._by_run.items() if it[1] > long_ago}
        return {run_id for run_id, (_, until) in self._by_run.items() if until > now}


@frozen
class Streak:
    """Recoveries of one run that have all started from the same entry of its journal."""

    count: int
    seq: int
    next_at: float


class Recoveries:
    """Kept in the store, since a run that kills its process takes the keeper's memory with it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def streak(self, run_id: str) -> Streak | None:
        record = self._store.records.get(_KIND, run_id)
        if record is None or self._store.entries(run_id, after=record["seq"]):
            return None
        return Streak(**record)

    def add(self, run_id: str, seq: int, now: float) -> None:
        streak = self.streak(run_id)
        count = streak.count + 1 if streak else 1
        next_at = now + pause_after(count)
        self._store.records.put(_KIND, run_id, asdict(Streak(count, seq, next_at)), run_id)

    def forget(self, run_id: str) -> None:
        if self._store.records.get(_KIND, run_id):
            with self._store.transaction():
                self._store.records.delete(_KIND, run_id)
