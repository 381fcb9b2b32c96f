"""Running a recording against today's source.

The pinned graph and today's go through the journal side by side. After each entry they must have
the same calls open. Calls are paired by what they ask for, so a step's name does not matter.
"""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import OK
from flowc.engine.interpreter.core import PAUSE
from flowc.engine.interpreter.frames import Operation
from flowc.engine.journal import Entry
from flowc.engine.rehearsals import Straightener
from flowc.flows import Flow
from flowc.recordings import differences
from flowc.recordings.differences import Difference
from flowc.recordings.players import Call, Player
from flowc.recordings.recording import MISFITS, Recording
from flowc.runtime.launching import program_for

SPARE_SLICES: Final = 250
"""How much more pure work than the run did is taken to be an endless loop."""


@dataclass(frozen=True, slots=True)
class Replay:
    """How today's source compares with a recorded run."""

    run_id: str
    steps: int
    """How many recorded results it took before it ended, or differed."""
    difference: Difference | None

    @property
    def matches(self) -> bool:
        return self.difference is None

    def assert_matches(self) -> None:
        __tracebackhide__ = True
        if not self.matches:
            raise AssertionError(str(self))

    def to_json(self) -> dict[str, Json]:
        difference = self.difference and asdict(self.difference)
        return {
            "id": self.run_id,
            "matches": self.matches,
            "steps": self.steps,
            "difference": difference,
        }

    def __bool__(self) -> bool:
        """So that `assert replay(...)` cannot pass by mistake."""
        return self.matches

    def __str__(self) -> str:
        steps = f"{self.steps:,} step{'' if self.steps == 1 else 's'}"
        if self.difference is None:
            return f"Run {self.run_id} matches: {steps}."
        return f"Run {self.run_id} differs after {steps}: {self.difference}"


def replay(recording: Recording | str | os.PathLike[str], flow: Flow) -> Replay:
    """Compare without calling any tool or model. Raises `Refused` for an unusable file."""
    if not isinstance(recording, Recording):
        recording = Recording.load(recording)
    launch = recording.launch
    name = launch.entry if launch.entry in flow.ir.flows and not flow._chosen else flow.name
    program = program_for(flow._program, name, launch.settings)
    try:
        inputs = launch.inputs if launch.origin else program.input_check(name)(launch.inputs)
    except Fault as fault:
        return Replay(launch.id, 0, differences.of_inputs(fault))

    entries = Straightener(recording.program, launch).through(recording.entries).applied
    then = Player(recording.program, launch)
    try:
        today = replace(launch, inputs=inputs, settings=launch.settings | {"entry": name})
        lockstep = _Lockstep(then, Player(program, today))
        difference = lockstep.follow(entries)
    except MISFITS:
        if launch.origin is None:
            raise
        return Replay(launch.id, 0, differences.of_origin(launch.origin))
    return Replay(launch.id, lockstep.steps, difference and _seen_from_here(difference, flow))


class _Lockstep:
    def __init__(self, then: Player, today: Player) -> None:
        self._then, self._today = then, today
        self._twins: dict[Operation, Operation] = {}
        self._slices_left = SPARE_SLICES
        self.steps = 0

    def follow(self, entries: Sequence[Entry]) -> Difference | None:
        for entry in entries:
            if difference := self._compare() or self._apply(entry):
                return difference
        if self._then.is_paused:  # It was recorded in the middle of its work.
            return None
        return self._compare() or differences.of_endings(self._then, self._today)

    def _apply(self, entry: Entry) -> Difference | None:
        then, today = self._then, self._today
        if entry.kind == "result" and entry.subject == PAUSE:
            then.go_on()
            today.go_on()
            self._slices_left += 1
            return None
        for call in today.unpaired() if entry.kind != "rewind" else ():
            if call.operation.kind == "deadline" and (call.operation.due or 0) < entry.at:
                return differences.of_missed_deadline(call)
        if entry.kind != "result":
            then.apply(entry)
            today.apply(entry)
            return None

        while then.is_paused and not then.interpreter.expects(entry):
            then.go_on()  # A rewind can shift where one slice ends and the next begins.
        operation = then.interpreter.pending[entry.subject]
        self._pair()
        while operation not in self._twins and self._work():
            self._pair()
        twin = self._twins.pop(operation, None)
        if twin is None or not today.is_open(twin):
            return differences.of_calls([Call.of(operation)], today.unpaired(), then, today)
        try:
            value = today.accepted(twin, entry.value) if entry.outcome == OK else entry.value
        except Fault as fault:
            return differences.of_result(Call.of(twin), fault)
        then.apply(entry)
        today.apply(replace(entry, subject=twin.id, digest=twin.digest, value=value))
        self.steps += 1
        return None

    def _compare(self) -> Difference | None:
        """Calls are compared at rest, since the two sides may do different amounts of pure work."""
        then, today = self._then, self._today
        if then.is_paused:
            return None
        while self._work():
            pass
        if today.is_paused:
            return differences.of_endless_work(today)
        self._pair()
        old, new = _without_deadlines(then.unpaired()), _without_deadlines(today.unpaired())
        return differences.of_calls(old, new, then, today) if old or new else None

    def _work(self) -> bool:
        if not (self._today.is_paused and self._slices_left):
            return False
        self._slices_left -= 1
        self._today.go_on()
        return True

    def _pair(self) -> None:
        self._pair_by(lambda call: (call.operation.id, call.content))
        self._pair_by(lambda call: call.content)

    def _pair_by(self, key: Callable[[Call], Hashable]) -> None:
        candidates: defaultdict[Hashable, deque[Call]] = defaultdict(deque)
        for new in self._today.unpaired():
            candidates[key(new)].append(new)
        for old in self._then.unpaired():
            if alike := candidates.get(key(old)):
                new = alike.popleft()
                self._twins[old.operation] = new.operation
                self._then.mark_paired(old)
                self._today.mark_paired(new)


def _without_deadlines(calls: list[Call]) -> list[Call]:
    """A deadline matters only if it passes."""
    return [call for call in calls if call.operation.kind != "deadline"]


def _seen_from_here(difference: Difference, flow: Flow) -> Difference:
    if difference.file and (file := flow.folder / difference.file).is_file():
        here = Path.cwd()
        shown = file.relative_to(here) if file.is_relative_to(here) else file
        return replace(difference, file=str(shown))
    return difference
