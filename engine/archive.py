"""Reads runs from a store. Nothing here needs to own a run, or changes one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from weakref import WeakValueDictionary

from flowc.compiler.ir.loading import load_module
from flowc.compiler.ir.verify import InvalidIR
from flowc.engine.errors import Refused, StoreError
from flowc.engine.holdings import artifacts_of
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica, recover
from flowc.engine.rewinding import Prospect, prospect
from flowc.engine.stores.protocol import Launch, RunInfo, Store
from flowc.engine.views import History, Run, final_status, history_of, view_of


class Archive:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._in_use: WeakValueDictionary[str, Program] = WeakValueDictionary()
        self._stored = lru_cache(maxsize=32)(self._load)

    def remember(self, program: Program) -> None:
        self._in_use[program.digest] = program

    def info(self, run_id: str) -> RunInfo:
        if info := self.store.info(run_id):
            return info
        raise self._unknown(run_id)

    def replica(self, run_id: str) -> Replica:
        """It takes several reads, so it starts over if a migration has come between them."""
        while True:
            launch = self.launch(run_id)
            try:
                with _damage_reported(run_id):
                    replica = recover(self.store, self.program(launch), launch)
            except StoreError:
                if self.store.pinned(run_id) == launch.program:
                    raise
            else:
                if self.store.pinned(run_id) == launch.program:
                    return replica

    def launch(self, run_id: str) -> Launch:
        with _damage_reported(run_id):
            launch = self.store.launch(run_id)
        if launch is None:
            raise self._unknown(run_id)
        return launch

    def program(self, launch: Launch) -> Program:
        return self._in_use.get(launch.program) or self._stored(launch.program)

    def journal(self, replica: Replica) -> list[Entry]:
        """The entries that the replica has taken, without any that have come since."""
        return self.store.entries(replica.launch.id)[: replica.interpreter.seq]

    def refreshed(self, replica: Replica) -> Replica:
        """The same replica, unless the run has moved on since it was read."""
        run_id = replica.launch.id
        has_moved = self.store.entries(run_id, after=replica.interpreter.seq)
        return self.replica(run_id) if has_moved else replica

    def run(self, run_id: str) -> Run:
        return self._view(run_id)[1]

    def with_artifacts(self, run: Run) -> Run:
        """Read now, so that they outlast the engine and the store's memory of the run."""
        artifacts = artifacts_of(self.store, run.id, run._output)
        return replace(run, artifacts=artifacts) if artifacts else run

    def history(self, run_id: str) -> History:
        replica, run = self._view(run_id)
        return history_of(replica, run, self.store.entries(run_id))

    def prospect(self, run_id: str) -> Prospect:
        """What would come of resuming a run that failed. It may have been resumed since."""
        replica = self.replica(run_id)
        has_failed = final_status(replica.interpreter) == "failed"
        return prospect(self.store, replica) if has_failed else "goes on"

    def _view(self, run_id: str) -> tuple[Replica, Run]:
        # The status first: the journal that is read after it holds at least what led to it.
        info, replica = self.info(run_id), self.replica(run_id)
        is_unowned = info.status in ("waiting", "interrupted")
        run = view_of(replica, info.status if is_unowned else "running")
        if info.stalled and not replica.interpreter.outcome:
            run = replace(run, stalled=info.stalled)
        return replica, self.with_artifacts(run)

    def _load(self, digest: str) -> Program:
        try:
            return Program(load_module(self.store.program(digest)))
        except InvalidIR as error:
            raise StoreError(f"cannot use a graph stored in {self.store}: {error}") from error

    def _unknown(self, run_id: str) -> Refused:
        return Refused(f"there is no run {run_id} in {self.store}")


@contextmanager
def _damage_reported(run_id: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise StoreError(f"the record of run {run_id} is damaged: {error!r}") from error
