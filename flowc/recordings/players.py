"""One side of a replay: an interpreter, and the calls that it has made."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import orjson

from flowc.compiler.ir.effects import WARN_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.states import OK, End, Wait
from flowc.engine.interpreter.core import PAUSE, Start
from flowc.engine.interpreter.frames import Operation
from flowc.engine.interpreter.program import Program, Step
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.stores.protocol import Launch


@dataclass(frozen=True, eq=False)
class Call:
    """An operation, as it was when it opened."""

    operation: Operation
    what: str
    """The function, or the kind of question or wait."""
    written: Step
    """The step in the source that it is part of."""

    @classmethod
    def of(cls, operation: Operation) -> Call:
        frame = operation.frame
        state = frame.step.state
        asks = state.question if isinstance(state, Wait) and operation.kind == "answer" else None
        while frame.step.state.position is None and frame.parent:
            frame = frame.parent
        return cls(operation, asks or operation.label.removeprefix("flowc."), frame.step)

    @cached_property
    def content(self) -> tuple[str, str, bytes]:
        """All that the world sees of it. A warning quotes the names of steps, which may change."""
        label, subject = self.operation.label, self.operation.subject
        return label, self.what, canonical(None if label == WARN_EFFECT else subject)


class Player:
    def __init__(self, program: Program, launch: Launch) -> None:
        self.interpreter = Replica.begin(program, launch, recording=True).interpreter
        self.last_return: Step | None = None
        """The run itself may end in a wrapper, which has no place in the source."""
        self._unpaired: dict[Operation, Call] = {}
        self._checks: dict[str, Callable[[Json], Json]] = {}
        self._note(self.interpreter.pending.values())

    @property
    def is_paused(self) -> bool:
        """Whether it is in the middle of a long stretch of pure work."""
        return PAUSE in self.interpreter.pending

    def apply(self, entry: Entry) -> None:
        commands = self.interpreter.apply(entry)
        self._note(command.operation for command in commands if type(command) is Start)

    def go_on(self) -> None:
        """Do another slice of pure work, if there is any."""
        if pause := self.interpreter.pending.get(PAUSE):
            self.apply(pause.result(self.interpreter.seq, self.interpreter.now, OK, None))

    def accepted(self, operation: Operation, result: Json) -> Json:
        """A tool's result is checked where it runs, so for a replay it must be checked here."""
        name, module = operation.label, self.interpreter.program.module
        if operation.kind != "effect" or name not in module.tools:
            return result
        if name not in self._checks:
            returns = module.tools[name].returns
            self._checks[name] = build_check(returns, module.types, "the recorded result")
        return self._checks[name](result)

    def is_open(self, operation: Operation) -> bool:
        return self.interpreter.pending.get(operation.id) is operation

    def unpaired(self) -> list[Call]:
        """The open calls that the other side has not been seen to make, oldest first."""
        self._unpaired = {op: call for op, call in self._unpaired.items() if self.is_open(op)}
        return list(self._unpaired.values())

    def mark_paired(self, call: Call) -> None:
        del self._unpaired[call.operation]

    def _note(self, operations: Iterable[Operation]) -> None:
        self._unpaired |= {op: Call.of(op) for op in operations if op.kind != "pause"}
        passages = self.interpreter.passages or []
        for passage in passages:
            if type(passage.step.state) is End and passage.step.state.position:
                self.last_return = passage.step
        passages.clear()


def canonical(value: Json) -> bytes:
    """Unlike `==` this tells `true` from `1`, and like it, ignores the order of keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
