"""What happened in a run, step by step, as found by replaying its journal."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import ERROR, OK, UNWIND
from flowc.engine.events import StepKind
from flowc.engine.interpreter.passages import BLOCKED, Passage
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.migrations import amended, original_inputs
from flowc.engine.replay import replay_with_rewinds, taken_back
from flowc.engine.spending import Spending, Usage, add_spending, model_of
from flowc.engine.steps import describe, summary_of
from flowc.engine.stores.protocol import Launch
from flowc.engine.views import shown, variables_of

_VISIT = re.compile(r"[#~].*")
_END_OF_A_STEP = re.compile(r"[/\[]")


@dataclass(slots=True)
class StepRecord:
    """One attempt at one step."""

    path: str
    step: str
    kind: StepKind
    function: str
    flow: str
    """The flow that the step is written in."""
    agent: str | None
    file: str | None
    line: int | None
    started_at: float
    input: Json = None
    status: Literal["completed", "failed", "cancelled", "unfinished"] = "unfinished"
    seconds: float | None = None
    output: Json = None
    error: str | None = None
    usage: Usage = field(default_factory=Usage)
    """With that of all the steps inside it."""


@dataclass(slots=True)
class Pass:
    """A pass of a `for` or a `loop`, or a machine's stay in a state."""

    count: int
    state: str | None
    at: float


@dataclass(slots=True)
class StepTotal:
    attempts: int
    seconds: float
    usage: Usage


@dataclass(slots=True)
class Trace:
    variables: dict[str, Json]
    steps: list[StepRecord]
    loops: dict[str, list[Pass]]
    by_step: dict[str, StepTotal]
    by_agent: dict[str, Usage]
    """An agent's own requests and tool calls, without those of the agents that it calls."""
    by_model: dict[str, Usage]
    """By the model that answered, which may be a fallback."""


def trace_of(program: Program, launch: Launch, entries: Sequence[Entry]) -> Trace:
    replica = replay_with_rewinds(program, launch, entries, recording=True)
    passages, gone = replica.interpreter.passages or [], taken_back(entries)
    entries = amended(entries)
    spent = spending_by_path(entries, gone)
    steps = _steps_in(passages, program, original_inputs(entries))
    for record in steps:
        record.usage = Usage.of(spent.get(record.path, {}))
    steps += _attempts_taken_back([e for e in entries if e.seq in gone], steps)
    steps.sort(key=lambda record: record.started_at)
    agents = {record.path: record.function for record in steps if record.kind == "agent"}
    return Trace(
        variables_of(replica),
        steps,
        _loops_in(passages),
        _totals_of(steps, launch.entry, entries),
        _usage_by(lambda entry: _innermost(agents, entry.subject), entries),
        _usage_by(lambda entry: model_of(entry.spent or {}), entries),
    )


def _attempts_taken_back(entries: Sequence[Entry], steps: Sequence[StepRecord]) -> list[StepRecord]:
    """Calls that were made before the run failed and was resumed, which a replay passes over."""
    later, records = {record.path: record for record in steps}, []
    for entry in entries:
        if not entry.spent and entry.label != MODEL_EFFECT:
            continue
        name = _VISIT.sub("", entry.subject.rpartition("/")[2])
        kind: StepKind = "model" if entry.label == MODEL_EFFECT else "tool"
        blank = StepRecord(entry.subject, name, kind, entry.label, "", None, None, None, entry.at)
        failed, began_at = entry.outcome == ERROR, entry.began_at or entry.at
        record = replace(
            later.get(entry.subject, blank),
            status="failed" if failed else "completed",
            started_at=began_at,
            seconds=entry.at - began_at,
            output=None if failed else shown(entry.value),
            error=summary_of(entry.value) if failed else None,
            usage=Usage.of(entry.spent or {}),
        )
        records.append(record)
    return records


def _steps_in(
    passages: Sequence[Passage], program: Program, inputs: dict[str, Json]
) -> list[StepRecord]:
    """In the order in which they started."""
    records: dict[str, StepRecord] = {}
    for passage in passages:
        known = describe(passage.step, program.module)
        if known is None or passage.began_at is None:
            continue
        if passage.path not in records:
            position = passage.step.state.position
            records[passage.path] = StepRecord(
                passage.path,
                passage.step.id,
                *known,
                flow=passage.frame.routine.name.partition("/")[0].removeprefix("entry:"),
                agent=known[1] if known[0] == "agent" else passage.frame.title,
                file=position.file if position else None,
                line=position.line if position else None,
                started_at=passage.began_at,
            )
        if passage.outcome == BLOCKED and passage.path in inputs:
            passage.value = inputs[passage.path]
        _record(passage, records[passage.path])
    return list(records.values())


