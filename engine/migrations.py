"""What a `migration` entry says of the entries before it.

A migrated run keeps its journal, which from then on is read against the new graph. A finished call
that the new graph words differently has another digest there, and perhaps another id. The journal
is only ever appended to, so the entry lists those, and a replay amends them as it reads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flowc.compiler.ir.node import Json
from flowc.engine import sharing
from flowc.engine.journal import Entry


def migration(
    seq: int, at: float, hashes: tuple[str, str], changed: Sequence[Entry], inputs: dict[str, Json]
) -> Entry:
    """`inputs` is, by path, what the steps that the new graph words differently really got."""
    value = {
        "from": hashes[0],
        "to": hashes[1],
        "amends": [[entry.seq, entry.subject, entry.digest] for entry in changed],
        "inputs": sharing.pack(inputs),
    }
    return Entry(seq, at, "migration", value=value)


def amended(entries: Sequence[Entry]) -> Sequence[Entry]:
    """A whole journal, as the graph that the run is now pinned to knows it."""
    changes = {
        seq: {"subject": subject, "digest": digest}
        for value in _migrations_in(entries)
        for seq, subject, digest in value["amends"]
    }
    if not changes:
        return entries
    return [replace(it, **changes[it.seq]) if it.seq in changes else it for it in entries]


def original_inputs(entries: Sequence[Entry]) -> dict[str, Json]:
    """By path, for the steps whose inputs a replay no longer works out as they were."""
    inputs: dict[str, Json] = {}
    for value in _migrations_in(entries):
        inputs = sharing.unpack(value["inputs"]) | inputs
    return inputs


def latest_move(entries: Sequence[Entry]) -> int:
    """Its number, or 0. A migration vouches only for what lay ahead of the run at that time."""
    return max((entry.seq for entry in entries if entry.kind == "migration"), default=0)


def _migrations_in(entries: Sequence[Entry]) -> Iterator[dict[str, Json]]:
    return (entry.value for entry in entries if entry.kind == "migration")
