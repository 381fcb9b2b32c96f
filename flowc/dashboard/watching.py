"""A `.flow` file that is compiled again whenever it, or a file that it imports, is saved."""

import threading
from pathlib import Path

from flowc.compiler.ir.node import Json
from flowc.dsl.diagnostics import CompileError
from flowc.engine.errors import Refused
from flowc.flows import Flow, load


class WatchedFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._files = {path}
        self._seen: object = None
        self._revision = 0
        self._flow: Flow | None = None
        self._diagnostics: list[dict[str, str]] = []

    def flow(self) -> Flow | None:
        """As it last compiled."""
        self.to_json()
        return self._flow

    def to_json(self) -> dict[str, Json]:
        with self._lock:
            if (stamps := self._stamps()) != self._seen:
                self._compile()
                self._seen, self._revision = self._stamps() | stamps, self._revision + 1
            return {
                "name": self._path.name,
                "revision": self._revision,
                "flows": list(self._flow.ir.flows) if self._flow else [],
                "diagnostics": self._diagnostics,
            }

    def _compile(self) -> None:
        folder = self._path.resolve().parent
        try:
            self._flow = load(self._path)
        except Refused as refusal:
            self._diagnostics = [{"severity": "error", "text": f"error: {refusal}"}]
            return
        except CompileError as error:
            found = tuple(error.diagnostics)
        else:
            found = self._flow.warnings
            states = (s for graph in self._flow.ir.graphs.values() for s in graph.states.values())
            self._files |= {folder / state.position.file for state in states if state.position}
        self._files |= {Path(each.span.source.name) for each in found}
        self._diagnostics = [{"severity": each.severity, "text": str(each)} for each in found]

    def _stamps(self) -> dict[Path, tuple[int, int] | None]:
        return {file: _stamp_of(file) for file in self._files}


def _stamp_of(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
