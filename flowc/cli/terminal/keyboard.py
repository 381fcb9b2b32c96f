"""Reading from a terminal in a way that can be cancelled.

A thread blocked in `input` cannot be: it would stay, and take the next question's answer.
"""

import asyncio
import os
import shlex
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from flowc.cli.actions.values import read_text
from flowc.engine.errors import Refused

_LINE_LIMIT = 4096
"""A terminal drops, without a word, whatever is typed beyond it."""


def is_attended() -> bool:
    """Whether standard input is a terminal that this process is free to read."""
    if os.name != "posix" or not sys.stdin.isatty():
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # It is not the controlling terminal, so job control does not apply.
        return True


def forget_typing() -> None:
    """What was typed before a question appeared is no answer to it."""
    import termios

    with suppress(termios.error):
        termios.tcflush(sys.stdin.fileno(), termios.TCIFLUSH)


async def read_line() -> str:
    """Raises `EOFError` at Ctrl-D, and `Refused` for a line that did not arrive intact."""
    loop, descriptor, ready = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
    try:
        line = os.read(descriptor, _LINE_LIMIT)
    except OSError:  # The terminal has gone.
        raise EOFError from None
    if not line.endswith(b"\n"):
        raise EOFError
    if len(line) == _LINE_LIMIT:
        raise Refused("that is more than a terminal takes on one line; use @PATH to read a file")
    return os.fsdecode(line).strip()


def editor() -> str | None:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or None


async def edited(text: str, suffix: str, terminal: TextIO) -> str:
    with tempfile.TemporaryDirectory(prefix="flowc-") as folder:
        file = Path(folder, f"answer{suffix}")
        file.write_text(text + "\n", "utf-8")
        process = await asyncio.create_subprocess_shell(
            f"exec {editor()} {shlex.quote(str(file))}", stdout=terminal, stderr=terminal
        )
        try:
            status = await process.wait()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
            raise
        if status:
            raise Refused(f"the editor exited with status {status}")
        return read_text(file, "the edit").removesuffix("\n")
