"""Over HTTP a run's flow goes by its deployed name, which for `main` is that of its file."""

from collections.abc import Iterator
from contextlib import suppress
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

    def of(self, info: RunInfo) -> str:
        key = self._store.pinned(info.id), info.flow
        if key not in self._by_graph:
            with suppress(Refused):  # A run that is damaged is still listed.
                program = self._archive.program(self._archive.launch(info.id))
                self._by_graph[key] = name_of(program.module, info.flow)
        return self._by_graph.get(key, info.flow)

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
