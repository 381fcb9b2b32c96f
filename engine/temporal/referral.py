"""A caller's side: give a claimed run to its workflow, and follow it until it has come to rest."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from flowc.compiler.ir.node import Json
from flowc.engine import unbegun
from flowc.engine.archive import Archive
from flowc.engine.errors import StoreError
from flowc.engine.hosts import Host
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.temporal.connection import Connection, Connections
from flowc.engine.temporal.postings import Posting, post, posting_of
from flowc.engine.temporal.vigil import Vigil
from flowc.engine.views import Run, view_of


@dataclass(frozen=True)
class Temporal:
    """Where a host has its runs driven."""

    address: str
    archive: Archive
    resources: Resources
    terms: dict[str, Json] = field(default_factory=dict)
    waits: bool = True

    async def reach(self) -> Connection:
        return await self.resources.get(Connections).to(self.address)

    def refer(self, replica: Replica, host: Host) -> Referral:
        return Referral(self, replica, host)


class Referral:
    """The run stays claimed until its workflow has been signalled.

    So if this process dies first, the run is `interrupted`, and any worker takes it up.
    """

    def __init__(self, temporal: Temporal, replica: Replica, host: Host) -> None:
        self._temporal, self._replica, self._host = temporal, replica, host
        self._run_id, self._store = replica.launch.id, temporal.resources.store
        self._entries: list[Entry] = []
        self._may_have_begun = False
        self.released = False

    def recovered(self) -> Self:
        self._may_have_begun = True
        return self

    def rewound_by(self, entry: Entry) -> Self:
        self._entries.append(entry)
        return self

    def notice_mail(self) -> None:
        """Whoever posts mail also wakes the workflow, or else finds the run claimed as here."""

    async def drive(self) -> Run:
        temporal, store, run_id = self._temporal, self._store, self._run_id
        commit, connection = temporal.resources.committer.commit, await temporal.reach()
        await commit(self._write)
        vigil = Vigil(connection, temporal.archive, temporal.resources, self._host)
        with vigil.over(self._replica) if temporal.waits else nullcontext() as until_at_rest:
            try:
                await connection.wake(run_id)
            except StoreError as error:
                raise StoreError(f"{error}. Run {run_id} is stored, and can be resumed.") from error
            await commit(partial(store.hand_over, run_id))
            self.released = True
            if self._host.underway:
                self._host.underway()
            return await until_at_rest() if until_at_rest else view_of(self._replica, "running")

    def _write(self) -> None:
        store, run_id, temporal = self._store, self._run_id, self._temporal
        snapshot = self._replica.snapshot_if_due(None) if self._entries else None
        store.append(run_id, self._entries, snapshot)
        if not self._may_have_begun:
            unbegun.note(store, run_id, self._replica.interpreter.pending.values())
        earlier = posting_of(store, run_id)
        terms = (earlier.terms if earlier else {}) | temporal.terms
        post(store, run_id, Posting(temporal.address, terms))
