"""Which parts of a value may hold untrusted text, and how it came there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Final, TypeAlias

from flowc.compiler.analysis.findings import Hop

Key: TypeAlias = str | int
DEEPEST: Final = 6
"""Below this the parts of a value are not told apart, so that a loop cannot nest for ever."""


class Trail:
    """One way that untrusted text has come, from its latest hop back to its source."""

    __slots__ = ("before", "hop", "is_error")

    def __init__(self, hop: Hop, before: Trail | None = None, is_error: bool = False) -> None:
        self.hop, self.before, self.is_error = hop, before, is_error

    def __iter__(self) -> Iterator[Trail]:
        link: Trail | None = self
        while link:
            yield link
            link = link.before


class Shape:
    """Shapes are equal if the same parts are untrusted, by whatever trails.

    `text` is for a value of unknown form, a string, or the keys of a dict. `parts` has the fields
    and positions that are known. Any other item is as `rest` says, or else as `text` does.
    """

    __slots__ = ("_form", "_hash", "depth", "parts", "rest", "text", "trail")

    def __init__(
        self,
        text: Trail | None = None,
        parts: Mapping[Key, Shape] | None = None,
        rest: Shape | None = None,
    ) -> None:
        if rest and not rest.depth and bool(rest.text) == bool(text):
            rest = None
        self.text: Trail | None = text
        self.rest: Shape | None = rest
        self.parts: dict[Key, Shape] = {}
        if parts:
            other = self.other
            self.parts = {key: part for key, part in parts.items() if part != other}
        inner = [*self.parts.values(), *([rest] if rest else [])]
        self.trail: Trail | None = text or next((it.trail for it in inner if it.trail), None)
        """That of any untrusted part."""
        self.depth: int = max((it.depth + 1 for it in inner), default=0)
        if self.depth > DEEPEST:
            self.text, self.parts, self.rest, self.depth = self.trail, {}, None, 0
        self._form = bool(self.text), self.parts, self.rest
        self._hash: int = hash((bool(self.text), frozenset(self.parts.items()), self.rest))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Shape) and self._form == other._form)

    def __hash__(self) -> int:
        return self._hash

    @property
    def other(self) -> Shape:
        return self.rest or whole(self.text)

    def part(self, key: Key) -> Shape:
        return self.parts.get(key) or self.other

    def any_part(self) -> Shape:
        return join(self.other, *self.parts.values())

    def each(self) -> Shape:
        """What a loop over it gets: items, keys or letters."""
        placed = (part for key, part in self.parts.items() if isinstance(key, int))
        return join(whole(self.text), self.other, *placed)

    def retraced(self, change: Callable[[Trail], Trail]) -> Shape:
        if not self.trail:
            return self
        parts = {key: part.retraced(change) for key, part in self.parts.items()}
        return Shape(
            self.text and change(self.text), parts, self.rest and self.rest.retraced(change)
        )

    def via(self, hop: Hop, is_error: bool = False) -> Shape:
        return self.retraced(lambda trail: Trail(hop, trail, is_error))

    def beside(self, equal: Shape) -> Iterator[tuple[Trail, Trail]]:
        """Each of its trails, with that of the same part of an equal shape."""
        if self.text and equal.text:
            yield self.text, equal.text
        if self.rest and equal.rest:
            yield from self.rest.beside(equal.rest)
        for key, part in self.parts.items():
            yield from part.beside(equal.parts[key])


CLEAN: Final = Shape()


def whole(trail: Trail | None) -> Shape:
    return Shape(trail) if trail else CLEAN


def list_of(item: Shape) -> Shape:
    return Shape(rest=item)


def blend(shapes: Iterable[Shape]) -> Shape:
    """Something made from these, in a way that is not known."""
    return whole(next((shape.trail for shape in shapes if shape.trail), None))


def join(*shapes: Shape) -> Shape:
    """Any one of them. Earlier trails are kept, so that none goes round a loop."""
    joined = CLEAN
    for shape in shapes:
        if not joined.trail:
            joined = shape
        elif shape.trail and shape != joined:
            keys = joined.parts | shape.parts
            parts = {key: join(joined.part(key), shape.part(key)) for key in keys}
            rest = join(joined.other, shape.other) if joined.rest or shape.rest else None
            joined = Shape(joined.text or shape.text, parts, rest)
    return joined


Variables: TypeAlias = Mapping[str, Shape]
"""Those that are left out are clean."""


def merged(first: Variables, second: Variables) -> Variables:
    if first is second:
        return first
    return {
        **first,
        **{
            name: join(first.get(name, CLEAN), shape)
            for name, shape in second.items()
            if first.get(name) is not shape
        },
    }


def with_variable(variables: Variables, name: str, shape: Shape) -> Variables:
    if shape.trail:
        return {**variables, name: shape}
    if name in variables:
        return {other: kept for other, kept in variables.items() if other != name}
    return variables