def _record(passage: Passage, record: StepRecord) -> None:
    outcome, value = passage.outcome, passage.value
    if outcome == BLOCKED:
        record.input = shown(value[0] if record.kind == "fork" else value)
        return
    record.started_at = passage.began_at or record.started_at  # Later, if the run was resumed.
    record.seconds = passage.at - record.started_at
    if outcome == OK:
        record.status, record.output = "completed", shown(value)
    elif outcome == UNWIND:
        record.status = "cancelled"
    else:
        record.status, record.error = "failed", summary_of(value) if outcome == ERROR else outcome


def _loops_in(passages: Sequence[Passage]) -> dict[str, list[Pass]]:
    """A loop that its frame comes to again, as an inner one does, is `name#2` the second time."""
    loops: dict[str, list[Pass]] = {}
    starts: Counter[str] = Counter()
    for passage in passages:
        if (note := passage.note) and note["event"] == "pass":
            path = passage.frame.path + passage.step.name
            starts[path] += note["count"] == 1
            instance = f"{path}#{starts[path]}" if starts[path] > 1 else path
            loops.setdefault(instance, []).append(
                Pass(note["count"], note.get("state"), passage.at)
            )
    return loops


def spending_by_path(entries: Sequence[Entry], gone: set[int]) -> dict[str, Spending]:
    """A call that was taken back has a record of its own, but still counts for those around it."""
    spent: dict[str, Spending] = {}
    for entry in entries:
        if entry.spent:
            own = () if entry.seq in gone else (entry.subject,)
            for path in (*steps_around(entry.subject), *own):
                add_spending(spent.setdefault(path, {}), entry.spent)
    return spent


def steps_around(path: str) -> Iterator[str]:
    """`a[1]/b` is in `a`."""
    return (path[: end.start()] for end in _END_OF_A_STEP.finditer(path))


def _innermost(names: dict[str, str], path: str) -> str | None:
    around = [names[outer] for outer in steps_around(path) if outer in names]
    return around[-1] if around else None


def _usage_by(name_of: Callable[[Entry], str | None], entries: Sequence[Entry]) -> dict[str, Usage]:
    totals: dict[str, Spending] = {}
    for entry in entries:
        if entry.spent and (name := name_of(entry)):
            add_spending(totals.setdefault(name, {}), entry.spent)
    return {name: Usage.of(spent) for name, spent in totals.items()}


def _totals_of(
    steps: Sequence[StepRecord], entry_flow: str, entries: Sequence[Entry]
) -> dict[str, StepTotal]:
    """For the steps that the author wrote. An agent's requests count toward its call."""
    grouped: dict[str, list[StepRecord]] = {}
    names: dict[str, str] = {}
    for record in steps:
        if record.line is not None:
            name = _name_in_totals(record, entry_flow)
            grouped.setdefault(name, []).append(record)
            names[record.path] = name
    spent: dict[str, Spending] = {name: {} for name in grouped}
    for entry in entries:
        if entry.spent:
            paths = (*steps_around(entry.subject), entry.subject)
            for name in {names[path] for path in paths if path in names}:
                add_spending(spent[name], entry.spent)
    return {
        name: StepTotal(len(records), _seconds_of(records), Usage.of(spent[name]))
        for name, records in grouped.items()
    }


def _name_in_totals(record: StepRecord, entry_flow: str) -> str:
    """An agent reaches a callee through a routine named `ROLE:NAME`, or `ROLE:NAME:VARIANT`."""
    if record.flow == entry_flow:
        return record.step
    owner = ":".join(record.flow.split(":")[:2])
    callee, dot, option = record.step.partition(".")
    if ":" in owner and owner.endswith((f":{callee}", f".{callee}")):
        return owner + dot + option
    return f"{owner}.{record.step}"


def _seconds_of(records: Sequence[StepRecord]) -> float:
    # A recursive step holds its own repeats, whose time it already counts.
    paths = {record.path for record in records}
    outermost = (record for record in records if paths.isdisjoint(steps_around(record.path)))
    return sum(record.seconds or 0 for record in outermost)
