"""Starting a new run from a moment of an old one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Final

from flowc.compiler.ir.effects import CLOSE_SESSION_EFFECT
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode, plain
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.semantics.wording import listing, quote, suggestion, type_name
from flowc.compiler.ir.states import OK, Fork
from flowc.engine import sharing
from flowc.engine.archive import Archive
from flowc.engine.errors import Conflict, Refused
from flowc.engine.holdings import Parcel, hold, unpacked
from flowc.engine.interpreter.frames import Frame, Operation
from flowc.engine.interpreter.snapshots import capture
from flowc.engine.journal import Entry
from flowc.engine.migrations import amended, latest_move
from flowc.engine.rehearsals import Arrival, Halter, Scout
from flowc.engine.replay import taken_back
from flowc.engine.stores.protocol import Launch, Origin, Store
from flowc.stdlib.teams.paths import paths_shown_as

_ERROR_KEYS: Final = {"kind", "message", "blames", "since"}


@dataclass(frozen=True, slots=True)
class _Moment:
    """An old run, stopped just before a step."""

    launch: Launch
    entries: list[Entry]
    path: str
    interpreter: Halter
    frame: Frame


def fork(
    archive: Archive,
    run_id: str,
    at: str,
    values: Mapping[str, Json] | Parcel,
    new_id: str,
    now: float,
    model: str | None = None,
) -> str:
    """Store a run that goes on from just before the step `at`, with some variables changed.

    It is `waiting`, and due at once. Resuming it sets it going.
    """
    moment = _moment_before(archive, run_id, at)
    _refuse_old_answers(moment)
    changes, media = unpacked(values)
    for name, value in changes.items():
        _assign(moment, name, value)
    launch = replace(
        moment.launch,
        id=new_id,
        at=now,
        settings=moment.launch.settings | ({"model": model} if model else {}),
        origin=Origin(run_id, moment.path, _starting_state(moment, now)),
    )
    store = archive.store
    with store.transaction():
        if created := store.create(launch, moment.interpreter.program.text):
            store.share_media(run_id, new_id)
            hold(store, new_id, media)
            store.release(new_id, "waiting", now)
    if not created:
        raise Conflict(f"run {new_id} already exists. Give the fork an id of its own.")
    return new_id


def variables_at(archive: Archive, run_id: str, at: str) -> dict[str, Json]:
    """What `fork` can change at that step, with the values that the run had there."""
    holders = _holders(_moment_before(archive, run_id, at))
    return {name: scope[name] for name, scope in holders.items()}


def discard_unstarted(store: Store, run_id: str) -> None:
    """Take back a fork whose first resume was refused, as for a missing key."""
    with store.transaction():
        info = store.info(run_id)
        if info and info.status == "waiting" and not store.entries(run_id):
            store.delete([run_id])


# Finding the step


def _moment_before(archive: Archive, run_id: str, at: str) -> _Moment:
    replica = archive.replica(run_id)
    program, launch = replica.interpreter.program, replica.launch
    entries = list(amended(archive.journal(replica)))
    path, *others = paths_shown_as(at, (entry.subject for entry in entries)) or [at]
    if others:
        raise _ambiguous(launch, at, [path, *others])
    scout = Scout(program, launch, path.removesuffix("!")).through(entries)
    arrival = _only_arrival(scout, launch, at)
    halter = Halter(program, launch, arrival)
    return _Moment(launch, entries, arrival.path, halter, halter.halt(entries))


def _only_arrival(scout: Scout, launch: Launch, at: str) -> Arrival:
    match scout.found:
        case [arrival]:
            return arrival
        case []:
            since = f" since it was forked from {launch.origin.run}" if launch.origin else ""
            steps = listing(sorted(scout.names)) or "none"
            raise Refused(
                f"run {launch.id} has not come to a step `{at}`{since}"
                f"{suggestion(at, scout.names)}; it came to {steps}"
            )
        case arrivals:
            raise _ambiguous(launch, at, [arrival.path for arrival in arrivals])


def _ambiguous(launch: Launch, at: str, paths: list[str]) -> Refused:
    return Refused(f"run {launch.id} came to `{at}` more than once; choose one of {listing(paths)}")


def _refuse_old_answers(moment: _Moment) -> None:
    """From before a migration, a fork may go another way, to steps that were not compared."""
    taken = moment.interpreter.seq
    kept, skipped = moment.entries[:taken], moment.entries[taken : latest_move(moment.entries)]
    is_before = any(entry.kind != "migration" for entry in skipped)
    if is_before and (answers := [it.subject for it in kept if it.label == "flowc.answer"]):
        raise Refused(
            f"run {moment.launch.id} was migrated after {moment.path}, so the answer to "
            f"{answers[0]} might let the new graph do what the person did not see. Fork at "
            f"{answers[0]} to ask again, or at a step since the migration."
        )


# Changing variables


def _holders(moment: _Moment) -> dict[str, Scope]:
    """The author's variables that the step can read, each with the scope that it belongs to."""
    if _caller_of_agent(moment):
        return {}
    holders: dict[str, Scope] = {}
    scope: Scope | None = moment.frame.scope
    while scope is not None:
        holders = {name: scope for name in scope if name[0] not in "$@"} | holders
        scope = scope.outer
    return holders


