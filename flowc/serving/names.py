"""In listings a run's flow goes by its deployed name, which for `main` is that of its file."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Final

from flowc.engine.archive import Archive
from flowc.engine.errors import Refused
from flowc.engine.stores.protocol import RunInfo, Status
from flowc.serving.deployments import Deployments, name_of

_BATCH: Final = 200


class FlowNames:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._store = archive, archive.store
        self._by_graph: dict[tuple[str | None, str], str] = {}
        self._deployed: set[str] | None = None

    def of(self, info: RunInfo) -> str:
        if info.flow != "main":
            return info.flow
        key = self._store.pinned(info.id), info.flow
        if key not in self._by_graph:
            with suppress(Refused):  # A run that is damaged is still listed.
                program = self._archive.program(self._archive.launch(info.id))
                self._by_graph[key] = name_of(program.module, info.flow)
        return self._by_graph.get(key, info.flow)

    def if_deployed(self, info: RunInfo) -> str:
        """Or else its own name, which spares a store with no deployments reading any graph."""
        if self._deployed is None:
            self._deployed = {it.name for it in Deployments(self._store).all() if it.flow == "main"}
        name = self.of(info) if self._deployed else info.flow
        return name if name in self._deployed else info.flow

    def listing(self, limit: int, status: Status | None, name: str | None) -> list[RunInfo]:
        """The newest runs, each named as by `if_deployed`."""
        if name and Deployments(self._store).get(name):
            found = list(islice(self.runs(status, name, None), min(limit, sys.maxsize)))
        else:
            found = self._store.runs(limit, status, name)
        return [replace(info, flow=self.if_deployed(info)) for info in found]

    def runs(
        self, status: Status | None, name: str | None, before: str | None
    ) -> Iterator[RunInfo]:
        """Newest first."""
        deployment = Deployments(self._store).get(name) if name else None
        own_name, name = (deployment.flow, deployment.name) if deployment else (None, name)
        while batch := self._store.runs(_BATCH, status, own_name, before):
            yield from (
                info for info in batch if name in (None, info.flow) or name == self.of(info)
            )
            before = batch[-1].id
