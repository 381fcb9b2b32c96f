"""The tasks that a run's agents have set one another, as its journal has them."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from hashlib import blake2b
from typing import Literal

from flowc.compiler.ir.effects import EMIT_EFFECT
from flowc.compiler.ir.node import Json, frozen
from flowc.compiler.ir.semantics.codec import plain
from flowc.compiler.ir.states import OK
from flowc.engine.journal import Entry


@frozen
class Delegation:
    """One attempt to set a member a task: the request, and once it has ended, the response."""

    id: str
    _: KW_ONLY
    sender: str
    member: str
    task: str
    priority: Literal["low", "normal", "high"] = "normal"
    scope: str | None = None
    metadata: dict[str, str] | None = None

    status: Literal["running", "completed", "failed", "refused", "cancelled"]
    output: Json = None
    error: str | None = None
    seconds: float | None = None


def delegation_of(entry: Entry) -> Delegation | None:
    """A flow's own `emit` cannot pass for one, as it has only a name and a value."""
    is_emitted = entry.kind == "result" and entry.outcome == OK and entry.label == EMIT_EFFECT
    if not (is_emitted and "began_at" in entry.value):
        return None
    fields, frame = plain(entry.value["value"]), entry.subject.rpartition("/")[0]
    seconds = None if fields["status"] == "running" else entry.at - entry.value["began_at"]
    return Delegation(blake2b(frame.encode(), digest_size=5).hexdigest(), **fields, seconds=seconds)


def delegations_in(entries: Iterable[Entry]) -> list[Delegation]:
    """Each as it last stood, in the order in which they started."""
    return list({it.id: it for it in map(delegation_of, entries) if it}.values())
