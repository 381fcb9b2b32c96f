"""Taking a failed run back to the step that failed.

The journal is only ever appended to, so a `rewind` entry lists the entries to leave out: those that
the error blames, and those that happened only because of them.
"""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import OK
from flowc.engine.errors import Refused
from flowc.engine.journal import Entry
from flowc.engine.migrations import amended, latest_move
from flowc.engine.replay import Replica, replay_with_rewinds, taken_back
from flowc.engine.stores.protocol import Store

Prospect: TypeAlias = Literal["goes on", "needs force", "fails again"]


def rewind(store: Store, failed: Replica, at: float, force: bool) -> tuple[Replica, Entry]:
    """The run as it is after the rewind, and the entry that says so."""
    interpreter, launch = failed.interpreter, failed.launch
    assert interpreter.outcome
    error: dict[str, Json] = interpreter.outcome[1]
    entries = store.entries(launch.id)
    consequences = _consequences(failed, entries, set(error["blames"]))
    if not force:
        # With nothing to blame the error comes again, and so no entry is left out.
        _refuse_reactions(failed, consequences if error["blames"] else entries[error["since"] :])
        if _reopens_answers(entries, set(error["blames"])):
            raise Refused(
                f"run {launch.id} would go back to before its migration, where an earlier answer "
                "may let the new graph do what the person did not see; pass --force (force=True) "
                "to go on from the failed step anyway."
            )
    left_out = sorted({*error["blames"], *(entry.seq for entry in consequences)})
    entry = Entry(interpreter.seq + 1, at, "rewind", value=left_out)
    replica = replay_with_rewinds(interpreter.program, launch, [*entries, entry])
    replica.unsaved = math.inf  # No earlier snapshot is of any use now.
    return replica, entry


def prospect(store: Store, failed: Replica) -> Prospect:
    """What would come of resuming the run."""
    assert failed.interpreter.outcome
    blames = set(failed.interpreter.outcome[1]["blames"])
    if not blames:
        return "fails again"
    entries = store.entries(failed.launch.id)
    has_reacted = _reactions(failed, _consequences(failed, entries, blames))
    return "needs force" if has_reacted or _reopens_answers(entries, blames) else "goes on"


def _reopens_answers(entries: Sequence[Entry], blames: set[int]) -> bool:
    moved = latest_move(entries)
    if min(blames, default=moved) >= moved:
        return False
    return any(it.label == "flowc.answer" and it.seq not in blames for it in entries[:moved])


def _consequences(failed: Replica, entries: Sequence[Entry], blames: set[int]) -> list[Entry]:
    """Rehearse the run without the blamed results, and see which others it never comes to."""
    rehearsal = Replica.begin(failed.interpreter.program, failed.launch)
    interpreter, gone = rehearsal.interpreter, taken_back(entries)
    latest_rewind = max((entry.seq for entry in entries if entry.kind == "rewind"), default=0)
    late_failures = []
    for entry in amended(entries):
        if entry.seq in gone:
            continue
        if entry.kind == "late" and entry.outcome != OK:
            late_failures.append(entry)
        elif entry.seq not in blames:
            rehearsal.offer(entry)
        elif operation := interpreter.pending.get(entry.subject):
            # Work that merely waited for the failed step's place under a limit is no consequence.
            interpreter.vacate(operation)
    unreached = (entry for entry in interpreter.spares.values() if entry.seq > latest_rewind)
    return [*unreached, *late_failures]


def _reactions(failed: Replica, entries: Sequence[Entry]) -> list[str]:
    tools = failed.interpreter.program.module.tools
    return [e.label for e in entries if e.cleanup and e.kind == "result" and e.label in tools]


def _refuse_reactions(failed: Replica, entries: Sequence[Entry]) -> None:
    if called := _reactions(failed, entries):
        raise Refused(
            f"run {failed.launch.id} has already reacted to its error: a catch, finally or undo "
            f"called {', '.join(dict.fromkeys(called))}. That cannot be taken back; pass --force "
            "(force=True) to go on from the failed step anyway."
        )
