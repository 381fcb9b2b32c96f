"""A run's state, as a function of its journal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from flowc.compiler.ir.semantics.codec import decode, encode_unweighed
from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine import sharing
from flowc.engine.errors import StoreError
from flowc.engine.interpreter.core import PAUSE, Command, Interpreter
from flowc.engine.interpreter.program import Program
from flowc.engine.interpreter.snapshots import SNAPSHOT_VERSION, capture, restore
from flowc.engine.journal import Entry
from flowc.engine.migrations import amended
from flowc.engine.spending import Spending, add_spending
from flowc.engine.stores.protocol import Launch, Status, Store

MIN_ENTRIES_BETWEEN_SNAPSHOTS = 500
_SNAPSHOT_BYTES_PER_ENTRY: Final = 100
"""A big snapshot waits for more entries, so that writing snapshots costs a constant per entry."""
_MIN_ENTRIES_BEFORE_PARKING: Final = 20
_PARKING_BYTES_PER_ENTRY: Final = 5000
"""A parked run is sure to be read again, so it is saved if that costs less than one replay."""
_ENTRIES_PER_PAUSE: Final = 1000
"""A pause stands for a slice of pure work, which a replay must do again."""


@dataclass(slots=True)
class Replica:
    """The interpreter as of some entry, and what the entries so far add up to."""

    launch: Launch
    interpreter: Interpreter
    spent: Spending = field(default_factory=dict)
    snapshot_bytes: int = 0
    unsaved: float = 0
    """How many entries' worth of work a recovery would have to do after the last snapshot."""

    @classmethod
    def begin(cls, program: Program, launch: Launch, recording: bool = False) -> Replica:
        return cls.starting(at_rest(program, launch, recording), launch)

    @classmethod
    def starting(cls, interpreter: Interpreter, launch: Launch) -> Replica:
        """Set off an interpreter at rest. A fork's stays paused until its first entry."""
        if launch.origin is None:
            interpreter.begin(launch.inputs)
        return cls(launch, interpreter)

    def catch_up(self, entries: Sequence[Entry]) -> None:
        """Apply a whole journal, less what its rewinds took back."""
        gone = taken_back(entries)
        latest_rewind = max((entry.seq for entry in entries if entry.kind == "rewind"), default=0)
        for entry in amended(entries):
            self.count(entry)
            if entry.seq > latest_rewind:
                if entry.kind == "result" and not self.interpreter.expects(entry):
                    raise _mismatch(self, entry)
                self.interpreter.apply(entry)
            elif entry.seq not in gone:
                self.offer(entry)

    def apply(self, entry: Entry) -> list[Command]:
        self.count(entry)
        return self.interpreter.apply(entry)

    def offer(self, entry: Entry) -> None:
        """Apply an entry from before a rewind, or keep it until the run gets that far again."""
        if entry.kind not in ("result", "late"):
            self.interpreter.apply(entry)
        elif self.interpreter.expects(entry):
            self.interpreter.apply(replace(entry, kind="result"))
        elif entry.subject != PAUSE:
            self.interpreter.spares[entry.subject] = entry

    def count(self, entry: Entry) -> None:
        self.unsaved += _ENTRIES_PER_PAUSE if entry.subject == PAUSE else 1
        if entry.spent:
            add_spending(self.spent, entry.spent)

    def snapshot_if_due(self, status: Status | None) -> bytes | None:
        """`status` is the one that the run is let go with, if this commit lets it go."""
        if status == "waiting":
            least, bytes_per_entry = _MIN_ENTRIES_BEFORE_PARKING, _PARKING_BYTES_PER_ENTRY
        else:
            least, bytes_per_entry = MIN_ENTRIES_BETWEEN_SNAPSHOTS, _SNAPSHOT_BYTES_PER_ENTRY
        if self.unsaved < least or self.unsaved < self.snapshot_bytes // bytes_per_entry:
            return None
        state = {"spent": self.spent} | capture(self.interpreter)
        try:
            snapshot = encode_unweighed(sharing.pack(state))
        except (Fault, RecursionError):
            snapshot = b""  # It is too deep or too large to store. The journal alone will do.
        self.unsaved, self.snapshot_bytes = 0, len(snapshot)
        return snapshot or None


def recover(store: Store, program: Program, launch: Launch) -> Replica:
    """The run as the store has it now: its last snapshot, and the entries since."""
    replica = _from_snapshot(store.snapshot(launch.id), program, launch)
    entries = store.entries(launch.id, after=replica.interpreter.seq)
    if entries and entries[-1].seq != replica.interpreter.seq + len(entries):
        raise StoreError(f"the record of run {launch.id} is damaged: its journal has a gap")
    if any(entry.kind in ("rewind", "migration") for entry in entries):
        return replay_with_rewinds(program, launch, store.entries(launch.id))
    for entry in entries:
        if entry.kind == "result" and not replica.interpreter.expects(entry):
            raise _mismatch(replica, entry)
        replica.apply(entry)
    return replica


def replay_with_rewinds(
    program: Program, launch: Launch, entries: Sequence[Entry], recording: bool = False
) -> Replica:
    """From the very start, with no use of a snapshot."""
    replica = Replica.begin(program, launch, recording)
    replica.catch_up(entries)
    return replica


def at_rest(program: Program, launch: Launch, recording: bool = False) -> Interpreter:
    """An interpreter that has yet to take a step of this run."""
    if launch.origin is None:
        return Interpreter(program, program.module.flows[launch.entry].graph, launch.at, recording)
    interpreter = restore(program, sharing.unpack(launch.origin.state))
    interpreter.passages = [] if recording else None
    return interpreter


def taken_back(entries: Sequence[Entry]) -> set[int]:
    return {seq for entry in entries if entry.kind == "rewind" for seq in entry.value}


def _from_snapshot(snapshot: bytes | None, program: Program, launch: Launch) -> Replica:
    if not snapshot or (state := sharing.unpack(decode(snapshot)))["version"] != SNAPSHOT_VERSION:
        return Replica.begin(program, launch)
    return Replica(launch, restore(program, state), state["spent"], len(snapshot))


def _mismatch(replica: Replica, entry: Entry) -> StoreError:
    pending = replica.interpreter.pending
    found = "other arguments" if entry.subject in pending else ", ".join(pending) or "its end"
    return StoreError(
        f"run {replica.launch.id} does not replay as it ran: entry {entry.seq} of its journal is "
        f"the result of {entry.subject} ({entry.label}), where the graph has reached {found}"
    )
