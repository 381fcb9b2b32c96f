"""What is known of each variable at a point in a flow.

There is one table, changed in place, and a log of the changes. Going back to an earlier point,
or joining several paths, costs what changed on the way and not the number of variables.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from flowc.compiler.checker.types.relations import TypeTable
from flowc.compiler.ir.types import Type

Path: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Binding:
    type: Type
    certain: bool = True
    """It is set on every path to here."""
    fields: Mapping[Path, Type] = field(default_factory=dict)
    """What tests have shown about its fields, and theirs."""
    is_handle: bool = False
    assigned: Type | None = None
    """Its type before any test narrowed it."""


Changes: TypeAlias = Mapping[str, Binding | None]


class Mark(NamedTuple):
    position: int
    reachable: bool


class Variables:
    def __init__(self, types: TypeTable) -> None:
        self.types = types
        self.reachable = True
        self._bindings: dict[str, Binding] = {}
        self._log: list[tuple[str, Binding | None]] = []

    def get(self, name: str) -> Binding | None:
        return self._bindings.get(name)

    def names(self) -> Iterable[str]:
        return self._bindings.keys()

    def is_certain(self, name: str) -> bool:
        return name in self._bindings and self._bindings[name].certain

    def set(self, name: str, binding: Binding | None) -> None:
        if (old := self.get(name)) is binding:
            return
        self._log.append((name, old))
        if binding is None:
            del self._bindings[name]
        else:
            self._bindings[name] = binding

    def update(self, changes: Changes) -> None:
        for name, binding in changes.items():
            self.set(name, binding)

    def mark(self) -> Mark:
        return Mark(len(self._log), self.reachable)

    def before(self, mark: Mark) -> Changes:
        """For each variable touched since the mark, what it was at the mark."""
        return dict(reversed(self._log[mark.position :]))

    def throughout(self, mark: Mark) -> Changes:
        """What holds at every moment since the mark, and so wherever an error may be raised."""
        known = {name: self.get(name) for name in self.before(mark)}
        for name, old in self._log[mark.position :]:
            known[name] = self.join(known[name], old)
        return known

    def rewind(self, mark: Mark) -> None:
        self.update(self.before(mark))
        self.reachable = mark.reachable

    def join(self, one: Binding | None, other: Binding | None) -> Binding | None:
        """What holds on both of two paths. It is `one` itself if `other` adds nothing."""
        if one is other:
            return one
        if one is None or other is None:
            lone = one or other
            return replace(lone, certain=False) if lone and lone.certain else lone
        if self.covers(one, other):
            return one
        type_ = self.types.join([one.type, other.type])
        assigned = one.assigned if one.assigned is other.assigned else None
        return Binding(
            assigned if assigned and self.types.covers(type_, assigned) else type_,
            one.certain and other.certain,
            {
                path: self.types.join([known, other.fields[path]])
                for path, known in one.fields.items()
                if path in other.fields
            },
            one.is_handle or other.is_handle,
            assigned,
        )

    def covers(self, wide: Binding, narrow: Binding) -> bool:
        return (
            (narrow.certain or not wide.certain)
            and self.types.covers(wide.type, narrow.type)
            and all(
                path in narrow.fields and self.types.covers(type_, narrow.fields[path])
                for path, type_ in wide.fields.items()
            )
        )


class Junction:
    """A point where paths meet: the end of an `if`, say, or the place that `break` goes to."""

    def __init__(self, variables: Variables) -> None:
        self.reached = False
        self._variables = variables
        self._last = variables.mark()
        self._joined: dict[str, Binding | None] = {}

    def arrive(self) -> None:
        """Notes that the current path leads here."""
        variables = self._variables
        if not variables.reachable:
            return
        if self.reached:
            for name, earlier in variables.before(self._last).items():
                known = self._joined.get(name, earlier)
                self._joined[name] = variables.join(known, variables.get(name))
        self._last = variables.mark()
        self.reached = True

    def enter(self) -> None:
        """Goes on from here, with what holds on all the paths that arrived."""
        self._variables.update({**self._variables.before(self._last), **self._joined})
        self._variables.reachable = self.reached
