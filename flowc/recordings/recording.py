"""A run as one file, which needs no store and no source."""

from __future__ import annotations

import codecs
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import orjson
from pydantic import ValidationError

from flowc.compiler.ir.loading import load_module
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.semantics.codec import encode
from flowc.compiler.ir.verify import InvalidIR
from flowc.engine.archive import Archive
from flowc.engine.errors import Refused, StoreError
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.replay import replay_with_rewinds
from flowc.engine.stores.protocol import Launch, Origin
from flowc.engine.views import final_status
from flowc.recordings.layout import FORMAT, VERSION, SavedEntry, SavedOrigin, SavedRun

MISFITS = (LookupError, TypeError, ValueError, AttributeError, AssertionError)
"""What the interpreter raises when it is given a state or an entry that is not its graph's."""


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    """A run's graph, inputs and journal."""

    program: Program = field(repr=False)
    launch: Launch = field(repr=False)
    entries: list[Entry] = field(repr=False)
    source: str | None
    """The file that it was compiled from, relative to where it was exported."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Recording:
        """Raises `Refused`, with the cause, for a file that is damaged or is something else."""
        try:
            return _read(Path(path).read_bytes().removeprefix(codecs.BOM_UTF8))
        except OSError as error:
            raise Refused(f"cannot read {path}: {error.strerror}") from error
        except _Unusable as error:
            raise Refused(f"{path} {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        text = self.text()
        try:
            Path(path).write_bytes(text.encode())
        except OSError as error:
            raise Refused(f"cannot write {path}: {error.strerror}") from error

    def text(self) -> str:
        """What `save` writes."""
        launch, origin = self.launch, self.launch.origin
        saved = SavedRun(
            format=FORMAT,
            version=VERSION,
            id=launch.id,
            flow=launch.flow,
            source=self.source,
            status=_status_of(self),
            started_at=launch.at,
            settings=launch.settings,
            inputs=launch.inputs,
            origin=SavedOrigin(**asdict(origin)) if origin else None,
            journal=[
                SavedEntry(**{name: getattr(entry, name) for name in SavedEntry.model_fields})
                for entry in self.entries
            ],
            ir=orjson.loads(self.program.text),
        )
        layout = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        return orjson.dumps(saved.model_dump(), option=layout).decode()


def export(archive: Archive, run_id: str) -> Recording:
    """The run as it stands, finished or not."""
    replica = archive.replica(run_id)
    program, launch = replica.interpreter.program, replica.launch
    source, here = source_of(program.module, launch), Path.cwd()
    if source:
        source = source.relative_to(here) if source.is_relative_to(here) else Path(source.name)
    settings = {name: value for name, value in launch.settings.items() if name != "folder"}
    entries = archive.journal(replica)
    return Recording(
        program, replace(launch, settings=settings), entries, source.as_posix() if source else None
    )


def source_of(module: Module, launch: Launch) -> Path | None:
    """The `.flow` file that a stored run was compiled from, if it came from one."""
    for graph in reachable(module, module.flows[launch.entry].graph):
        for state in module.graphs[graph].states.values():
            if state.position:
                file = Path(launch.settings["folder"], state.position.file)
                return None if file.suffix == ".py" or file.name.startswith("<") else file
    return None


class _Unusable(Exception):
    """Its message follows the file's name."""


def _read(text: bytes) -> Recording:
    saved = _parse(text)
    try:
        program = Program(load_module(encode(saved.ir)))
    except InvalidIR as error:
        raise _Unusable(f"holds a graph that cannot be used: {error}") from None
    origin = Origin(**dict(saved.origin)) if saved.origin else None
    launch = Launch(
        saved.id, program.digest, saved.flow, saved.inputs, saved.settings, saved.started_at, origin
    )
    recording = Recording(program, launch, [Entry(**dict(e)) for e in saved.journal], saved.source)
    if damage := _damage_in(recording, saved.status):
        raise _Unusable(f"is damaged: {damage}")
    return recording


def _parse(text: bytes) -> SavedRun:
    try:
        data = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        verdict = "is damaged" if FORMAT.encode() in text[:100] else "is not a recording"
        raise _Unusable(f"{verdict}: it is not JSON ({error})") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise _Unusable("is not a recording: it is JSON, but not what `flowc export` writes")
    if data.get("version") not in range(1, VERSION + 1):
        raise _Unusable(
            f"is a recording of version {data.get('version')!r}, and this flowc reads up to "
            f"{VERSION}. If a newer flowc wrote it, upgrade."
        )
    try:
        return SavedRun.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise _Unusable(f"is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _damage_in(recording: Recording, status: str) -> str | None:
    """A recording must replay against its own graph, or a difference would prove nothing."""
    if recording.launch.entry not in recording.program.module.flows:
        return f"its graph has no flow called {recording.launch.entry}"
    if type(recording.launch.settings.get("timeout")) not in (type(None), int, float):
        return "its time-out is not a number"
    for seq, entry in enumerate(recording.entries, start=1):
        if entry.seq != seq:
            return f"entry {seq} of its journal is missing"
    try:
        reached = _status_of(recording)
    except StoreError as error:
        return str(error)
    except MISFITS as error:
        return f"its journal does not fit its graph ({error!r})"
    if reached != status:
        return f"it says that the run is {status}, but its journal leaves it {reached}"
    return None


def _status_of(recording: Recording) -> str:
    replica = replay_with_rewinds(recording.program, recording.launch, recording.entries)
    return final_status(replica.interpreter) or "unfinished"
