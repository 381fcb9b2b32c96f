"""What was decided about a run's calls, as its journal has it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Final, Literal, TypeAlias

from flowc.compiler.ir.effects import DECIDE_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import plain
from flowc.compiler.ir.states import OK
from flowc.engine.journal import Entry

REFERRAL: Final = "referral"
"""The state, beside that effect, which puts the call to a person."""

Kind: TypeAlias = Literal["tool", "agent", "model"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """What one governor, hook or person said about one call."""

    role: Literal["governor", "before", "after", "person"]
    by: str | None
    """The name of the governor or the hook."""
    verdict: Literal["allow", "block", "rewrite", "ask", "replace"]
    kind: Kind
    callee: str
    step: str
    agent: str | None
    path: str
    at: float
    reason: str | None = None
    changes: dict[str, Json] | None = None
    """The arguments that a rewrite changed, with their new values."""
    result: Json = None
    """What a hook gave in place of the call's own."""


def decision_of(entry: Entry) -> Decision:
    return Decision(**plain(entry.value), path=entry.subject, at=entry.at)


def decisions_in(entries: Iterable[Entry]) -> list[Decision]:
    decisions: list[Decision] = []
    latest: dict[str, Decision] = {}
    for entry in entries:
        if entry.kind != "result" or entry.outcome != OK:
            continue
        frame, _, state = entry.subject.rpartition("/")
        if entry.label == DECIDE_EFFECT:
            latest[frame] = decision_of(entry)
            decisions.append(latest[frame])
        elif frame in latest and state.startswith(REFERRAL):
            decisions.append(_answered(latest[frame], entry))
    return decisions


def _answered(earlier: Decision, entry: Entry) -> Decision:
    said = plain(entry.value) if isinstance(entry.value, dict) else {}
    return replace(
        earlier,
        role="person",
        by=None,
        verdict="allow" if entry.value is True else "rewrite" if "edit" in said else "block",
        path=entry.subject,
        at=entry.at,
        reason=said.get("reject"),
        changes=said.get("edit"),
        result=None,
    )
