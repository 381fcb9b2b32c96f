"""A graph while it is being written, state by state, in reading order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

from flowc.compiler.ir.expressions import Expr, Target, Var
from flowc.compiler.ir.macros import RETURN, YIELD
from flowc.compiler.ir.module import Graph, State
from flowc.compiler.ir.states import ERROR, OK, UNWIND, Assignment, Edge, End, Position, Set
from flowc.compiler.lowering.ids import Ids, word_for
from flowc.dsl import syntax
from flowc.dsl.source import Span

Place: TypeAlias = tuple[str, int, str]
"""A state's file, line and id. They stay the same when a rewrite moves it to another graph."""


@dataclass(slots=True)
class Loose:
    """An edge whose far end may not have been written yet."""

    on: str = OK
    when: Expr | None = None
    into: str | None = None
    to: str = ""


@dataclass(slots=True)
class Unit:
    """What a routine's graph shares with the graphs of its bodies."""

    name: str
    paths: Mapping[str, str]
    ids: Ids = field(default_factory=Ids)
    drafts: list[Draft] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)
    """The variables that the checker's stand-ins refer to just now."""
    reads: set[str] | None = None
    """While the body of an `undo` is written: the variables that it reads."""

    @contextmanager
    def renaming(self, stand_in: str, variable: str) -> Iterator[None]:
        outer, self.renames = self.renames, {**self.renames, stand_in: variable}
        yield
        self.renames = outer


class Draft:
    def __init__(self, unit: Unit, name: str, source: syntax.Node, home: str | None) -> None:
        self.unit = unit
        self.name = name
        self.source = source
        """The statement being lowered."""
        self.open = [Loose()]
        """The edges that lead to whichever state comes next. With none, nothing can."""
        self.outcomes: dict[str, None] = {}
        """The ways in which the graph can end, errors aside."""
        self.last_step = ""
        self._home = home
        self._states: dict[str, tuple[State, Span, list[Loose]]] = {}
        self._sources: dict[str, syntax.Node] = {}
        unit.drafts.append(self)

    @property
    def finishes(self) -> bool:
        return OK in self.outcomes

    def claim(self, name: str) -> str:
        return self.unit.ids.claim(name, self.source)

    def add(self, id_: str, state: State, at: Span | None = None, *, finishes: bool = True) -> None:
        for edge in self.open:
            edge.to = id_
        self._states[id_] = (state, at or self.source.span, [])
        self._sources[id_] = self.source
        self.open = [self.edge(id_)] if finishes else []

    def edge(
        self, id_: str, on: str = OK, when: Expr | None = None, into: str | None = None
    ) -> Loose:
        edge = Loose(on, when, into)
        self._states[id_][2].append(edge)
        return edge

    def set(self, id_: str, target: Target, value: Expr, step: str | None = None) -> None:
        self.add(id_, Set(assignments=(Assignment(target=target, value=value),), step=step))

    def choose(self, id_: str, origin: str, predicates: Iterable[Expr]) -> list[Loose]:
        """One edge for each predicate, and a last for when none holds."""
        self.add(id_, Set(origin=origin), finishes=False)
        return [*(self.edge(id_, when=predicate) for predicate in predicates), self.edge(id_)]

    def end(self, id_: str, outcome: str, value: Expr | None, step: str | None = None) -> None:
        """A jump that has reached the graph it is meant for is an ordinary finish."""
        outcome = OK if outcome == self._home else outcome
        if outcome not in (ERROR, UNWIND):
            self.outcomes[outcome] = None
        self.add(id_, End(outcome=outcome, value=value, step=step), finishes=False)

    def relay(self, id_: str, outcomes: Iterable[str]) -> None:
        """Passes on the jumps that leave the bodies of a state."""
        onward = self.open
        for tag in dict.fromkeys(outcomes):
            if tag != OK:
                carrier = f"${tag}" if tag in (RETURN, YIELD) else None
                self.open = [self.edge(id_, on=tag, into=carrier)]
                self.end(f"{id_}.{word_for(tag)}", tag, Var(name=carrier) if carrier else None, id_)
        self.open = onward

    def body(
        self,
        id_: str,
        part: str,
        write: Callable[[Draft], Expr | None],
        *,
        home: str | None = None,
        falls_off: str = OK,
    ) -> Draft:
        """A body of the state `id_`. `write` gives the value with which it runs off its end."""
        name = f"{self.unit.name}/{id_}.{part}" if part else f"{self.unit.name}/{id_}"
        body = Draft(self.unit, name, self.source, home)
        value = write(body)
        if body.open:
            if value is None:
                body.source = self.source
            body.end(f"{id_}.end_{part}" if part else f"{id_}.end", falls_off, value, id_)
        return body

    def sources(self) -> dict[Place, syntax.Node]:
        return {
            (self.unit.paths[at.source.name], at.line, id_): self._sources[id_]
            for id_, (_, at, _) in self._states.items()
        }

    def graph(self) -> Graph:
        paths = self.unit.paths
        return Graph(
            states={
                id_: state.but(
                    edges=tuple(Edge(to=e.to, on=e.on, when=e.when, into=e.into) for e in edges),
                    position=Position(file=paths[at.source.name], line=at.line),
                )
                for id_, (state, at, edges) in self._states.items()
            }
        )
