"""What a run's events add up to: the steps under way, and lines worth keeping."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from flowc.cli.terminal.channels import Line
from flowc.cli.wording.phrases import brief, duration, warning
from flowc.compiler.ir.effects import (
    ALLOWANCE_EFFECT,
    DECIDE_EFFECT,
    EMIT_EFFECT,
    LINEUP_EFFECT,
    NOW_EFFECT,
    RANDOM_EFFECT,
    SCOPES_EFFECT,
    UUID_EFFECT,
    WARN_EFFECT,
)
from flowc.compiler.ir.semantics.wording import clip
from flowc.engine import events
from flowc.stdlib.teams.paths import shown_path

_INSTANT = (
    *(EMIT_EFFECT, WARN_EFFECT, NOW_EFFECT, RANDOM_EFFECT, UUID_EFFECT),
    *(ALLOWANCE_EFFECT, DECIDE_EFFECT, LINEUP_EFFECT, SCOPES_EFFECT),
)
_MOST_ALIKE = 10
"""How many items of a map, or passes of a loop, get a line of their own."""
_STREAM_HEAD, _STREAM_TAIL = 100, 2_000
_REPETITION = re.compile(r"\[\d+\]|[#~]\d+")


@dataclass(slots=True)
class RunningStep:
    title: Line
    started_at: float = field(default_factory=time.monotonic)
    streamed: str = ""
    """What its model has said so far, without the middle if that is long."""


class Progress:
    def __init__(self, ascii_only: bool) -> None:
        self._tick, self._cross, self._bullet = tuple("+x*" if ascii_only else "✓✗•")
        self.running: dict[str, RunningStep] = {}
        self._endings: Counter[tuple[str, str]] = Counter()

    @property
    def finished(self) -> int:
        return self._endings.total()

    def take(self, event: events.Event) -> Line | None:
        """The line that the event leaves behind, if any."""
        match event:
            case events.StepStarted(kind="agent" | "flow" | "fork"):
                pass  # The steps inside it speak for it.
            case events.StepStarted() if event.function not in _INSTANT:
                self.running[event.path] = RunningStep(_title(event.path, event.function))
            case events.TextStreamed() if step := self.running.get(event.path):
                said = step.streamed + event.text
                step.streamed = said[:_STREAM_HEAD] + said[_STREAM_HEAD:][-_STREAM_TAIL:]
            case events.StepFinished() | events.StepCancelled() if event.path in self.running:
                return self._end(event)
            case events.Emitted():
                return [(f"{self._bullet} ", "magenta"), f"{event.name}: {brief(event.value, 500)}"]
            case events.Warned():
                return warning(event)
        return None

    def unlisted(self) -> Iterator[Line]:
        for (step, ending), count in self._endings.items():
            if count > _MOST_ALIKE:
                yield [(f"  {step}: {count - _MOST_ALIKE:,} more {ending}", "dim")]

    def _end(self, event: events.StepFinished | events.StepCancelled) -> Line | None:
        step = self.running.pop(event.path)
        title = step.title
        line: Line
        if isinstance(event, events.StepCancelled):
            ending, line = "cut short", [("- ", "dim"), *title, ("  cut short", "dim")]
        elif event.error:
            error = clip(" ".join(event.error.split()), 200)
            ending, line = "failed", [(f"{self._cross} ", "red"), *title, (f"  {error}", "red")]
        else:
            gist = clip(" ".join(step.streamed[:_STREAM_HEAD].split()), 50)
            note = f"  {duration(event.seconds)}  {gist}".rstrip()
            ending, line = "finished", [(f"{self._tick} ", "green"), *title, (note, "dim")]
        alike = (_REPETITION.sub("", shown_path(event.path)), ending)
        self._endings[alike] += 1
        return line if self._endings[alike] <= _MOST_ALIKE else None


def _title(path: str, function: str) -> Line:
    path, name = shown_path(path), function.removeprefix("flowc.")
    return [path] if _REPETITION.sub("", path).endswith(name) else [path, (f" {name}", "cyan")]
