"""Copies the starter project into a folder."""

import os
import shlex
from importlib import resources
from pathlib import Path

from flowc.cli.shell import Shell
from flowc.engine.errors import Refused

_PROGRAM = ("main.flow", "tools.py")
"""Each needs the other, so neither is written beside a stranger of the other's name."""
_EXTRAS = ("README.md", ".gitignore")
_NEXT = (
    "flowc test main.flow",
    'flowc run main.flow order_id=A1 question="Where is my book?" --model PROVIDER/NAME',
)


def init(shell: Shell, folder: Path) -> None:
    taken = [name for name in (*_PROGRAM, *_EXTRAS) if os.path.lexists(folder / name)]
    if clash := next((name for name in _PROGRAM if name in taken), None):
        problem = f"{folder / clash} is already there, so nothing was written"
        raise Refused(f"{problem}. Name a new folder: flowc init FOLDER")
    written = _copy([name for name in (*_PROGRAM, *_EXTRAS) if name not in taken], folder)
    kept = [folder / name for name in taken]
    if shell.as_json:
        shell.results.write_json({"written": [*map(str, written)], "kept": [*map(str, kept)]})
        return
    for path in written:
        shell.results.say(f"Wrote {path}")
    for path in kept:
        shell.results.say(f"Kept {path}, which was already there")
    shell.results.say("\nNext:")
    for command in (*_way_into(folder), *_NEXT):
        shell.results.say("  ", (command, "bold"))


def _copy(names: list[str], folder: Path) -> list[Path]:
    """All of them or none, so that the command can be given again."""
    starter = resources.files("flowc.starter")
    written: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            # Packaging tools would leave out a dot file, and git would obey it.
            content = (starter / name.removeprefix(".")).read_bytes()
            with (folder / name).open("xb") as file:
                written.append(folder / name)
                file.write(content)
    except OSError as error:
        for path in written:
            path.unlink()
        raise Refused(f"cannot write in {folder}: {error.strerror}") from error
    return written


def _way_into(folder: Path) -> list[str]:
    if folder.samefile("."):
        return []
    return [shlex.join(["cd", f"./{folder}" if str(folder).startswith("-") else str(folder)])]
