"""The open files, and the latest analysis of each."""

import asyncio
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Final

from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from flowc.lsp.messages import Analysis, Job, Point
from flowc.lsp.positions import Positions
from flowc.lsp.supervisor import Supervisor

_PAUSE: Final = 0.15
"""How long typing must stop, in seconds, before a check begins."""


class Documents:
    def __init__(
        self,
        server: LanguageServer,
        supervisor: Supervisor,
        publish: Callable[[TextDocument, Analysis], None],
    ) -> None:
        self._server = server
        self._supervisor = supervisor
        self._publish = publish
        self._current: dict[str, Analysis] = {}
        """By URI. Each has been published, and nothing that it read has changed since."""
        self._changes = 0
        self._saves = 0
        self._refreshing: asyncio.Task[None] | None = None

    def path_of(self, uri: str) -> str:
        """A buffer that was never saved is taken to be in the workspace's root."""
        if path := to_fs_path(uri):
            return os.path.realpath(path)
        name = "".join(it if it.isalnum() else "-" for it in uri)
        return os.path.realpath(Path(self._server.workspace.root_path or ".", name))

    def uri_of(self, path: str) -> str:
        real = os.path.realpath(path)
        known = (it.uri for it in self._open() if self.path_of(it.uri) == real)
        return next(known, Path(path).as_uri())

    def buffers(self) -> dict[str, str]:
        return {self.path_of(document.uri): document.source for document in self._open()}

    def positions(self, path: str) -> Positions:
        text = self.buffers().get(os.path.realpath(path))
        if text is None:  # An editor that opens it will not count its byte-order mark.
            text = Path(path).read_text("utf-8-sig", "replace") if Path(path).is_file() else ""
        return Positions(text, self._server.workspace.position_codec)

    def edited(self, uri: str) -> None:
        path = self.path_of(uri)
        self._current = {
            key: it for key, it in self._current.items() if key != uri and path not in it.files
        }
        self._refresh(first=uri)

    def saved(self) -> None:
        """Something has changed on disk, so anything may have."""
        self._saves += 1
        self._current.clear()
        self._refresh()

    async def analysis(self, uri: str) -> Analysis:
        """That of the text as it is when this returns."""
        while uri not in self._current:
            changes = self._changes
            document = next((it for it in self._open() if it.uri == uri), None)
            if not document:
                return Analysis()
            analysis = await self.analyse(self.path_of(uri), self.buffers())
            if changes == self._changes and uri not in self._current:
                self._current[uri] = analysis
                self._publish(document, analysis)
        return self._current[uri]

    async def analyse(
        self, path: str, buffers: Mapping[str, str], cursor: Point | None = None
    ) -> Analysis:
        return await self._supervisor.run(Job(path, buffers, cursor, self._saves))

    def stop(self) -> None:
        if self._refreshing:
            self._refreshing.cancel()
        self._supervisor.close()

    def _open(self) -> list[TextDocument]:
        return list(self._server.workspace.text_documents.values())

    def _refresh(self, first: str | None = None) -> None:
        async def refresh() -> None:
            await asyncio.sleep(_PAUSE)
            for document in sorted(self._open(), key=lambda it: it.uri != first):
                await self.analysis(document.uri)

        self._changes += 1
        if self._refreshing:
            self._refreshing.cancel()
        self._refreshing = asyncio.create_task(refresh())
