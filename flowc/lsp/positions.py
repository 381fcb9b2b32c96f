"""Between the compiler's places and the editor's positions."""

import re

from lsprotocol import types
from pygls.workspace import PositionCodec

from flowc.lsp.messages import Point

_BOM = "\ufeff"


class Positions:
    """pygls ends lines where `str.splitlines` does, which is in more places than an editor does."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self._lines = re.split(r"\r\n|\r|\n", text.removeprefix(_BOM))
        self._units = codec.client_num_units
        self._mark = self._units(_BOM) if text.startswith(_BOM) else 0

    def line(self, number: int) -> str:
        return self._lines[number] if number < len(self._lines) else ""

    def point(self, position: types.Position) -> Point:
        line = self.line(position.line)
        left = position.character - (0 if position.line else self._mark)
        for column, character in enumerate(line):
            if left <= 0:
                return Point(position.line, column)
            left -= self._units(character)
        return Point(position.line, len(line))

    def range(self, start: Point, end: Point) -> types.Range:
        return types.Range(self._position(start), self._position(end))

    def whole(self) -> types.Range:
        """All but the byte-order mark."""
        return self.range(Point(0, 0), Point(len(self._lines) - 1, len(self._lines[-1])))

    def _position(self, point: Point) -> types.Position:
        units = self._units(self.line(point.line)[: point.column])
        return types.Position(point.line, units + (0 if point.line else self._mark))
