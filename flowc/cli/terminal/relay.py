"""Stands between a terminal and whatever a flow's Python prints, subprocesses included."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flowc.cli.terminal.channels import Channel

_LONGEST_LINE = 65_536
_DRAIN_SECONDS = 0.5
"""A subprocess that lives on holds the pipe open, so its end cannot be waited for."""


@contextmanager
def relayed(messages: Channel, on_line: Callable[[str], None]) -> Iterator[None]:
    """Hand each line to `on_line`, from another thread. A pipe needs no such protection."""
    if not messages.is_terminal:
        yield
        return
    reading, writing = os.pipe()
    reader = threading.Thread(target=_read_lines, args=(reading, on_line), daemon=True)
    reader.start()
    _point_output_at(writing)
    os.close(writing)
    try:
        yield
    finally:
        _point_output_at(messages.stream.fileno())
        reader.join(_DRAIN_SECONDS)


def _point_output_at(descriptor: int) -> None:
    sys.stderr.flush()
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)


def _read_lines(descriptor: int, on_line: Callable[[str], None]) -> None:
    with os.fdopen(descriptor, errors="backslashreplace", newline="\n") as pipe:
        while line := pipe.readline(_LONGEST_LINE):
            # A progress bar redraws itself after a carriage return. Its last state is enough.
            on_line(line.rstrip("\r\n").rpartition("\r")[2])
