"""The spans of a run that have ended and are yet to be sent, as read from its journal.

Ids come from the run and the step's path, so any process can name a parent that has yet to end.
A step that is resumed after a failure ends again, and each of its endings is a span.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Final, TypeAlias

from flowc.engine.stores.protocol import FINISHED
from flowc.engine.traces import StepRecord, steps_around
from flowc.engine.views import Run

Ledger: TypeAlias = dict[str, list[tuple[str, float]]]
"""By path, the status and the end of each span that has been sent."""

_RUN: Final = ""


@dataclass(frozen=True, slots=True)
class Span:
    id: int
    parent_id: int | None
    step: StepRecord | None
    """None for the run itself."""
    status: str
    start: float
    end: float


def trace_id_of(run: Run) -> int:
    return _digest(run, "", 16)


def unsent_spans(run: Run, steps: list[StepRecord], ended_at: float, ledger: Ledger) -> list[Span]:
    """Parents come before their children. They are all entered in the ledger."""
    spans: list[Span] = []
    seen: Counter[tuple[str, str, float]] = Counter()
    # By path, which of its endings a step has come to, or will.
    turns: dict[str, int] = {}
    fresh: list[tuple[str, int, StepRecord | None, float]] = []
    for path, step, status, start, end in _lives(run, steps, ended_at):
        sent = ledger.get(path, [])
        turns[path] = len(sent)
        if end is None:
            continue
        same = [turn for turn, ending in enumerate(sent) if tuple(ending) == (status, end)]
        if (repeat := seen[path, status, end]) < len(same):
            turns[path] = same[repeat]
        else:
            resumed_at = sent[-1][1] if sent else start
            fresh.append((path, len(sent), step, min(max(start, resumed_at), end)))
            ledger[path] = [*sent, (status, end)]
        seen[path, status, end] += 1

    for path, turn, step, start in fresh:
        parent_id = None
        if step:
            *_, parent = _RUN, *(outer for outer in steps_around(path) if outer in turns)
            parent_id = _span_id(run, parent, turns[parent])
        elif turn:  # A trace has one root.
            parent_id = _span_id(run, _RUN, 0)
        status, end = ledger[path][turn]
        spans.append(Span(_span_id(run, path, turn), parent_id, step, status, start, end))
    return spans


def _lives(
    run: Run, steps: list[StepRecord], ended_at: float
) -> Iterator[tuple[str, StepRecord | None, str, float, float | None]]:
    """Each path, its step, its status, its start, and its end if it has had one."""
    last = round(ended_at, 6) if run.status in FINISHED else None
    yield _RUN, None, run.status, run._launch.at, last
    for step in steps:
        end = last if step.seconds is None else round(step.started_at + step.seconds, 6)
        yield step.path, step, step.status, max(step.started_at, run._launch.at), end


def _span_id(run: Run, path: str, turn: int) -> int:
    return _digest(run, f"{turn} {path}", 8)


def _digest(run: Run, text: str, size: int) -> int:
    """The time of its launch tells a run from another that had its id, or is in another store."""
    name = f"{run.id}\0{run._launch.at!r}\0{text}"
    return int.from_bytes(blake2b(name.encode(), digest_size=size).digest())
