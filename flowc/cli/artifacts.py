"""A run's artifacts, as files."""

from __future__ import annotations

import re
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import click

from flowc.cli.options import json_option, run_argument, store_option
from flowc.cli.shell import open_shell
from flowc.engine.errors import Refused

if TYPE_CHECKING:
    from flowc.engine.media import Media
    from flowc.engine.views import Run

_MOST_OF_A_NAME = 50


@click.command()
@run_argument
@click.option(
    "--output",
    "-o",
    "folder",
    type=click.Path(readable=False, path_type=Path),
    default=".",
    metavar="FOLDER",
    help="Where to save them. By default, the current folder.",
)
@store_option
@json_option
def artifacts(run: str, folder: Path, store: str | None, as_json: bool) -> None:
    """Save a run's images and PDFs as files, and print their paths."""
    from flowc.runtime.engine import DEFAULT_STORE, Engine

    with open_shell(as_json, store) as shell:
        with Engine(shell.store or DEFAULT_STORE) as engine:
            found = engine.get(run)
        paths = save_artifacts(found, folder)
        if as_json:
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
    import mimetypes

    from flowc.engine.holdings import HANDLE_LENGTH

    words = "-".join(re.findall(r"\w+", PurePath(media.name or "").stem))[:_MOST_OF_A_NAME]
    digits = media.id[:HANDLE_LENGTH].removeprefix("media:")
    return f"{words or 'media'}-{digits}{mimetypes.guess_extension(media.type) or ''}"
