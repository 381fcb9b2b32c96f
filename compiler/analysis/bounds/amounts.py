"""Upper bounds: sums of products of quantities that are never negative."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from math import prod
from typing import Final, NamedTuple, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Position

Number: TypeAlias = int | Fraction
Inputs: TypeAlias = Mapping[str, Json]

_TYPICAL: Final = 1000
"""Stands for every quantity when one of two formulas has to be chosen. Either would be sound."""
_MOST_TERMS: Final = 200


class Why(NamedTuple):
    text: str
    position: Position | None = None


@dataclass(frozen=True, order=True)
class Quantity:
    name: str
    measure: Callable[[Inputs], int | None] = field(compare=False)
    legend: Mapping[str, str] = field(compare=False, default_factory=dict)


@dataclass(frozen=True)
class Amount:
    """A number, a formula, or unbounded. `a | b` is at least each of them."""

    terms: Mapping[tuple[Quantity, ...], Number] = field(default_factory=dict)
    why: Why | None = None
    """Set if it is unbounded."""

    @classmethod
    def of(cls, value: Number | Quantity) -> Amount:
        if isinstance(value, Quantity):
            return cls({(value,): 1})
        return cls({(): value} if value > 0 else {})

    @classmethod
    def unbounded(cls, text: str, position: Position | None = None) -> Amount:
        return cls(why=Why(text, position))

    @classmethod
    def unknown(cls, name: str, meaning: str) -> Amount:
        """A quantity that only a run can tell. `at` takes it by name, among the inputs."""
        return cls.of(Quantity(name, lambda inputs: inputs.get(name), {name: meaning}))

    @property
    def constant(self) -> Number | None:
        return None if self.why or any(self.terms) else self.terms.get((), 0)

    @property
    def legend(self) -> dict[str, str]:
        """What each name in the formula means, unless it is an input's."""
        return {k: v for term in self.terms for it in term for k, v in it.legend.items()}

    @property
    def rank(self) -> Number | float:
        if self.why:
            return float("inf")
        return sum(factor * _TYPICAL ** len(term) for term, factor in self.terms.items())

    def at(self, inputs: Inputs) -> Number | None:
        """None if it is unbounded, or needs a value that is not given."""
        total: Number = 0
        for term, factor in self.terms.items():
            sizes = [size for it in term if (size := it.measure(inputs)) is not None]
            if len(sizes) < len(term):
                return None
            total += factor * prod(sizes)
        return None if self.why else total

    def __bool__(self) -> bool:
        return bool(self.terms or self.why)

    def __add__(self, other: Amount) -> Amount:
        return self._merged(other, lambda a, b: a + b)

    def __or__(self, other: Amount) -> Amount:
        return self._merged(other, max)

    def __mul__(self, other: Amount) -> Amount:
        if not (self and other):
            return ZERO
        if self.why or other.why:
            return self if self.why else other
        terms: dict[tuple[Quantity, ...], Number] = {}
        for mine, a in self.terms.items():
            for theirs, b in other.terms.items():
                term = tuple(sorted(mine + theirs))
                terms[term] = terms.get(term, 0) + a * b
        if len(terms) > _MOST_TERMS:
            return Amount.unbounded(f"the formula has more than {_MOST_TERMS} terms")
        return Amount(terms)

    def _merged(self, other: Amount, merge: Callable[[Number, Number], Number]) -> Amount:
        if self.why or not other:
            return self
        if other.why or not self:
            return other
        mine, theirs = self.terms, other.terms
        return Amount({it: merge(mine.get(it, 0), theirs.get(it, 0)) for it in {**mine, **theirs}})

    def __str__(self) -> str:
        if self.why:
            return "unbounded"
        ordered = sorted(self.terms.items(), key=lambda it: (len(it[0]), it[0]))
        return " + ".join(_written(term, factor) for term, factor in ordered) or "0"


ZERO: Final = Amount()
ONE: Final = Amount.of(1)


def greatest(amounts: Iterable[Amount]) -> Amount:
    most = ZERO
    for amount in amounts:
        most |= amount
    return most


def least(*amounts: Amount) -> Amount:
    """Of bounds on one thing. A number is preferred to a formula, since a policy can use it."""
    return min(amounts, key=lambda it: (it.constant is None, it.rank))


def _written(term: tuple[Quantity, ...], factor: Number) -> str:
    powers = Counter(it.name for it in term)
    names = [name if power == 1 else f"{name}^{power}" for name, power in powers.items()]
    if factor == 1 and names:
        return "·".join(names)
    is_whole = factor.denominator == 1
    number = factor if is_whole else f"{Decimal(factor.numerator) / factor.denominator:f}"
    return "·".join([str(number), *names])
