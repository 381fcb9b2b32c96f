"""Writing to a pipe or a terminal, so that text stays text whoever wrote it."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Part: TypeAlias = str | tuple[str, str]
"""Some text, or some text and its Rich style."""
Line: TypeAlias = Sequence[Part]

# What can steer a terminal, or reorder the text that a person is asked to approve.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNLIMITED_WIDTH = 10_000


class Unwritable(Exception):
    """The result was ready, and could not be delivered."""


class Channel:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_terminal = stream.isatty()

    def write(self, text: str) -> None:
        """Data, ending in a newline. A pipe gets it exactly as it is."""
        text = defused(text) if self.is_terminal else text
        self._send(text if text.endswith("\n") else text + "\n")

    def write_json(self, value: Any) -> None:
        self.write(indented(value))

    def say(self, *parts: Part) -> None:
        self.say_lines([parts])

    def say_lines(self, lines: Iterable[Line], *, end: str = "\n") -> None:
        """Prose, which is styled on a terminal."""
        parts = [part for line in lines for part in ("\n", *line)][1:]
        if not parts:
            return
        if self.is_terminal:
            self.console.print(styled(parts), soft_wrap=True, end=end)
        else:
            self._send(defused("".join(p if isinstance(p, str) else p[0] for p in parts)) + end)

    def table(self, headings: Sequence[str], rows: Iterable[Line]) -> None:
        from rich.table import Table

        table = Table(box=None, pad_edge=False, header_style="dim")
        for heading in headings:
            table.add_column(heading, overflow="fold")
        for row in rows:
            table.add_row(*(styled([cell]) for cell in row))
        with self.console.capture() as drawn:
            self.console.print(table)
        self._send("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()))

    @property
    def width(self) -> int:
        return self.console.width if self.is_terminal else _UNLIMITED_WIDTH

    @cached_property
    def console(self) -> Console:
        from rich.console import Console

        width = None if self.is_terminal else _UNLIMITED_WIDTH
        return Console(file=self.stream, force_terminal=self.is_terminal, width=width)

    def _send(self, text: str) -> None:
        try:
            self.stream.write(text)
            self.stream.flush()
        except OSError as error:
            # What is left in the buffer would fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
            if not isinstance(error, BrokenPipeError):
                raise Unwritable(f"cannot write the output: {error.strerror}") from error


def reserve_standard_output() -> None:
    """Leave `sys.stdout` as the only way to standard output, for the life of the process.

    Descriptor 1, which subprocesses and C libraries write to, then leads to standard error.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller. The lowest free descriptor is its.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, closefd=False))
    sys.stdout = duplicate(sys.stdout)
    os.dup2(2, 1)


def duplicate(stream: TextIO) -> TextIO:
    """The same destination by a private descriptor. Pipes and files get UTF-8 in any locale."""
    encoding = stream.encoding if stream.isatty() else "utf-8"
    return os.fdopen(os.dup(stream.fileno()), "w", encoding=encoding, errors="backslashreplace")


def defused(text: str) -> str:
    """Control characters are spelled as JSON spells them, so JSON stays valid."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def styled(line: Line) -> Text:
    from rich.text import Text

    return Text.assemble(
        *(defused(part) if isinstance(part, str) else (defused(part[0]), part[1]) for part in line)
    )


def indented(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
