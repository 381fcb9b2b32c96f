"""The parse tree: what Lark builds, and `transformer.py` turns into the syntax tree."""

from __future__ import annotations

from lark import Token

from flowc.dsl.codes import Code, Mistake

# Later passes recurse, with several Python frames a level, and Python allows 1,000 frames.
MAX_DEPTH = 100


class Branch:
    """A rule that matched. It knows its height, so a tree is refused as soon as it is too deep."""

    __slots__ = ("children", "end", "height", "parts", "rule", "start", "tokens")

    def __init__(self, rule: str, children: list[Branch | Token | None]) -> None:
        self.rule = rule
        self.children = children
        self.parts: list[Branch | None] = []  # None is an optional part that was left out
        self.tokens: list[Token] = []
        self.start = self.end = self.height = 0
        # Lark splices these into their parent, one for each repetition: measuring is quadratic.
        if not rule.startswith("_"):
            self._measure()

    def _measure(self) -> None:
        for child in self.children:
            if not isinstance(child, Token):
                self.parts.append(child)
            elif isinstance(child.value, Branch):  # a string's contents
                self.parts.append(child.value)
            else:
                self.tokens.append(child)
        if present := [child for child in self.children if child is not None]:
            self.start, self.end = extent(present[0])[0], extent(present[-1])[1]
        self.height = 1 + max((part.height for part in self.parts if part), default=0)
        if self.height > MAX_DEPTH:
            tallest = max(filter(None, self.parts), key=lambda part: part.height)
            raise too_deep(tallest.start, tallest.end)


def token_at(kind: str, text: str, start: int, end: int) -> Token:
    return Token(kind, text, start_pos=start, end_pos=end)


def extent(item: Branch | Token) -> tuple[int, int]:
    if isinstance(item, Branch):
        return item.start, item.end
    return item.start_pos or 0, item.end_pos or 0


def too_deep(start: int, end: int) -> Mistake:
    message = f"this nests too deeply: the limit is {MAX_DEPTH} levels"
    advice = (
        "each operator or `elif` in a chain is a level; "
        "name the parts with variables, use `match`, or move some into another flow"
    )
    return Mistake(Code.TOO_DEEP, message, start, end, advice)
