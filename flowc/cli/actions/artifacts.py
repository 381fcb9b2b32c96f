"""A run's artifacts, as files."""

import mimetypes
import re
from pathlib import Path, PurePath

from flowc.cli.shell import Shell
from flowc.engine.errors import Refused
from flowc.engine.holdings import HANDLE_LENGTH
from flowc.engine.media import Media
from flowc.engine.views import Run

_MOST_OF_A_NAME = 50


def save(shell: Shell, run_id: str, folder: Path) -> None:
    with shell.engine() as engine:
        found = engine.get(run_id)
    paths = save_artifacts(found, folder)
    if shell.as_json:
        saved = zip(found.artifacts, paths, strict=True)
        shell.results.write_json([it.to_json() | {"path": str(path)} for it, path in saved])
    elif paths:
        shell.results.write("\n".join(map(str, paths)))
    else:
        shell.messages.say(f"Run {found.id} has no artifacts.")


def save_artifacts(run: Run, folder: Path) -> list[Path]:
    """Each file's name has a part of its hash, so it replaces nothing but a copy of itself."""
    paths = [folder / _file_name(media) for media in run.artifacts]
    try:
        for media, path in zip(run.artifacts, paths, strict=True):
            folder.mkdir(parents=True, exist_ok=True)
            media.save(path)
    except OSError as error:
        raise Refused(f"cannot save the artifacts in {folder}: {error.strerror}") from None
    return paths


def _file_name(media: Media) -> str:
    """A tool or a server chose the name, so only its words are kept."""
    words = "-".join(re.findall(r"\w+", PurePath(media.name or "").stem))[:_MOST_OF_A_NAME]
    digits = media.id[:HANDLE_LENGTH].removeprefix("media:")
    return f"{words or 'media'}-{digits}{mimetypes.guess_extension(media.type) or ''}"
