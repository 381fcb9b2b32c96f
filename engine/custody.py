"""The runs that one event loop owns: how each is taken, opened, told of its mail, and lost."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.engine.announcer import has_audience
from flowc.engine.archive import Archive
from flowc.engine.builtins import builtin_handlers
from flowc.engine.dispatcher import Asker
from flowc.engine.doorbell import Doorbell
from flowc.engine.errors import StoreError
from flowc.engine.families import current_family
from flowc.engine.holdings import hold, parcel_of
from flowc.engine.hosts import Host, Keeping
from flowc.engine.interpreter.program import Program
from flowc.engine.replay import Replica
from flowc.engine.resources import Resources
from flowc.engine.rewinding import rewind
from flowc.engine.stores.protocol import Launch
from flowc.engine.succession import RestartingTenure
from flowc.engine.tenure import Tenure
from flowc.engine.views import Question, Run, final_status

POLL_SECONDS: Final = 0.1


class Custody:
    def __init__(self, archive: Archive, resources: Resources) -> None:
        self._archive, self._resources = archive, resources
        self._store, self._committer = resources.store, resources.committer
        self._builtins = builtin_handlers(resources.clock.now)
        self._kept: dict[str, Keeping] = {}
        self._mail_check: asyncio.TimerHandle | None = None
        self.notice_mail = partial(_notice_mail, self._kept)
        resources.get(Doorbell).chimes.append(self.notice_mail)

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._kept

    def claim(self, run_id: str, host: Host) -> bool:
        return self._store.claim(run_id, take_back=host.takes_back)

    async def own(
        self, run_id: str, take: Callable[[], bool], open: Callable[[], Keeping]
    ) -> Run | None:
        """Take the run and drive it. None if it cannot be taken."""
        taken, keeping = False, None

        def write() -> None:
            nonlocal taken
            taken = take()

        try:
            await self._committer.commit(write)
            if not taken:
                return None
            keeping = self._kept[run_id] = open()
            self._watch_mail()
            return await keeping.drive()
        except BaseException:
            self._committer.flush()
            if taken and not (keeping and keeping.released):
                self._store.abandon(run_id)
            raise
        finally:
            if keeping and self._kept.get(run_id) is keeping:
                del self._kept[run_id]
            if isinstance(keeping, RestartingTenure) and (heir := keeping.successor):
                give_up = partial(self._store.abandon, heir.launch.id)
                if family := current_family.get(None):
                    family.rear(heir, give_up)
                else:
                    give_up()

    # The ways to open a run

    def begin(self, program: Program, launch: Launch, host: Host) -> Keeping:
        return self.keep(Replica.begin(program, launch, has_audience(host.listeners)), host)

    def recover(self, replica: Replica, host: Host) -> Keeping:
        return self.keep(*self._refreshed(replica, host)).recovered()

    def revive(self, replica: Replica, host: Host, force: bool) -> Keeping:
        """As `recover`, but a run that has failed goes back to the step that did."""
        replica, host = self._refreshed(replica, host)
        if final_status(replica.interpreter) != "failed":
            return self.keep(replica, host).recovered()
        replica, entry = rewind(self._store, replica, self._resources.clock.now(), force)
        return self.keep(replica, host).rewound_by(entry)

    def keep(self, replica: Replica, host: Host) -> Keeping:
        host = replace(
            host,
            handlers={**self._builtins, **host.handlers},
            asker=host.asker and partial(self._ask, host.asker, replica.launch.id),
            present=partial(self._present, host),
        )
        if elsewhere := host.elsewhere:
            is_followed = replica.launch.id in self._kept  # One call is enough to hear it, and ask.
            quiet = replace(host, listeners=(), asker=None)
            return elsewhere.refer(replica, quiet if is_followed else host)
        if host.underway:
            host.underway()
        kind = RestartingTenure if replica.interpreter.program.module.started else Tenure
        return kind(replica, host, self._resources)

    def _refreshed(self, read: Replica, host: Host) -> tuple[Replica, Host]:
        replica = self._archive.refreshed(read)
        if host.anew and replica.launch.program != read.launch.program:
            anew = host.anew(replica.interpreter.program, replica.launch)
            host = replace(anew, underway=host.underway)
        return replica, host

    async def _ask(self, asker: Asker, run_id: str, question: Question) -> Json:
        answer = parcel_of(await asker(question))
        if answer.media:
            await self._committer.commit(partial(hold, self._store, run_id, answer.media))
        return answer.value

    def _present(self, host: Host, run: Run) -> Run:
        try:
            run = self._archive.with_artifacts(run)
        except StoreError as error:  # Its work is committed, so the caller still gets the run.
            logging.getLogger("flowc").warning("Run %s lacks its artifacts: %s", run.id, error)
        return host.present(run)

    def _watch_mail(self) -> None:
        if self._mail_check is None:
            self._mail_check = asyncio.get_running_loop().call_later(POLL_SECONDS, self._check_mail)

    def _check_mail(self) -> None:
        self._mail_check = None
        if self._kept:
            self._watch_mail()
            with suppress(StoreError):  # Each tenure meets it at its own next commit.
                for run_id in self._store.runs_with_mail() & self._kept.keys():
                    self._kept[run_id].notice_mail()


def _notice_mail(kept: dict[str, Keeping], run_id: str) -> None:
    """Not a method, or the doorbell would keep the engine alive."""
    if keeping := kept.get(run_id):
        keeping.notice_mail()
