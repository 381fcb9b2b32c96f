"""The bookkeeping of one `fork`: which child may start, and when the fork has its outcome."""

import heapq
from dataclasses import dataclass, field
from typing import Self

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Fork


@dataclass(slots=True)
class Join:
    """Children go by slot: their place among the branches or the items."""

    items: list[Json] | None
    limit: int | None
    first: int | None
    max_failures: int | None
    ready: list[int]
    """A heap, so that under a limit ready work starts in written order."""
    blockers: list[int] = field(default_factory=list)
    """For each branch, how many of those it comes after have yet to finish."""
    followers: list[list[int]] = field(default_factory=list)
    values: list[list[Json]] = field(default_factory=list)
    errors: list[list[Json]] = field(default_factory=list)
    """Like `values`: pairs of a slot and what it gave, in order of arrival."""
    has_queued: bool = False
    """A child has been made, and has yet to start."""
    is_open: bool = False
    """More items may come."""

    @classmethod
    def of(cls, fork: Fork, terms: list[Json]) -> Self:
        items, is_closed, limit, first, max_failures = terms
        if fork.each:
            ready = list(range(len(items)))
            return cls(items, limit, first, max_failures, ready, is_open=not is_closed)
        slots = {branch.name: slot for slot, branch in enumerate(fork.branches)}
        blockers = [len(branch.after) for branch in fork.branches]
        followers: list[list[int]] = [[] for _ in fork.branches]
        for slot, branch in enumerate(fork.branches):
            for name in branch.after:
                followers[slots[name]].append(slot)
        ready = [slot for slot, count in enumerate(blockers) if not count]
        return cls(None, limit, first, max_failures, ready, blockers, followers)

    def grow(self, terms: list[Json]) -> bool:
        """Take on the items that are new. Returns whether anything has changed."""
        items, is_closed, *_ = terms
        new = range(len(self.items or ()), len(items))
        if new:
            self.items = items
            self.ready += new  # They are larger than any slot there, so it is still a heap.
        self.is_open = not is_closed
        return bool(new or is_closed)

    def next_slot(self, running: int) -> int | None:
        if self.has_queued or not self.ready or (self.limit is not None and running >= self.limit):
            return None
        self.has_queued = True
        return heapq.heappop(self.ready)

    def succeed(self, slot: int, value: Json) -> None:
        self.values.append([slot, value])
        for follower in self.followers[slot] if self.followers else ():
            self.blockers[follower] -= 1
            if not self.blockers[follower]:
                heapq.heappush(self.ready, follower)

    def fail(self, slot: int, error: Json) -> None:
        self.errors.append([slot, error])

    def is_over(self, running: int) -> bool:
        return self.has_enough or not (self.ready or running or self.is_open)

    @property
    def has_enough(self) -> bool:
        """Whether it should cancel whatever is still running."""
        return (self.first is not None and len(self.values) >= self.first) or (
            self.max_failures is not None and len(self.errors) > self.max_failures
        )

    def value(self, fork: Fork) -> Json:
        values = _in_written_order(self.values)
        return (
            {"values": values, "errors": _in_written_order(self.errors)} if fork.collect else values
        )


def _in_written_order(pairs: list[list[Json]]) -> list[Json]:
    return [value for _, value in sorted(pairs, key=lambda pair: pair[0])]
