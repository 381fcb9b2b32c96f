"""The work of `flowc diff`, and its wording."""

import difflib
import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Final

from flowc import Flow, Refused
from flowc.cli.actions.compiling import load_with_warnings
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal.channels import Line
from flowc.cli.wording.phrases import counted
from flowc.compiler.analysis.changes import Change
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.wording import clip
from flowc.compiler.ir.states import Position
from flowc.explaining.comparing import Comparison, compare
from flowc.explaining.explanations import place
from flowc.runtime.launching import valid

_Runs = list[tuple[str, str | None]]

_MARKS: Final = {
    "added": ("+ ", "bold green"),
    "removed": ("- ", "bold red"),
    "changed": ("~ ", "bold yellow"),
    "moved": ("~ ", "bold yellow"),
}
_TEXT_STYLES: Final = {"+": "green", "-": "red", " ": "dim"}
_INLINE: Final = 70


def diff(shell: Shell, old_name: str, new_name: str) -> Exit:
    old, new = _version(shell, old_name), load_with_warnings(shell, new_name, None)
    comparison = compare(old, new)
    runs: _Runs = []
    if old.ir.hash() != new.ir.hash() and _has_store(shell):
        from flowc.deploys import movable

        with shell.engine() as engine:
            runs = movable(engine, old.ir, new)
    if shell.as_json:
        shell.results.write_json(_to_json(comparison, runs))
    else:
        shell.results.say_lines([*_edits(comparison), *_consequences(comparison), *_runs(runs)])
    return Exit.FAILED if comparison.edits else Exit.OK


def _has_store(shell: Shell) -> bool:
    return shell.store is not None or Path(shell.store_name).exists()


def _version(shell: Shell, name: str) -> Flow:
    if os.path.exists(name) or name.endswith((".flow", ".json")):  # noqa: PTH110 (`Path`'s can raise)
        return load_with_warnings(shell, name, None)
    with shell.engine() as engine:
        archive = engine._core.archive
        if archive.store.launch(valid(name)) is None:
            raise Refused(f"there is no file {name}, and no run of that id in {archive.store}")
        return Flow(archive.replica(name).interpreter.program.module, Path())


def _to_json(comparison: Comparison, runs: _Runs) -> dict[str, Json]:
    def told(change: Change) -> dict[str, Json]:
        return {key: getattr(change, key) for key in ("action", "subject", "aspect", "old", "new")}

    return {
        "same": not comparison.edits,
        "changes": [
            told(change) | {"places": [*map(place, positions)]}
            for change, positions in comparison.edits.items()
        ],
        "consequences": [{"flow": flow} | told(change) for flow, change in comparison.consequences],
        "runs": [{"id": id, "movable": reason is None, "reason": reason} for id, reason in runs],
    }


def _edits(comparison: Comparison) -> Iterator[Line]:
    if not comparison.edits:
        yield ["No change of meaning."]
    places = {change: _places(positions) for change, positions in comparison.edits.items()}
    width = min(max(map(len, places.values()), default=0), 32)
    for change, where in places.items():
        headline, *details = _edit(change)
        yield [_MARKS[change.action], (f"{where:{width}}  " if width else "", "dim"), *headline]
        yield from (["    ", *line] for line in details)


def _places(positions: list[Position]) -> str:
    files = groupby(positions, lambda position: position.file)
    return " ".join(f"{file}:{','.join(str(it.line) for it in some)}" for file, some in files)


def _edit(change: Change) -> Iterator[Line]:
    action, subject, aspect, old, new, is_text, *_ = change
    if aspect is None:
        statement = clip(new or old or "", 100)
        yield [f"{action} ", (statement or subject, "bold")]
        return
    head: Line = [(subject, "bold"), f": {aspect} {action}"]
    if old is None and new is None:
        yield head
    elif old is None or new is None:
        value = old or new or ""
        yield head if value == "True" else [*head, f" ({'was ' if old else ''}{clip(value, 100)})"]
    elif old == new:
        yield [*head, ", in a part that is not shown"]
    elif (
        len(old + new) <= _INLINE
        and (old + new).isprintable()
        and not (is_text and " " in old + new)
    ):
        yield [*head, " from ", (old or '""', "red"), " to ", (new or '""', "green")]
    else:
        yield head
        yield from _text_diff(old, new)


def _text_diff(old: str, new: str) -> Iterator[Line]:
    before, after = old.split("\n"), new.split("\n")
    lines = list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]
    for line in lines:
        if line.startswith("@@"):
            yield [("  …", "dim")]
        else:
            yield [(f"{line[0]} {line[1:]}", _TEXT_STYLES[line[0]])]


def _consequences(comparison: Comparison) -> Iterator[Line]:
    for flow, group in groupby(comparison.consequences, lambda pair: pair[0]):
        yield []
        yield [(f"So {flow}", "bold blue")]
        for _, change in group:
            subject = (change.subject, "bold")
            if change.action == "added":
                yield ["  now reaches ", subject, (f"  ({change.new})", "dim")]
            elif change.action == "removed":
                yield ["  no longer reaches ", subject]
            else:
                limits = (change.new or "", "cyan"), (f"  (was {change.old})", "dim")
                yield ["  ", subject, ", at most: ", *limits]


def _runs(runs: _Runs) -> Iterator[Line]:
    if not runs:
        return
    free = sum(reason is None for _, reason in runs)
    yield []
    yield [(f"{free:,} of {counted(len(runs), 'waiting run')} could move", "bold blue")]
    width = max(len(id) for id, _ in runs)
    for id, reason in runs:
        verdict = ("could move", "green") if reason is None else (f"cannot: {reason}", "yellow")
        yield [f"  {id:{width}}  ", verdict]
