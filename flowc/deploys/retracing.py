"""Giving a new graph the results that a run got under its old one.

A result goes to the operation that has its id, and only if that asks for the same thing. So every
path, question id and idempotency key stays as it is. The exception is a finished conversation with
a model, which may have been reworded: its answer stands.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

from flowc.compiler.ir.effects import (
    DECIDE_EFFECT,
    EMIT_EFFECT,
    LINEUP_EFFECT,
    MODEL_EFFECT,
    RECALL_EFFECT,
    REMEMBER_EFFECT,
    SAVE_SESSION_EFFECT,
    SCREEN_EFFECT,
    VALIDATE_EFFECT,
    WARN_EFFECT,
)
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.wording import quote
from flowc.compiler.ir.states import ERROR, OK, Wait
from flowc.compiler.ir.types import BOOL, Exactly, Types
from flowc.compiler.ir.walk import nodes
from flowc.deploys.dependence import with_types
from flowc.engine.errors import StoreError
from flowc.engine.interpreter.core import Command
from flowc.engine.interpreter.frames import Frame, Operation, Outcome
from flowc.engine.interpreter.program import Program, Step
from flowc.engine.journal import Entry
from flowc.engine.rehearsals import Rehearsal
from flowc.engine.stores.protocol import Launch

_MAY_BE_REWORDED: Final = {
    MODEL_EFFECT,
    LINEUP_EFFECT,
    SAVE_SESSION_EFFECT,
    RECALL_EFFECT,
    EMIT_EFFECT,
    WARN_EFFECT,
}
_FOLLOW_A_PROMPT: Final = {
    SCREEN_EFFECT: "value",
    VALIDATE_EFFECT: "value",
    DECIDE_EFFECT: "arguments",
    REMEMBER_EFFECT: None,
}
"""These may differ only in this argument, and only in a reworded conversation that is over."""
_NAMESAKE: Final = re.compile(r"_[0-9a-f]{4}\b")
"""Steps of one name are told apart by a hash of their text, which rewording changes."""


class Obstacle(Exception):
    """Why a run cannot move."""


@dataclass(frozen=True, slots=True)
class Opening:
    """An operation, and where each frame from its own up to the root was when it opened."""

    operation: Operation
    stack: tuple[tuple[Frame, Step], ...]
    types: Types

    @property
    def written(self) -> tuple[Frame, Step]:
        """The step in the source that it is part of."""
        return next((it for it in self.stack if it[1].state.position), self.stack[0])

    @property
    def question(self) -> str | None:
        state = self.stack[0][1].state
        return state.question if isinstance(state, Wait) else None

    @property
    def is_approval(self) -> bool:
        """An `input` counts too, if it offers a choice: a yes or a no, or one of some values."""
        state = self.stack[0][1].state
        if not isinstance(state, Wait) or state.until != "answer":
            return False
        return state.question != "input" or any(
            node == BOOL or isinstance(node, Exactly)
            for part in with_types([state.type], self.types)
            for node in nodes(part)
        )


class Tracer(Rehearsal):
    """Notes each operation that a run opens, and each result that it takes."""

    def __init__(self, program: Program, launch: Launch) -> None:
        super().__init__(program, launch)
        self.passages = []
        self.opened: dict[str, Opening] = {}
        self.taken: dict[int, Entry] = {}

    def is_live(self, frame: Frame) -> bool:
        parents = ((it, it.parent) for it in _upwards(frame))
        return all(not parent or parent.children.get(it.slot) is it for it, parent in parents)

    def _block(self, frame: Frame) -> Outcome | None:
        finished = super()._block(frame)
        for operation in filter(None, (frame.operation, frame.deadline)):
            stack = tuple((it, it.step) for it in _upwards(frame))
            self.opened[operation.id] = Opening(operation, stack, self.program.module.types)
        return finished

    def _receive(self, operation: Operation, entry: Entry) -> None:
        self.taken[entry.seq] = replace(entry, subject=operation.id)
        super()._receive(operation, entry)


class Retracer(Tracer):
    """Follows a run that has been traced, on another graph."""

    def __init__(self, program: Program, launch: Launch, then: Tracer) -> None:
        super().__init__(program, launch)
        self.changed: list[Entry] = []
        """The entries that have another id or digest here."""
        self._then = then
        self._old_paths: dict[str, str] = {}
        self._conversations: set[tuple[Frame, str]] = set()
        self._followers: list[Opening] = []

    def retrace(self, entries: Sequence[Entry]) -> Self:
        """Raises `Obstacle` unless it takes the very results that the run took."""
        copies = [replace(entry) for entry in entries if entry.kind != "migration"]
        try:
            self.through(copies)
        except StoreError:
            self._check_taken()
            raise Obstacle("the new graph would not have taken the run's steps") from None
        self._check_taken()
        for opening in self._followers:
            frame, step = opening.written
            is_over = not self.is_live(frame) or frame.step.name != step.name
            if not (is_over and (frame, step.name) in self._conversations):
                raise Obstacle(
                    f"{described(step, step.name)} was checked with other text than it has now"
                )
        return self

    def expects(self, entry: Entry) -> bool:
        """It amends an entry that the new graph has reworded."""
        if entry.seq in self._then.taken and not super().expects(entry):
            old = self._then.opened.get(self._then.taken[entry.seq].subject)
            new = old and self._twin_of(old.operation)
            if old and new and self._allows_rewording(old, self.opened[new.id]):
                self._note_paths(old, self.opened[new.id])
                entry.subject, entry.digest = new.id, new.digest
                self.changed.append(entry)
        return super().expects(entry)

    def apply(self, entry: Entry) -> list[Command]:
        return [] if self.outcome else super().apply(entry)

    def old_path(self, path: str) -> str:
        return self._old_paths.get(path, path)

    def unmatched(self) -> list[Operation]:
        """What is open here, and never was in the run."""
        return [it for it in self.pending.values() if it.id not in self._then.opened]

    def inserted(self, operation: Operation) -> Obstacle:
        return Obstacle(f"{named(operation)} is new, and comes before where the run is waiting")

    def astray(self, old: Operation) -> Obstacle:
        """Why the new graph does not come to one of the run's operations."""
        if self.outcome and self.outcome[0] == ERROR:
            error = self.outcome[1]
            return Obstacle(
                f"the new graph would have failed at `{error.get('step', old.id)}`, with "
                f"{error['kind']}: {error['message']}"
            )
        opening = self._then.opened.get(old.id)
        if opening is None:
            return Obstacle("the new graph does a different amount of pure work on the way")
        what = "it waits at" if self._then.awaits(old) else "it has run"
        frame, step = opening.written
        graph = self.program.module.graphs.get(frame.routine.name)
        if not (graph and type(graph.states.get(step.id)) is type(step.state)):
            return Obstacle(f"{what} `{step.name}`, which is gone, renamed or in another block now")
        if twin := self.pending.get(old.id):
            return Obstacle(
                f"{what} {named(twin)} as {_asking(old)}, which is {_asking(twin)} in the new graph"
            )
        for extra in self.unmatched():
            if problem := extra.label == MODEL_EFFECT and _repair_in(extra.frame):
                return Obstacle(f"the answer of {named(extra)} does not fit any more. {problem}")
            return self.inserted(extra)
        return Obstacle(f"{what} `{old.id}`, which the new graph would not have come to")

    def _receive(self, operation: Operation, entry: Entry) -> None:
        old = self._then.opened.get(operation.id)
        if old and old.operation.label != operation.label:  # A digest is only of the arguments.
            raise self.astray(old.operation)
        try:
            if entry.outcome == OK and operation.kind in ("effect", "answer"):
                self._check_type(operation, entry.value)
        except Fault as fault:
            problem = f"what {named(operation)} gave does not fit its new type: {fault}"
            raise Obstacle(problem) from None
        super()._receive(operation, entry)

    def _check_type(self, operation: Operation, value: Json) -> None:
        """A tool's result is checked, and given its defaults, only where the tool runs."""
        module = self.program.module
        if tool := module.tools.get(operation.label):
            if build_check(tool.returns, module.types, "the result")(value) != value:
                raise Fault("Invalid", "it lacks a field")
        elif check := operation.frame.step.check:
            check(value)

    def _check_taken(self) -> None:
        for seq, entry in self._then.taken.items():
            if seq not in self.taken or self.old_path(self.taken[seq].subject) != entry.subject:
                if opening := self._then.opened.get(entry.subject):
                    raise self.astray(opening.operation)
                raise Obstacle("the new graph does a different amount of pure work on the way")
        for seq in self.taken.keys() - self._then.taken.keys():
            raise Obstacle(f"the new graph would have waited at `{self.taken[seq].subject}` too")

    def _twin_of(self, old: Operation) -> Operation | None:
        if twin := self.pending.get(old.id):
            return twin
        if old.label != MODEL_EFFECT:
            return None
        name = _NAMESAKE.sub("", old.id)
        return next((it for it in self.unmatched() if _NAMESAKE.sub("", it.id) == name), None)

    def _allows_rewording(self, old: Opening, new: Opening) -> bool:
        label, asked = new.operation.label, new.operation.subject
        if label != old.operation.label or new.question != old.question:
            return False
        if label == MODEL_EFFECT:
            self._conversations.add((new.written[0], new.written[1].name))
        elif label in _FOLLOW_A_PROMPT:
            self._followers.append(new)
            text = _FOLLOW_A_PROMPT[label]
            is_of_a_tool = label == DECIDE_EFFECT and asked["kind"] == "tool"
            return not is_of_a_tool and (
                text is None or old.operation.subject | {text: None} == asked | {text: None}
            )
        return label in _MAY_BE_REWORDED or (new.question == "input" and not new.is_approval)

    def _note_paths(self, old: Opening, new: Opening) -> None:
        olds, news = old.operation.id.split("/"), new.operation.id.split("/")
        for depth in range(1, len(news) + 1):
            self._old_paths["/".join(news[:depth])] = "/".join(olds[:depth])


def named(operation: Operation) -> str:
    """An open operation, with its place in the source."""
    steps = [frame.step for frame in _upwards(operation.frame)]
    step = next((step for step in steps if step.state.position), steps[0])
    return described(step, operation.id.removesuffix("!"))


def described(step: Step, name: str) -> str:
    place = step.state.position
    return f"`{name}` ({place.file}:{place.line})" if place else f"`{name}`"


def _asking(operation: Operation) -> str:
    return f"{operation.label.removeprefix('flowc.')}({quote(operation.subject)})"


def _repair_in(frame: Frame) -> Json:
    """What an agent has told its model is wrong with an answer."""
    return frame.scope.get("feedback", "").removesuffix(" Please answer again.")


def _upwards(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.parent
