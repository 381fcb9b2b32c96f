"""What comes back from an effect, and what outlasts a frame: cells, sessions and memories."""

from collections.abc import Hashable
from typing import Final, NamedTuple

from flowc.compiler.analysis.findings import Hop
from flowc.compiler.analysis.taint.shapes import (
    CLEAN,
    Key,
    Shape,
    Trail,
    blend,
    join,
    list_of,
    whole,
)
from flowc.compiler.analysis.taint.types import Sieve
from flowc.compiler.ir.effects import (
    HISTORY_EFFECT,
    MODEL_EFFECT,
    OPEN_SESSION_EFFECT,
    RECALL_EFFECT,
    REMEMBER_EFFECT,
    SAVE_SESSION_EFFECT,
)
from flowc.compiler.ir.expressions import Const, DictOf, Expr, Template
from flowc.compiler.ir.marks import untrusted_index
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.states import Effect, Position
from flowc.compiler.ir.walk import nodes

SESSION_CELLS: Final = "@session."
"""They only cache what opening a session gave, and would mix one session with another."""

_OF_THE_ENGINE: Final[dict[Key, Shape]] = dict.fromkeys(
    ["kind", "step", "file", "line", "transient", "retry_after", "role", "finish", "bill"], CLEAN
)
"""The fields of an error or a reply that nobody else writes."""


def message(trail: Trail | None) -> Shape:
    """An error, or a model's reply."""
    return Shape(parts=_OF_THE_ENGINE, rest=whole(trail))


class Place(NamedTuple):
    """A session or a memory. Of a name that is computed, only the start is known."""

    kind: str
    start: str = ""
    is_exact: bool = False

    def may_be(self, other: "Place") -> bool:
        return self.kind == other.kind and (self._covers(other) or other._covers(self))

    def _covers(self, other: "Place") -> bool:
        return self == other if self.is_exact else other.start.startswith(self.start)

    def __str__(self) -> str:
        name = self.start if self.is_exact else f"{self.start}..."
        return f"the {self.kind} `{name}`" if self.start else f"a {self.kind}"


class Stores:
    """Each holds all that is ever written to it, since frames and runs come in any order."""

    def __init__(self) -> None:
        self._held: dict[Hashable, Shape] = {}
        self._places: dict[Place, None] = {}
        self._read: set[Hashable] = set()
        self.is_stale = False
        """Something has grown since it was read, so those who read it must do so again."""

    def begin_round(self) -> None:
        self._read.clear()
        self.is_stale = False

    def read(self, key: Hashable) -> Shape:
        self._read.add(key)
        return self._held.get(key, CLEAN)

    def write(self, key: Hashable, shape: Shape) -> None:
        held = self._held.get(key, CLEAN)
        if (grown := join(held, shape)) != held:
            self._held[key] = grown
            self.is_stale |= key in self._read

    def keep(self, place: Place, shape: Shape, at: Position | None) -> None:
        if shape.trail and place not in self._places:
            self._places[place] = None
            self._held[place] = blend([shape]).via(Hop(at, f"it is kept in {place}"))
            self.is_stale = True

    def fetch(self, place: Place, at: Position | None) -> Shape:
        kept = blend(self._held[other] for other in self._places if other.may_be(place))
        return kept.via(Hop(at, f"it is read from {place}, in this run or a later one"))


class Result(NamedTuple):
    value: Shape
    quoted: Trail | None
    """What its error may quote."""


class Effects:
    def __init__(self, module: Module, sieve: Sieve, stores: Stores) -> None:
        self._tools, self._sieve, self._stores = module.tools, sieve, stores

    def result(self, effect: Effect, given: Shape, session: Place, at: Position | None) -> Result:
        """`session` is the one that the nearest frame around has opened."""
        name, stores = effect.function, self._stores
        if name in self._tools:
            return self._of_tool(name, given, at)
        value = blend([given])
        if name == MODEL_EFFECT:
            value = message(given.trail)
        elif name == OPEN_SESSION_EFFECT:
            value = Shape(parts={"messages": stores.fetch(session, at)})
        elif name == SAVE_SESSION_EFFECT:
            stores.keep(session, given, at)
        elif name == HISTORY_EFFECT:
            value = stores.fetch(session_in(effect), at)
        elif name == RECALL_EFFECT:
            value = stores.fetch(_memory_in(effect), at)
        elif name == REMEMBER_EFFECT:
            stores.keep(_memory_in(effect), given, at)
        elif index := untrusted_index(effect):
            text = whole(Trail(Hop(at, f"the index `{index}` holds untrusted text")))
            value = list_of(Shape(parts={"text": text, "source": text}))
        return Result(value, given.trail)

    def _of_tool(self, name: str, given: Shape, at: Position | None) -> Result:
        tool, sieve = self._tools[name], self._sieve
        if tool.untrusted:
            text = Trail(Hop(at, f"`{name}` returns untrusted text"))
            error = Trail(Hop(at, f"`{name}` may fail with untrusted text"), is_error=True)
            return Result(sieve.sifted(whole(text), tool.returns), error)
        echo = blend([given])
        value = sieve.sifted(echo, tool.returns).via(Hop(at, f"`{name}` may return what it got"))
        marked = sieve.marked(
            tool.returns, lambda field: Trail(Hop(at, f"`{name}` returns the untrusted `{field}`"))
        )
        failure = echo.via(Hop(at, f"an error of `{name}` may quote it"), is_error=True)
        # A result that does not fit its type is quoted too.
        return Result(join(marked, value), failure.trail or marked.trail)


def session_opened_in(graph: Graph) -> Place | None:
    effects = (state for state in graph.states.values() if isinstance(state, Effect))
    return next((session_in(it) for it in effects if it.function == OPEN_SESSION_EFFECT), None)


def session_in(effect: Effect) -> Place:
    given: Expr = effect.arguments
    if given.kind == "apply" and given.function == "|":
        given = given.arguments[0]
    name: Expr | None = None
    match given:
        case Const(value={"session": written}):
            name = Const(value=written)
        case DictOf():
            name = next((it for key, it in given.entries if key == Const(value="session")), None)
    match name:
        case Const(value=str(exact)):
            return Place("session", exact, is_exact=True)
        case Template(parts=(str(start), *_)):
            return Place("session", start)
    return Place("session")


def _memory_in(effect: Effect) -> Place:
    for node in nodes(effect.arguments):
        match node:
            case Const(value={"kind": _, "name": str(name)}):
                return Place("memory", name, is_exact=True)
    return Place("memory")
