"""The lines of source round a step. Which file that is comes from the store, never a request."""

from pathlib import Path
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Position
from flowc.dsl.diagnostics import CompileError
from flowc.dsl.source import read_source

_BEFORE: Final = 2
_AFTER: Final = 4
_LONGEST_LINE: Final = 400


class Sources:
    """With no folder, as for an exported run, there is no source."""

    def __init__(self, folder: str | Path | None) -> None:
        self._folder = folder
        self._files: dict[str, list[str]] = {}

    def around(self, position: Position | None) -> dict[str, Json]:
        if position is None:
            return {"file": None, "line": None, "source": None}
        if position.file not in self._files:
            self._files[position.file] = self._read(position.file)
        lines, first = self._files[position.file], max(position.line - _BEFORE, 1)
        shown = [text[:_LONGEST_LINE] for text in lines[first - 1 : position.line + _AFTER]]
        source = {"first_line": first, "lines": shown} if position.line <= len(lines) else None
        return {"file": position.file, "line": position.line, "source": source}

    def _read(self, name: str) -> list[str]:
        if self._folder is None:
            return []
        file = Path(self._folder, name)
        try:
            is_source = file.suffix.lower() in (".flow", ".py") and file.is_file()
            return read_source(file, name).text.split("\n") if is_source else []
        except (OSError, CompileError):
            return []
