"""A row of the table: flowc's figure, what it is compared with, and the target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    scales: tuple[tuple[float, str], ...]
    """From the largest to the smallest."""
    better: str
    worse: str

    def show(self, value: float) -> str:
        scale, name = next((it for it in self.scales if value >= it[0]), self.scales[-1])
        return (
            f"{value / scale:.3g} {name}" if value < 100 * scale else f"{value / scale:,.0f} {name}"
        )


class Rate(Unit):
    """Shows the time that one takes as how many are done in a second."""

    def show(self, value: float) -> str:
        return super().show(1 / value)


RATE = Rate(((1, "a second"),), "faster", "slower")
TIME = Unit(((1, "s"), (1e-3, "ms"), (1e-6, "µs")), "faster", "slower")
SPACE = Unit(((1e6, "MB"), (1e3, "kB"), (1, "B")), "smaller", "larger")


@dataclass(frozen=True)
class Ahead:
    """flowc is at least this many times better."""

    times: float

    def holds(self, ours: float, theirs: float | None) -> bool | None:
        return None if theirs is None else theirs >= self.times * ours

    def show(self, unit: Unit) -> str:
        return unit.better if self.times == 1 else f"≥ {self.times:g}× {unit.better}"


@dataclass(frozen=True)
class Within:
    """flowc is at most this many times worse."""

    times: float

    def holds(self, ours: float, theirs: float | None) -> bool | None:
        return None if theirs is None else ours <= self.times * theirs

    def show(self, unit: Unit) -> str:
        return f"≤ {self.times:g}× {unit.worse}"


@dataclass(frozen=True)
class Under:
    """flowc's own figure is at most this."""

    limit: float

    def holds(self, ours: float, theirs: float | None) -> bool | None:
        return ours <= self.limit

    def show(self, unit: Unit) -> str:
        return f"≤ {unit.show(self.limit)}"


LINEAR = Within(1.5)
"""For the cost of one item at a large size, against that at a small one."""


@dataclass(frozen=True)
class Row:
    """Less is better in every row. `theirs` is `None` for a peer that was left out."""

    measure: str
    ours: float
    rival: str = ""
    theirs: float | None = None
    target: Ahead | Within | Under | None = None
    unit: Unit = TIME
    is_floor: bool = False
    """For a rival that is no engine, in a row with no target to say so."""

    @property
    def is_against_a_peer(self) -> bool:
        """The other comparisons are with a floor, or with flowc at another size."""
        return self.theirs is not None and not (self.is_floor or isinstance(self.target, Within))

    @property
    def ratio(self) -> str:
        if self.theirs is None:
            return ""
        low, high = sorted((self.ours, self.theirs))
        word = self.unit.better if self.ours <= self.theirs else self.unit.worse
        return f"{high / low:.{2 if high < 10 * low else 1}f}× {word}"

    @property
    def verdict(self) -> str:
        holds = self.target.holds(self.ours, self.theirs) if self.target else None
        return {True: "met", False: "MISSED", None: ""}[holds]