def _caller_of_agent(moment: _Moment) -> Frame | None:
    """If the step is part of an agent's conversation, the frame that called the agent."""
    graphs = moment.interpreter.program.module.graphs
    for frame in _upwards(moment.frame):
        if (role := graphs[frame.routine.name].role) != "body":
            return frame.parent if role == "agent" else None
    return None


def _assign(moment: _Moment, name: str, value: Json) -> None:
    if caller := _caller_of_agent(moment):
        raise Refused(
            f"{moment.path} is in the middle of an agent's conversation, where there is no "
            f"variable to set; to change `{name}`, fork at {caller.visit_path()}"
        )
    holders = _holders(moment)
    if name not in holders:
        there = f"the variables there are {listing(sorted(holders))}" if holders else "none is set"
        raise Refused(
            f"there is no variable `{name}` at {moment.path}{suggestion(name, holders)}; {there}"
        )
    try:
        holders[name][name] = _fitted(moment, holders[name], name, plain(value))
    except Fault as fault:
        raise Refused(f"cannot set `{name}`: {fault}") from None


def _fitted(moment: _Moment, holder: Scope, name: str, value: Json) -> Json:
    """Only a parameter's type is in the IR. Any other variable is judged by its value."""
    module = moment.interpreter.program.module
    for frame in _upwards(moment.frame):
        flow = module.flows.get(frame.routine.name) if frame.scope is holder else None
        if flow and (parameter := flow.parameters.fields.get(name)):
            return build_check(parameter.type, module.types, "the value")(value)
    old = holder[name]
    kinds = {type(old), type(value)}
    if len(kinds) > 1 and type(None) not in kinds and kinds != {int, float}:
        raise Fault("Invalid", f"expected {type_name(old)}, got {quote(value)}")
    return value


# Making the snapshot


def _starting_state(moment: _Moment, now: float) -> dict[str, Json]:
    moment.interpreter.pause(moment.frame, list(_results_to_keep(moment)), now)
    state = capture(moment.interpreter)
    for operation in state["pending"]:
        operation["began_at"] = now
    for signal in state["signals"]:
        signal["seq"] = 0
    for frame in state["frames"]:
        frame["last_seq"], frame["blocked_at"] = 0, frame["blocked_at"] and now
    try:
        packed: dict[str, Json] = _blameless(sharing.pack(state))
        encode([[[packed]]])  # A store or a recording wraps it.
    except (Fault, RecursionError):
        raise Refused(f"a variable at {moment.path} is nested too deeply to be stored") from None
    return packed


def _results_to_keep(moment: _Moment) -> Iterator[Entry]:
    """Calls that were in flight at that moment, and went on to succeed, are not made twice."""
    interpreter, gone = moment.interpreter, taken_back(moment.entries)
    successes = {
        entry.subject: entry
        for entry in moment.entries
        if entry.outcome == OK and entry.seq not in gone and interpreter.expects(entry)
    }
    for id, entry in successes.items():
        if _keeps_its_result(interpreter.pending[id], moment.frame):
            yield entry


def _keeps_its_result(operation: Operation, arrived: Frame) -> bool:
    # Closing a session also wakes the next call, by a signal that a fork does not keep.
    if operation.kind != "effect" or operation.label == CLOSE_SESSION_EFFECT:
        return False
    shared = set(_upwards(arrived))
    if once := operation.frame.once_frame():
        # The rest of a `once` block would run a second time. With no result, a person is asked.
        return once is operation.frame or once in shared
    # A rival's result would end the race before the chosen step had started.
    meeting = next(frame for frame in _upwards(operation.frame) if frame in shared)
    return not _is_a_race(meeting)


def _is_a_race(frame: Frame) -> bool:
    """A fork also takes its `first` in order to end background work, which never ends by itself."""
    if not (frame.join and frame.join.first):
        return False
    states = (child.step.state for child in frame.children.values())
    return not any(isinstance(it, Fork) and it.until == Const(value=False) for it in states)


def _blameless(value: Json) -> Json:
    """Errors point at entries of the old journal, whose numbers the new one will use again."""
    if type(value) is list:
        return [_blameless(item) for item in value]
    if type(value) is not dict:
        return value
    copy = {key: _blameless(item) for key, item in value.items()}
    if value.keys() >= _ERROR_KEYS:
        copy["since"] = 0
        if type(copy["blames"]) is list:  # Or else it refers to a list that was written earlier.
            copy["blames"] = []
    return copy


def _upwards(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.parent
