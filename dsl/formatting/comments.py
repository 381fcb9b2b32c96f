"""Hands out a file's comments, in order, to the places where a line may end.

A comment in any other place, such as between a key and its value, waits for the next such place.
So none is lost, and none overtakes another.
"""

from collections import deque
from collections.abc import Iterable

from lark import Token

from flowc.dsl.formatting.layout import Aside, Layout
from flowc.dsl.parse_tree import extent


class Comments:
    def __init__(self, text: str, comments: Iterable[Token]) -> None:
        self._text = text
        self._waiting = deque(comments)

    def any_before(self, offset: int) -> bool:
        return bool(self._waiting) and extent(self._waiting[0])[0] < offset

    def trailing(self, before: int) -> Layout:
        """The next comment, if it was written after code on its line."""
        if not self.any_before(before) or self.newlines_before(extent(self._waiting[0])[0]):
            return []
        return Aside("  " + self._waiting.popleft().rstrip())

    def lines(self, before: int) -> list[tuple[int, Layout]]:
        """The comments that get a line each, and where they were written."""
        taken: list[tuple[int, Layout]] = []
        while self.any_before(before):
            comment = self._waiting.popleft()
            taken.append((extent(comment)[0], Aside(comment.rstrip())))
        return taken

    def newlines_before(self, offset: int) -> int:
        """How many the white space before `offset` holds. The top of the file counts as one."""
        start = offset
        while start and self._text[start - 1] in " \t\f\n":
            start -= 1
        return self._text.count("\n", start, offset) + (start == 0)
