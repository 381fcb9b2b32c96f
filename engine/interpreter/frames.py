"""The interpreter's state: a tree of frames, and the operations that its leaves wait for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.states import Blocking, Call
from flowc.engine.interpreter.joins import Join
from flowc.engine.interpreter.program import Routine, Step
from flowc.engine.journal import Entry
from flowc.engine.spending import Spending

Outcome: TypeAlias = tuple[str, Json]
OperationKind: TypeAlias = Literal["effect", "answer", "signal", "timer", "deadline", "pause"]

_ATTEMPT = re.compile(r"~\d+")


def key_of(id: str) -> str:
    """An operation's id, whichever attempt it is."""
    return _ATTEMPT.sub("", id) if "~" in id else id


@dataclass(slots=True, eq=False)
class Operation:
    """Something that the driver owes the interpreter a result for."""

    id: str
    """A path such as `facts[2]/ask/request#3~1`: item 2, third visit, first repeat."""
    kind: OperationKind
    frame: Frame
    subject: Json
    """An effect's arguments, a signal's name, a timer's seconds, or what a question shows."""
    label: str
    digest: str
    began_at: float

    @property
    def key(self) -> str:
        return key_of(self.id)

    @property
    def due(self) -> float | None:
        timed = self.kind in ("timer", "deadline", "pause")
        return self.began_at + self.subject if timed else None

    def result(
        self, seq: int, at: float, outcome: str, value: Json, spent: Spending | None = None
    ) -> Entry:
        return Entry(
            seq,
            at,
            "result",
            self.id,
            outcome,
            value,
            self.label,
            self.digest,
            self.began_at,
            self.frame.cleanup,
            spent,
        )


@dataclass(slots=True, eq=False)
class Frame:
    """One walk through one graph."""

    path: str
    routine: Routine
    step: Step
    scope: Scope
    parent: Frame | None = None
    slot: int = 0
    depth: int = 0
    """How many fresh scopes are above it."""
    cleanup: bool = False
    title: str | None = None
    """That of the nearest graph above it that has one."""
    started: bool = False
    cancelled: bool = False
    again: bool = False
    visits: dict[str, list[int]] = field(default_factory=dict)
    """For each blocking state, the number of this visit and of this attempt."""
    last_seq: int = 0
    """The journal entry that last woke it."""

    # While it is blocked:
    blocked_at: float | None = None
    operation: Operation | None = None
    deadline: Operation | None = None
    children: dict[int, Frame] = field(default_factory=dict)
    join: Join | None = None
    watching: bool = False
    """It waits on cells: for a condition, or for a fork's items."""
    verdict: Outcome | None = None
    """How its state finishes, once that is settled. It goes on when its children have ended."""

    @property
    def interruptible(self) -> bool:
        """Whether it is blocked in a state that a cancellation may cut short."""
        state = self.step.state
        blocked = self.operation is not None or bool(self.children) or self.watching
        return blocked and isinstance(state, Blocking) and not (state.shielded or state.once)

    @property
    def must_go_on(self) -> bool:
        """Whether it has come to a state that starts even after a cancellation."""
        state = self.step.state
        return isinstance(state, Blocking) and (state.shielded or (state.once and self.again))

    def count_visit(self) -> None:
        if (counts := self.visits.get(self.step.id)) is None:
            self.visits[self.step.id] = [1, 0]
        elif self.again:
            counts[1] += 1
        else:
            counts[0], counts[1] = counts[0] + 1, 0
        self.again = False

    def visit_path(self) -> str:
        """Names this visit to this state. Other frames' progress has no bearing on it."""
        visit, attempt = self.visits[self.step.id]
        path = f"{self.path}{self.step.id}#{visit}" if visit > 1 else self.path + self.step.id
        return f"{path}~{attempt}" if attempt else path

    def adopt(self, routine: Routine, suffix: str = "", slot: int = 0) -> Frame:
        """A new child of the `call` or `fork` that this frame is in."""
        state = self.step.state
        sharing, cleanup = (
            (state.scope, state.cleanup) if type(state) is Call else ("nested", False)
        )
        if sharing == "shared":
            scope = self.scope
        else:
            scope = Scope(outer=self.scope) if sharing == "nested" else Scope(caller=self.scope)
        path, depth = f"{self.visit_path()}{suffix}/", self.depth + (sharing == "fresh")
        child = Frame(path, routine, routine.start, scope, self, slot, depth)
        child.cleanup, child.title = self.cleanup or cleanup, routine.title or self.title
        self.children[slot] = child
        return child

    def once_frame(self) -> Frame | None:
        """The nearest frame, from this one up, that is in a `once` state."""
        frame: Frame | None = self
        while frame and not getattr(frame.step.state, "once", False):
            frame = frame.parent
        return frame
