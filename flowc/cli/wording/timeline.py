"""A run's journal, as a person would tell it."""

import re

from flowc.cli.terminal.channels import Line, Part
from flowc.cli.wording.phrases import brief, counted, duration
from flowc.compiler.ir.effects import EMIT_EFFECT, MODEL_EFFECT, WARN_EFFECT
from flowc.compiler.ir.semantics.wording import clip
from flowc.compiler.ir.states import ERROR, OK
from flowc.engine.journal import Entry
from flowc.engine.views import History
from flowc.stdlib.teams.paths import shown_path

HEADINGS = ("AT", "STEP", "WHAT", "TOOK", "RESULT")

_FIRST, _LAST = 15, 35
_LONGEST_RESULT = 80
# A signal has an entry of its own for when it was sent, and another for when a step took it.
_INTERNAL = ("flowc.pause", "flowc.signal")
_TIMEKEEPING = re.compile(r"(\.retry\.(jitter|pause)|/attempt/clock)[#~\d]*$")


def timeline(history: History) -> list[Line]:
    entries = [entry for entry in history.entries if _is_news(entry)]
    left_out = len(entries) - _FIRST - _LAST
    if left_out <= 1:
        return [_row(entry, history.started_at) for entry in entries]
    gap: Line = ["...", "", "", "", (f"{counted(left_out, 'more step')}; --json has all", "dim")]
    rows = [_row(entry, history.started_at) for entry in entries[:_FIRST] + entries[-_LAST:]]
    return [*rows[:_FIRST], gap, *rows[_FIRST:]]


def _is_news(entry: Entry) -> bool:
    if entry.label == WARN_EFFECT:
        return bool(entry.value)
    return entry.label not in _INTERNAL and not _TIMEKEEPING.search(entry.subject)


def _row(entry: Entry, started_at: float) -> Line:
    at = (f"+{duration(entry.at - started_at)}", "dim")
    by = f" by {entry.by}" if entry.by else ""
    match entry.kind:
        case "signal":
            return [at, entry.subject, f"signal{by}", "", brief(entry.value, _LONGEST_RESULT)]
        case "cancel":
            return [at, "", f"cancel{by}", "", ""]
        case "rewind":
            return [at, "", "resume", "", "back to the step that failed"]
        case "migration":
            graphs = f"graph {entry.value['from'][:8]} to {entry.value['to'][:8]}"
            return [at, "", "migrate", "", graphs]
        case _:
            what = entry.label.removeprefix("flowc.") + (" (late)" if entry.kind == "late" else "")
            took = duration(entry.at - (entry.began_at or entry.at))
            return [at, shown_path(entry.subject), what + by, (took, "dim"), _result(entry)]


def _result(entry: Entry) -> Part:
    value = entry.value
    if entry.outcome == ERROR:
        summary = " ".join(f"{value['kind']}: {value['message']}".split())
        return clip(summary, _LONGEST_RESULT), "red"
    if entry.outcome != OK:
        return entry.outcome, "yellow"
    if entry.label == "flowc.deadline":
        return "timed out", "red"
    if entry.label == EMIT_EFFECT:
        return f"{value['name']}: {brief(value['value'], _LONGEST_RESULT)}"
    if entry.label == MODEL_EFFECT:
        if called := ", ".join(call["name"] for call in value.get("calls", ())):
            return clip(f"calls {called}", _LONGEST_RESULT)
        value = value["text"]
    return "" if value is None else brief(value, _LONGEST_RESULT)
