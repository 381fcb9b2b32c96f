"""The most that a part of a run can do, and how parts add up: in a row, at once, or as choices."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import add, or_
from typing import Final, Literal, NamedTuple

from flowc.compiler.analysis.bounds.amounts import ONE, ZERO, Amount
from flowc.compiler.ir.states import Position


class Step(NamedTuple):
    position: Position | None
    name: str
    """Of the agent or the tool; or the kind of question or wait."""
    kind: Literal["model", "tool", "person", "wait"]
    times: Amount = ONE


@dataclass(frozen=True, eq=False)
class Chain:
    """Steps that run one after another. It is a tree, so that making it longer copies nothing."""

    length: Amount = ZERO
    parts: tuple[Chain | Step, ...] = ()
    times: Amount = ONE

    def steps(self) -> tuple[Step, ...]:
        """In order, each once, with all the times that it runs."""
        found: dict[tuple[object, ...], Step] = {}
        pending: list[tuple[Chain | Step, Amount]] = [(self, ONE)]
        while pending:
            part, times = pending.pop()
            times *= part.times
            if isinstance(part, Chain):
                pending += ((inner, times) for inner in reversed(part.parts))
            else:
                earlier = found.get(place := (part.position, part.name, part.kind))
                found[place] = part._replace(times=earlier.times + times if earlier else times)
        return tuple(found.values())

    def __add__(self, other: Chain) -> Chain:
        if not (self.length and other.length):
            return self if self.length else other
        return Chain(self.length + other.length, (self, other))

    def __or__(self, other: Chain) -> Chain:
        longer = self if self.length.rank >= other.length.rank else other
        return Chain(self.length | other.length, longer.parts, longer.times)

    def __mul__(self, times: Amount) -> Chain:
        return Chain(self.length * times, (self,), times) if times and self.length else NO_STEPS


NO_STEPS: Final = Chain()


@dataclass(frozen=True, eq=False)
class Tally:
    """Each count is a bound by itself: no one run need reach them all."""

    counts: Mapping[Hashable, Amount] = field(default_factory=dict)
    chain: Chain = NO_STEPS

    def __bool__(self) -> bool:
        return bool(self.counts or self.chain.length)

    def __add__(self, other: Tally) -> Tally:
        return self._merged(other, add, add)

    def __or__(self, other: Tally) -> Tally:
        return self if self is other else self._merged(other, or_, or_)

    def __mul__(self, times: Amount) -> Tally:
        return Tally(self.at_once(times).counts, self.chain * times)

    def at_once(self, times: Amount) -> Tally:
        if not times:
            return NOTHING
        return Tally({key: count * times for key, count in self.counts.items()}, self.chain)

    def placed(self, position: Position | None) -> Tally:
        """What has no place in the source, such as the inside of an agent, takes its caller's."""

        def amount(it: Amount) -> Amount:
            return Amount.unbounded(it.why.text, position) if it.why and not it.why.position else it

        steps = (
            it._replace(position=it.position or position, times=amount(it.times))
            for it in self.chain.steps()
        )
        counts = {key: amount(count) for key, count in self.counts.items()}
        return Tally(counts, Chain(amount(self.chain.length), tuple(steps)))

    def _merged(
        self,
        other: Tally,
        amounts: Callable[[Amount, Amount], Amount],
        chains: Callable[[Chain, Chain], Chain],
    ) -> Tally:
        if not (self and other):
            return self or other
        counts = dict(self.counts)
        for key, count in other.counts.items():
            counts[key] = amounts(counts[key], count) if key in counts else count
        return Tally(counts, chains(self.chain, other.chain))


NOTHING: Final = Tally()


def worst(tallies: Iterable[Tally]) -> Tally:
    most = NOTHING
    for tally in tallies:
        most |= tally
    return most
