"""What the server and its worker say to one another."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from flowc.dsl.source import Span

LENGTH: Final = struct.Struct("!I")


def packed(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


class Point(NamedTuple):
    """Lines and code points, from 0, in a text with no byte-order mark."""

    line: int
    column: int


class Place(NamedTuple):
    path: str
    start: Point
    end: Point

    @staticmethod
    def of(span: Span) -> Place:
        start = Point(span.line - 1, span.column - 1)
        return Place(span.source.name, start, Point(span.end_line - 1, span.end_column - 1))

    @staticmethod
    def top_of(path: str, line: int = 0) -> Place:
        return Place(path, Point(line, 0), Point(line, 0))


class Problem(NamedTuple):
    place: Place
    message: str
    code: str | None = None
    help: str | None = None
    severity: Literal["error", "warning", "note"] = "error"
    cause: Place | None = None
    """Where it really is, if that is in an imported file."""


class Meaning(NamedTuple):
    header: str = ""
    """A line or so of `.flow` source."""
    doc: str | None = None
    definition: Place | None = None
    origin: Place | None = None
    """The name that a rename must change with this one. An alias is its own origin."""
    fixed: str | None = None
    """Why it cannot be renamed."""


class Occurrence(NamedTuple):
    text: str
    place: Place
    meaning: Meaning


class Choice(NamedTuple):
    word: str
    kind: str
    detail: str | None = None
    doc: str | None = None


@dataclass(frozen=True)
class Analysis:
    problems: list[Problem] = field(default_factory=list)
    occurrences: list[Occurrence] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    files: frozenset[str] = frozenset()
    """The `.flow` files that it depends on, whether or not they exist."""
    is_whole: bool = False
    """Everything parsed and was checked, so no occurrence is missing."""

    def at(self, point: Point) -> Occurrence | None:
        found = (it for it in self.occurrences if it.place.start <= point <= it.place.end)
        return next(found, None)


class Module(NamedTuple):
    """A Python module, and the folder that it is looked for in."""

    name: str
    folder: str


@dataclass(frozen=True)
class Job:
    path: str
    buffers: Mapping[str, str]
    """The text of each open file, by its real path."""
    cursor: Point | None = None
    """Asks for the choices there, and for nothing else."""
    saves: int = 0
    """How many times a file has been saved. A server that failed is tried again after each."""
    broken: Mapping[Module, str] = field(default_factory=dict)
    """The modules that a worker did not survive, and how."""


class Importing(NamedTuple):
    """Sent before an import, and with `None` after it, so that a hang has a name."""

    module: Module | None


class Outdated:
    """The worker holds a module that has since been edited, and must be replaced."""
