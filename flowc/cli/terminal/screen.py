"""A run's progress on a terminal: lines that stay, above a few that are redrawn."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from rich.console import Group
from rich.live import Live
from rich.text import Text

from flowc.cli.terminal.channels import Channel, Line, styled
from flowc.cli.terminal.progress import Progress
from flowc.cli.terminal.relay import relayed
from flowc.cli.wording.phrases import duration
from flowc.engine.events import Event

_FRAME_SECONDS = 0.1
_MOST_STEPS = 8
_STREAM_LINES = 8
"""Shared among the steps that are streaming."""
_SPINNER, _ASCII_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", ".oOo"


class Screen:
    """Events only take note. A thread draws them in batches, so a fast run is not held up."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._console = channel, channel.console
        self._ascii_only = self._console.options.ascii_only
        self._progress = Progress(self._ascii_only)
        self._backlog: list[Line] = []
        self._live: Live | None = None
        self._is_lent = False
        self._lock = threading.RLock()
        self._closed = threading.Event()

    @contextmanager
    def showing(self) -> Iterator[None]:
        threading.Thread(target=self._keep_drawing, name="flowc-screen", daemon=True).start()
        try:
            with relayed(self._channel, self._overhear):
                yield
        finally:
            self.close()

    def on_event(self, event: Event) -> None:
        with self._lock:
            if line := self._progress.take(event):
                self._backlog.append(line)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Keep still, and keep the news for later, while a person reads and types."""
        with self._lock:
            self._settle()
            self._is_lent = True
        try:
            yield
        finally:
            self._is_lent = False

    def close(self) -> None:
        with self._lock:
            if not self._closed.is_set():
                self._closed.set()
                self._backlog += self._progress.unlisted()
                self._settle()

    def _overhear(self, text: str) -> None:
        with self._lock:
            self._backlog.append([text])
            if self._closed.is_set():
                self._print_backlog()

    def _keep_drawing(self) -> None:
        while not self._closed.wait(_FRAME_SECONDS):
            with self._lock:
                if not (self._is_lent or self._closed.is_set()):
                    self._draw()

    def _draw(self) -> None:
        if self._live is None:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        self._live.update(Group(*map(self._fitted, self._under_way())), refresh=True)
        self._print_backlog()

    def _settle(self) -> None:
        if self._live:
            self._live.update(Group())
            self._live.stop()
            self._live = None
        self._print_backlog()

    def _print_backlog(self) -> None:
        backlog, self._backlog = self._backlog, []
        self._channel.say_lines(backlog)

    def _under_way(self) -> Iterator[Text]:
        running, now = self._progress.running, time.monotonic()
        shown = list(islice(running.values(), _MOST_STEPS))
        lines_each = _STREAM_LINES // max(sum(bool(step.streamed) for step in shown), 1)
        frames = _ASCII_SPINNER if self._ascii_only else _SPINNER
        spinner = frames[int(now / _FRAME_SECONDS) % len(frames)]
        for step in shown:
            elapsed = duration(now - step.started_at)
            yield styled([(f"{spinner} ", "cyan"), *step.title, (f"  {elapsed}", "dim")])
            if said := step.streamed.strip():
                wrapped = styled([(said, "dim")]).wrap(
                    self._console, max(self._console.width - 5, 10)
                )
                yield from (Text("    ") + line for line in wrapped[-lines_each:])
        if len(running) > len(shown) or self._progress.finished > _MOST_STEPS:
            yield Text(f"  {len(running):,} running, {self._progress.finished:,} done", "dim")

    def _fitted(self, line: Text) -> Text:
        """A line that wrapped would not be wholly erased."""
        line.truncate(self._console.width - 1, overflow="crop" if self._ascii_only else "ellipsis")
        return line
