"""The checker's state: what is shared by a whole program, and what belongs to one body of code."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from flowc.compiler.checker.calling.once import Site
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.recorder import RECORDER
from flowc.compiler.checker.report import Report
from flowc.compiler.checker.symbols import Namespace
from flowc.compiler.checker.tree import Program, Routine
from flowc.compiler.checker.types.relations import TypeTable
from flowc.compiler.checker.variables import Changes, Junction, Variables
from flowc.compiler.ir.types import ANY, INT, STR, ListType, Named, Type, record
from flowc.dsl.source import Span

CAUGHT_ERROR = Named(name="CaughtError")


class Compilation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """That of the entry file."""
        self.report = Report()
        self.types = TypeTable()
        self.types.definitions[CAUGHT_ERROR.name] = record(
            kind=STR, message=STR, step=STR, file=STR, line=INT, errors=ListType(item=CAUGHT_ERROR)
        )
        self.program = Program(self.types)
        self.sites: list[Site] = []
        self.wrappers: dict[str, Callable[[], Routine]] = {}
        """How to make the routines that agents call. They are made last, as agents may recurse."""
        self.started: set[str] = set()
        """The keys of the flows that a `start` or a `restart` begins."""
        self.restarting: set[str] = set()
        self.transfers: dict[str, set[str]] = {}
        """By an agent's name, the tools with which its teams let it pass a conversation on."""
        self._keys: set[str] = set()
        recorder = RECORDER.get()
        self.recorder = recorder if recorder and not recorder.compilation else None
        if self.recorder:
            self.recorder.compilation = self

    def claim_key(self, name: str, origin: str) -> str:
        """A name for a callee that no other has, whichever files declare them."""
        key = unique(name, f"{origin}.{name}", self._keys)
        self._keys.add(key)
        return key


def unique(name: str, qualified: str, taken: Container[str]) -> str:
    numbered = (f"{qualified}_{number}" for number in count(2))
    return next(key for key in chain([name, qualified], numbered) if key not in taken)


@dataclass(slots=True)
class Exits:
    """The jumps that an enclosing construct takes, and what to do when one arrives."""

    targets: dict[str, Callable[[], None]] = field(default_factory=dict)
    barrier: str | None = None
    """The concurrent construct that no other jump may leave."""
    delayed: dict[str, Junction] | None = None
    """Under a `finally`: the jumps that wait for it."""
    handle: str | None = None
    skipped: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Options of a `do` that act when it ends, each with the jumps that may skip it."""


@dataclass(slots=True)
class Yields:
    expected: Type | None
    types: list[Type] = field(default_factory=list)


class Annotation(NamedTuple):
    type: Type
    enforced: bool
    """A parameter's type is only an expectation: the variable may be reused for something else."""


class Checkpoint(NamedTuple):
    errors: int
    warnings: int
    sites: int
    annotations: int


class Context:
    """Where the checker stands in a flow, a constant or an option."""

    def __init__(self, compilation: Compilation, namespace: Namespace, owner: str = "") -> None:
        self.compilation = compilation
        self.report = compilation.report
        self.types = compilation.types
        self.recorder = compilation.recorder
        self.namespace = namespace
        self.symbols = namespace.symbols
        self.owner = owner
        self.variables = Variables(self.types)
        self.assigned: ChainMap[str, None] = ChainMap()
        """The variables of the flow and of each enclosing body, wherever they are assigned."""
        self.private: set[str] = set()
        """Variables seen in the bodies of `map` and `reduce`."""
        self.arguments: Collection[str] = ()
        """In a declared option: the parameters that it may read."""
        self.returns: Type = ANY
        self.exits: list[Exits] = []
        self.yields: list[Yields] = []
        self.outer: Collection[str] = ()
        """In a `map` or a `reduce`: the variables that its body may not assign."""
        self.catching = False
        self.finishing = False
        """Whether this is inside a `finally`."""
        self.caught: str | None = None
        """The variable that holds the error which the innermost `catch` is handling."""
        self.pure_because: str | None = None
        self.retried: Span | None = None
        self.undoing = False
        self.ordering: set[int] = set()
        """The identities of the `after` options that a `parallel` has taken for itself."""
        self.loop_heads: dict[int, Changes] = {}
        self.mocked: set[str] | None = None
        """In a test: the targets of its `mock`s."""
        self.lost_gotos = 0
        self.dead_ends = 0
        """How many paths were ended by reasoning that a reader need not follow."""
        self._annotations: dict[str, Annotation] = {}
        self._annotation_log: list[tuple[str, Annotation | None]] = []

    def error(self, code: Code, at: Span, message: str, help: str | None = None) -> None:
        self.report.error(code, at, message, help)

    def dead_end(self) -> None:
        """Ends the current path, without calling the statement after it a mistake."""
        self.variables.reachable = False
        self.dead_ends += 1

    def annotation(self, name: str) -> Annotation | None:
        return self._annotations.get(name)

    def annotate(self, name: str, annotation: Annotation | None) -> None:
        self._annotation_log.append((name, self._annotations.pop(name, None)))
        if annotation:
            self._annotations[name] = annotation

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            len(self.report.errors),
            len(self.report.warnings),
            len(self.compilation.sites),
            len(self._annotation_log),
        )

    def forget_annotations(self, checkpoint: Checkpoint) -> None:
        while len(self._annotation_log) > checkpoint.annotations:
            name, earlier = self._annotation_log.pop()
            self._annotations.pop(name, None)
            if earlier:
                self._annotations[name] = earlier

    def forget(self, checkpoint: Checkpoint) -> None:
        """Takes back all that was noted since, before the same code is checked again."""
        del self.report.errors[checkpoint.errors :]
        del self.report.warnings[checkpoint.warnings :]
        del self.compilation.sites[checkpoint.sites :]
        self.forget_annotations(checkpoint)

    @contextmanager
    def within(self, exits: Exits) -> Iterator[None]:
        self.exits.append(exits)
        yield
        self.exits.pop()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Whatever is bound or learnt inside is forgotten afterwards."""
        mark = self.variables.mark()
        yield
        self.variables.rewind(mark)

    @contextmanager
    def pure(self, place: str) -> Iterator[None]:
        outer, self.pure_because = self.pure_because, self.pure_because or place
        yield
        self.pure_because = outer
