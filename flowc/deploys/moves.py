"""The proof that one run can move, and what is to be written if it can.

The run's journal is replayed against the new graph. It must take the same results in the same
order, and come to rest waiting for the same things. Its state is then one that the new graph has
made itself, so no variable can be missing or ill-typed, and no step can have been skipped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode
from flowc.compiler.ir.semantics.faults import Fault
from flowc.deploys.approvals import check_approvals
from flowc.deploys.retracing import Obstacle, Retracer, Tracer, named
from flowc.engine.archive import Archive
from flowc.engine.errors import Refused
from flowc.engine.inbox import check_signal
from flowc.engine.interpreter.frames import Operation, key_of
from flowc.engine.interpreter.passages import BLOCKED
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.migrations import amended, migration, original_inputs
from flowc.engine.replay import Replica, replay_with_rewinds
from flowc.engine.stores.protocol import Launch, Message
from flowc.engine.views import question_of
from flowc.flows import Flow
from flowc.runtime.launching import program_for


@dataclass(frozen=True, slots=True)
class Move:
    launch: Launch
    program: Program
    entry: Entry
    snapshot: bytes | None


def plan(archive: Archive, run_id: str, flow: Flow, now: float) -> Move | None:
    """None if the run has that graph already. Raises `Obstacle` if it cannot move."""
    replica = archive.replica(run_id)
    old, was = replica.interpreter.program, replica.launch
    if was.entry not in flow.ir.flows or flow._chosen not in (None, was.entry):
        raise Obstacle(f"it is a run of another flow, {was.flow}")
    new = program_for(flow._program, was.entry, was.settings)
    if (new.digest, str(flow.folder)) == (old.digest, was.settings["folder"]):
        return None
    if was.origin:
        raise Obstacle("it is a fork, whose start is a saved state that only its own graph fits")

    launch, entries = _launch_on(new, flow, was), archive.journal(replica)
    then = Tracer(old, was).through(entries)
    today = Retracer(new, launch, then).retrace(amended(entries))
    _check_waits(then, today)
    _check_keys(then, amended(entries))
    check_approvals(then, today)

    hashes = old.module.hash(), new.module.hash()
    inputs = _reworded_inputs(then, today, original_inputs(entries))
    entry = migration(len(entries) + 1, now, hashes, today.changed, inputs)
    moved = replay_with_rewinds(new, launch, [*entries, entry])
    _check_signals(moved)
    try:
        encode(entry.value)
    except Fault as fault:
        raise Obstacle(f"what its finished steps were asked cannot be stored: {fault}") from None
    return Move(launch, new, entry, moved.snapshot_if_due("waiting"))


def _launch_on(program: Program, flow: Flow, launch: Launch) -> Launch:
    try:
        inputs = program.input_check(launch.entry)(launch.inputs)
    except Fault as fault:
        raise Obstacle(f"its inputs do not fit the new flow: {fault}") from None
    place = {"folder": str(flow.folder), "built": bool(flow.tools or flow._read_output)}
    return replace(launch, program=program.digest, inputs=inputs, settings=launch.settings | place)


def _check_waits(then: Tracer, today: Retracer) -> None:
    for id, old in then.pending.items():
        if (new := today.pending.get(id)) is None:
            raise today.astray(old)
        if _terms(old, then) != _terms(new, today):
            raise Obstacle(f"it waits at {named(new)}, whose terms the new graph changes")
    if extra := today.unmatched():
        raise today.inserted(extra[0])
    if _queued(then) != _queued(today):
        raise Obstacle("the new graph would already have taken a signal that is still queued")


def _terms(operation: Operation, run: Tracer) -> tuple[object, ...]:
    is_asked = operation.kind in ("answer", "signal")
    question = question_of(operation, run).to_json() if is_asked else None
    return operation.label, operation.digest, operation.due, question


def _queued(run: Tracer) -> set[int]:
    return {entry.seq for queue in run.signals.values() for entry in queue}


def _check_signals(moved: Replica) -> None:
    for name, queue in moved.interpreter.signals.items():
        for entry in queue:
            try:
                check_signal(moved, Message("signal", name, entry.value))
            except Refused as refusal:
                raise Obstacle(f"a queued signal does not fit the new graph: {refusal}") from None


def _check_keys(then: Tracer, entries: Sequence[Entry]) -> None:
    """A call that a resume has left out may be made again, and would have its old key."""
    tools, keys = then.program.module.tools, set(map(key_of, then.opened))
    for entry in entries:
        if entry.kind == "result" and entry.label in tools and key_of(entry.subject) not in keys:
            raise Obstacle(
                f"a resume took back its call of {entry.label} at `{entry.subject}`, whose "
                "idempotency key the new graph could use for another call"
            )


def _reworded_inputs(then: Tracer, today: Retracer, kept: dict[str, Json]) -> dict[str, Json]:
    """By today's paths, so that the run's trace goes on showing what was really asked."""
    old, new = (
        [passage for passage in run.passages or () if passage.outcome == BLOCKED]
        for run in (then, today)
    )
    asked = {passage.path: passage.value for passage in old}
    inputs = {}
    for passage in new:
        path = today.old_path(passage.path)
        if path != passage.path and path in kept:
            inputs[passage.path] = kept[path]
        elif path in asked and asked[path] != passage.value:
            inputs[passage.path] = asked[path]
    return inputs
