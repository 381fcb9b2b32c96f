"""What every command has: two channels, the common options, and one way to refuse."""

from __future__ import annotations

import gc
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from flowc.cli.terminal.channels import Channel, Line, Unwritable, duplicate
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.engine.errors import Refused
from flowc.engine.stores.places import DEFAULT_STORE, without_password

if TYPE_CHECKING:
    from flowc.runtime.engine import Engine

_GUTTER = re.compile(r"( *\d* \|| *-->| *= help:|)(.*)")


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    REFUSED = 2
    WAITING = 3
    INTERRUPTED = 130


class Common(TypedDict, total=False):
    """The options that a command passes on to `open_shell`."""

    as_json: bool
    store: str | None
    temporal: str | None


class Shell(NamedTuple):
    results: Channel
    messages: Channel
    as_json: bool
    store: str | None
    """None unless the user chose one."""
    temporal: str | None

    @property
    def store_name(self) -> str:
        return without_password(self.store or DEFAULT_STORE)

    def engine(self, **options: Any) -> Engine:
        from flowc.runtime.engine import Engine

        return Engine(self.store or DEFAULT_STORE, temporal=self.temporal, **options)

    def command(self, verb: str, *arguments: str, options: Iterable[str] = ()) -> str:
        """A command that can be pasted as it is."""
        flags = [*options, *self._store_flags()]
        if any(argument.startswith("-") for argument in arguments):
            return shlex.join(["flowc", verb, *flags, "--", *arguments])
        return shlex.join(["flowc", verb, *arguments, *flags])

    def complain(self, problem: object) -> None:
        self.messages.say(("error", "bold red"), f": {problem}")

    def diagnose(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.messages.say_lines(line for each in diagnostics for line in (*_coloured(each), [""]))

    def _store_flags(self) -> list[str]:
        """A password is never shown, so one from the environment is left to come from there."""
        has_password = self.store != self.store_name
        if not self.store or (has_password and self.store == os.environ.get("FLOWC_STORE")):
            return []
        return ["--store", self.store_name]


@contextmanager
def open_shell(
    as_json: bool = False, store: str | None = None, temporal: str | None = None
) -> Iterator[Shell]:
    """From here on `print` goes to standard error, as a tool may outlive the command."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
    messages = duplicate(sys.stderr) if sys.stderr.isatty() else sys.stderr
    shell = Shell(Channel(sys.stdout), Channel(messages), as_json, store or None, temporal or None)
    sys.stdout = sys.stderr
    try:
        yield shell
    except CompileError as error:
        shell.diagnose(error.diagnostics)
        sys.exit(Exit.REFUSED)
    except Refused as refusal:
        shell.complain(refusal)
        sys.exit(Exit.REFUSED)
    except Unwritable as error:
        shell.complain(error)
        sys.exit(Exit.FAILED)


def _coloured(diagnostic: Diagnostic) -> Iterator[Line]:
    alarm = "bold red" if diagnostic.severity == "error" else "bold yellow"
    headline, *details = str(diagnostic).split("\n")
    label, colon, message = headline.partition(":")
    yield [(label, alarm), (colon + message, "bold")]
    for detail in details:
        _, gutter, rest, _ = _GUTTER.split(detail, maxsplit=1)
        yield [(gutter, "bold blue"), (rest, alarm if gutter.strip() == "|" else "")]
