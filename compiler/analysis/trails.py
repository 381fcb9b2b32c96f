"""The way that a search came, and how to tell it to the program's author."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from flowc.compiler.analysis.findings import Hop
from flowc.compiler.ir.expressions import Const, Expr
from flowc.compiler.ir.module import Module, State
from flowc.compiler.ir.spelling import spell
from flowc.compiler.ir.states import (
    ERROR,
    OK,
    TIMEOUT,
    UNWIND,
    Call,
    Edge,
    Effect,
    End,
    Fork,
    Set,
    Wait,
)

ENTERED: Final = "(entered)"
_MOST_HOPS: Final = 24
_DEEPEST_DETOUR: Final = 3
_MISHAPS: Final = {TIMEOUT: "runs out of time", ERROR: "fails", UNWIND: "is cancelled"}


class Trail(NamedTuple):
    """How one state was left, and all that came before it in its frame."""

    before: Trail | None
    state: State
    outcome: str
    """Or `ENTERED`, if the way goes on in a child of the state."""
    edge: Edge | None = None
    within: Trail | None = None
    """The way through the child that gave the outcome."""
    in_agent: bool = False


def told(module: Module, frames: list[Trail | None]) -> tuple[Hop, ...]:
    """The turns of a path that its author would know. `frames` come outermost first."""
    hops = list(dict.fromkeys(hop for trail in frames for hop in _hops(module, trail, 0)))
    if len(hops) > _MOST_HOPS:
        cut = slice(_MOST_HOPS // 2, -_MOST_HOPS // 2)
        hops[cut] = [Hop(None, f"({len(hops[cut])} more)")]
    return tuple(hops)


def _hops(module: Module, last: Trail | None, depth: int) -> Iterator[Hop]:
    trails = []
    while last:
        trails.append(last)
        last = last.before
    for trail in reversed(trails):
        if text := _entering(module, trail):
            yield Hop(trail.state.position, text)
        if trail.in_agent:  # Its turns, retries and repairs are not the author's.
            continue
        if depth < _DEEPEST_DETOUR:
            yield from _hops(module, trail.within, depth + 1)
        if trail.state.position and trail.outcome != ENTERED:
            yield from (Hop(trail.state.position, text) for text in _leaving(module, trail))


def _entering(module: Module, trail: Trail) -> str | None:
    is_entered = trail.outcome == ENTERED
    match state := trail.state:
        case Call() if (graph := module.graphs[state.graph]).title and is_entered:
            return f"the agent `{graph.title}` is asked" if state.position else None
        case Call() if module.graphs[state.graph].role == "flow" and (is_entered or trail.within):
            return f"the flow `{state.graph}` is called"
        case Fork() if is_entered and not trail.in_agent:
            return "a branch starts, alongside others" if state.branches else "an item starts"
        case Set() if is_entered:
            return "the step's `undo` is set, and runs if the flow fails"
    return None


def _leaving(module: Module, trail: Trail) -> Iterator[str]:
    state, edge = trail.state, trail.edge
    if trail.outcome in _MISHAPS:
        is_relayed = isinstance(state, End) and state.step  # The step's own failure has been told.
        if edge and not trail.within and not is_relayed:
            yield f"{_subject(state)} {_MISHAPS[trail.outcome]}, and the run goes on"
    elif isinstance(state, Wait) and state.question in ("approve", "review", "call"):
        is_yes = state.question == "call" and edge and edge.when
        yield "a person approves this one step" if is_yes else "a person is asked, and may say no"
    elif isinstance(state, Effect) and state.function in module.tools:
        yield f"`{state.function}` returns"
    elif isinstance(state, Fork) and state.each:
        yield "there may be no items"
    elif isinstance(state, Set) and edge:
        yield from _choices(state, edge)


def _subject(state: State) -> str:
    if isinstance(state, Effect):
        return f"`{state.function}`"
    return "the question" if isinstance(state, Wait) and state.question else "the step"


def _choices(state: Set, taken: Edge) -> Iterator[str]:
    for each in state.assignments:
        if isinstance(each.value, Const) and isinstance(each.value.value, bool):
            name = each.target if isinstance(each.target, str) else "$"
            if name[0] not in "$@":
                yield f"`{name}` becomes {each.value.value}"
    tests = [edge.when for edge in state.edges if edge.on == OK and edge.when]
    if state.origin == "approve" and tests and not taken.when:
        yield "the condition of `approve` is false, so nobody is asked"
    elif tests and (text := _as_written(taken.when or tests[-1])):
        yield f"`{text}` is {'true' if taken.when else 'false'}"


def _as_written(test: Expr) -> str | None:
    text = spell(test)
    return None if "$" in text or "@" in text else text
