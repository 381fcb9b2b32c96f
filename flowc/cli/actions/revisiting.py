"""`export`, `replay`, `fork` and `prune`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from flowc import Engine, Refused, Run, recordings
from flowc.cli.actions.advancing import advance
from flowc.cli.actions.compiling import STANDARD_OUTPUT, load_with_warnings
from flowc.cli.actions.values import value_of
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal.channels import Line
from flowc.cli.wording.phrases import counted
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.wording import clip
from flowc.engine.archive import Archive
from flowc.recordings import Recording
from flowc.recordings.recording import source_of
from flowc.runtime.launching import valid

_DURATION = re.compile(r"([0-9]+(?:\.[0-9]+)?)(ms|[smhd])")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DIFF_STYLES = {"- ": "red", "+ ": "green"}


def export(shell: Shell, run_id: str, output: Path | None) -> None:
    with shell.engine() as engine:
        recording = engine.export(run_id)
    if output is None or str(output) in STANDARD_OUTPUT:
        shell.results.write(recording.text())
    elif output.suffix in (".flow", ".py") or _is_the_store(shell, output):
        raise Refused(f"-o {output} is the name of a source file or a store; choose another path")
    else:
        recording.save(output)


def replay(shell: Shell, name: str, file: str | None, flow_name: str | None) -> Exit:
    recording, source = _recording_and_source(shell, name)
    if file is None and source is None:
        command = shell.command("replay", name, "FILE")
        missing = f"cannot find {recording.source}" if recording.source else "it has no .flow file"
        raise Refused(f"run {recording.launch.id}: {missing}; name the file to compare: {command}")
    outcome = recordings.replay(
        recording, load_with_warnings(shell, file or str(source), flow_name)
    )
    if shell.as_json:
        shell.results.write_json(outcome.to_json())
    else:
        shell.results.say_lines(map(_coloured, str(outcome).split("\n")))
    return Exit.OK if outcome.matches else Exit.FAILED


def fork(
    shell: Shell, run_id: str, at: str, assignments: list[str], id: str | None, model: str | None
) -> NoReturn:
    with _archive(shell) as archive:
        values = _values(archive, valid(run_id), at, assignments)

    def move(engine: Engine) -> Run:
        run = engine.fork(run_id, at, values, id=id, model=model)
        if id is None and not (shell.as_json or shell.messages.is_terminal):
            shell.messages.say(f"Forked {run_id} as run {run.id}.")
        return run

    advance(shell, move)


def prune(shell: Shell, older_than: str, dry_run: bool) -> None:
    if not (age := _DURATION.fullmatch(older_than)):
        raise Refused(
            f"--older-than takes a number and a unit (s, m, h or d), such as 30d, "
            f"not {clip(older_than)!r}"
        )
    with shell.engine() as engine:
        run_ids = engine.prune(float(age[1]) * _SECONDS[age[2]], dry_run=dry_run)
    if shell.as_json:
        shell.results.write_json(run_ids)
        return
    shell.results.say_lines([run_id] for run_id in run_ids)
    shell.messages.say(
        f"{'Would delete' if dry_run else 'Deleted'} {counted(len(run_ids), 'run')}."
    )


@contextmanager
def _archive(shell: Shell) -> Iterator[Archive]:
    with shell.engine() as engine:
        yield engine._core.archive


def _is_the_store(shell: Shell, path: Path) -> bool:
    with _archive(shell) as archive, suppress(OSError):  # Either may be no file.
        return path.samefile(str(archive.store))
    return False


def _recording_and_source(shell: Shell, name: str) -> tuple[Recording, Path | None]:
    """The source is None if it is not to be found."""
    if os.path.isfile(name):  # noqa: PTH113 (`Path`'s can raise)
        recording = Recording.load(name)
        folders = [Path(), *Path(name).resolve().parents]
        places = [folder / recording.source for folder in folders] if recording.source else []
    else:
        with _archive(shell) as archive:
            if (launch := archive.store.launch(valid(name))) is None:
                raise Refused(f"there is no file {name}, and no run of that id in {archive.store}")
            recording = recordings.export(archive, name)
        source = source_of(recording.program.module, launch)
        places = [Path(os.path.relpath(source)), Path(source.name)] if source else []
    return recording, next(filter(os.path.isfile, places), None)


def _values(archive: Archive, run_id: str, at: str, assignments: list[str]) -> dict[str, Json]:
    """What a variable holds says how to read its new value. Whether that fits is for `fork`."""
    variables = recordings.variables_at(archive, run_id, at) if assignments else {}
    values: dict[str, Json] = {}
    for assignment in assignments:
        name, equals, word = assignment.partition("=")
        if not (name and equals):
            raise Refused(f"--set takes name=value, not `{clip(assignment)}`")
        if name in values:
            raise Refused(f"--set has {name} twice")
        schema = _schema_like(variables.get(name, ""))
        values[name] = value_of(word, schema, f"--set {name}")
    return values


def _schema_like(value: Json) -> dict[str, Json]:
    match value:
        case str():
            return {"type": "string"}
        case None:
            return {"anyOf": [{"type": "string"}, {}]}
        case bool():
            return {"type": "boolean"}
        case int() | float():
            return {"type": "number"}
        case _:
            return {"type": "array" if isinstance(value, list) else "object"}


def _coloured(line: str) -> Line:
    return [(line, _DIFF_STYLES.get(line[:2], ""))]
