"""Where traces go."""

import os
from hashlib import blake2b
from pathlib import Path
from typing import Any, Final, Protocol
from urllib.parse import quote

import orjson

_LONGEST_STEM: Final = 200


class Exporter(Protocol):
    def export(self, trace: dict[str, Any]) -> object:
        """Given `run.trace()` whenever a run has finished or parked, on a thread of its own."""


class JsonFiles:
    """Keeps the latest trace of each run in a folder, as `ID.json`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).expanduser().absolute()

    def export(self, trace: dict[str, Any]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f".{os.urandom(8).hex()}.tmp"
        try:
            with draft.open("xb") as file:
                file.write(orjson.dumps(trace, option=orjson.OPT_APPEND_NEWLINE))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._folder / f"{_stem_for(trace['id'])}.json")
        finally:
            draft.unlink(missing_ok=True)


def _stem_for(run_id: str) -> str:
    """No id leads out of the folder, makes a hidden file, or is too long to be a name."""
    stem = quote(run_id, safe="")
    if stem.startswith("."):
        stem = f"%2E{stem[1:]}"
    if len(stem) > _LONGEST_STEM:
        stem = f"{stem[:_LONGEST_STEM]}+{blake2b(run_id.encode(), digest_size=8).hexdigest()}"
    return stem
