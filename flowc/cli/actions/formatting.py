"""What `flowc fmt` does with each file, and what it says of them."""

import codecs
import difflib
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from flowc.cli.shell import Exit, Shell
from flowc.cli.wording.phrases import counted
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.formatting import Unformattable, formatted
from flowc.dsl.source import MAX_BYTES, decode_source
from flowc.flows.flow_files import flow_files, read, replace

_STANDARD_INPUT = "<stdin>"
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class _Outcome:
    name: str
    before: str = ""
    after: str = ""
    problem: str | None = None
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def status(self) -> str:
        if self.problem is not None:
            return "refused"
        return "unchanged" if self.before == self.after else "changed"


def fmt(shell: Shell, paths: Sequence[str], *, writes: bool, diff: bool) -> Exit:
    statuses, entries = [], []
    for outcome in _outcomes(paths, writes):
        statuses.append(outcome.status)
        if shell.as_json:
            entries.append(_entry(outcome, writes, diff))
        else:
            _tell(shell, outcome, writes, diff)
    if shell.as_json:
        shell.results.write_json(entries)
    elif list(paths) != ["-"]:
        shell.messages.say(_summary(statuses, writes))
    if "refused" in statuses:
        return Exit.REFUSED
    return Exit.FAILED if "changed" in statuses and not writes else Exit.OK


def _outcomes(paths: Sequence[str], writes: bool) -> Iterator[_Outcome]:
    seen: set[str] = set()
    for given in dict.fromkeys(paths):
        if given == "-":
            yield _format(None, writes)
            continue
        for found in flow_files(Path(given)):
            if isinstance(found, OSError):
                yield _refused(str(found.filename), found.strerror)
            elif (real := os.path.realpath(found)) not in seen:
                seen.add(real)
                yield _format(found, writes)


def _format(path: Path | None, writes: bool) -> _Outcome:
    name = str(path or _STANDARD_INPUT)
    try:
        before = read(path, MAX_BYTES + 1) if path else sys.stdin.buffer.read(MAX_BYTES + 1)
        after = _saved_like(before, formatted(decode_source(before, name)))
        if path and writes and after != before:
            replace(path, after)
    except CompileError as error:
        return _Outcome(name, problem=error.diagnostics[0].message, diagnostics=error.diagnostics)
    except OSError as error:
        return _refused(name, error.strerror)
    except Unformattable as error:
        return _refused(name, error)
    return _Outcome(name, before.decode(), after.decode())


def _refused(name: str, reason: object) -> _Outcome:
    return _Outcome(name, problem=f"cannot format {name}: {reason}")


def _saved_like(original: bytes, text: str) -> bytes:
    """With the original's byte-order mark, and the line end of its first line."""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    line_end = _LINE_END.search(original)
    return mark + text.encode().replace(b"\n", line_end[0] if line_end else b"\n")


def _tell(shell: Shell, outcome: _Outcome, writes: bool, diff: bool) -> None:
    if outcome.diagnostics:
        shell.diagnose(outcome.diagnostics)
    elif outcome.problem:
        shell.complain(outcome.problem)
    elif writes and outcome.name == _STANDARD_INPUT:
        if outcome.after:
            shell.results.write(outcome.after)
    elif outcome.status == "changed" and diff:
        shell.results.write(_diff(outcome))
    elif outcome.status == "changed":
        shell.messages.say(f"{'Formatted' if writes else 'Would format'} {outcome.name}")


def _entry(outcome: _Outcome, writes: bool, diff: bool) -> dict[str, object]:
    entry: dict[str, object] = {"file": outcome.name, "status": outcome.status}
    if outcome.problem:
        entry["error"] = outcome.problem
        entry["diagnostics"] = [each.to_json() for each in outcome.diagnostics]
    elif diff:
        entry["diff"] = _diff(outcome)
    elif writes and outcome.name == _STANDARD_INPUT:
        entry["text"] = outcome.after
    return entry


def _diff(outcome: _Outcome) -> str:
    # `str.splitlines` would also cut at form feeds and the like, which `patch` does not.
    before, after = (io.StringIO(text).readlines() for text in (outcome.before, outcome.after))
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(before, after, outcome.name, outcome.name)
    )


def _summary(statuses: list[str], writes: bool) -> str:
    wording = {
        "changed": "formatted" if writes else "would change",
        "unchanged": "already formatted",
        "refused": "refused",
    }
    totals = [
        f"{counted(statuses.count(status), 'file')} {words}"
        for status, words in wording.items()
        if status in statuses
    ]
    return f"{', '.join(totals) or 'No .flow files found'}."
