"""Files. A model may choose the paths, so none may lead out of the base folder."""

import fnmatch
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path, PurePath

from flowc.stdlib.standard.limits import too_slow
from flowc.stdlib.standard.settings import NotConfigured, how_to_set, marked, setting

MOST_BYTES = 1_000_000
MOST_FILES = 10_000


def read_file(path: str) -> str:
    """Read a UTF-8 text file of at most 1 MB, inside the base folder."""
    file = _confined(path)
    if not file.is_file():  # Opening a pipe or a device could block for ever.
        raise FileNotFoundError(f"there is no file at `{path}`")
    with file.open("rb") as stream:
        data = stream.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise ValueError(f"`{path}` is larger than the limit of {MOST_BYTES:,} bytes")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"`{path}` is not UTF-8 text") from None


def list_files(folder: str, pattern: str = "**/*") -> list[str]:
    """List the files in a folder inside the base folder, at most 10,000 of them.

    The pattern is a glob such as `*.md`, where `**` stands for any depth of folders. Names that
    start with a dot match only a pattern that does. Paths are relative to the base folder.
    """
    start, glob, root = _confined(folder), PurePath(pattern), base_folder()
    if not start.is_dir():
        raise NotADirectoryError(f"there is no folder at `{folder}`")
    if glob.anchor or ".." in glob.parts or not glob.parts:
        raise ValueError(f"the pattern `{pattern}` must name files inside the folder")
    parts = (*glob.parts, "*") if glob.name == "**" else glob.parts
    found = []
    for file in _matches(start, parts, set(), time.monotonic() + setting("timeout")):
        if Path(os.path.realpath(file)).is_relative_to(root):
            found.append(file.relative_to(root).as_posix())
        if len(found) > MOST_FILES:
            raise ValueError(f"more than {MOST_FILES:,} files match; narrow the folder or pattern")
    return sorted(found)


@marked(sequential=True, sensitive=True)
def write_file(path: str, text: str) -> str:
    """Create or replace a UTF-8 text file of at most 1 MB, inside the base folder.

    Missing folders are made. The result is the file's path, relative to the base folder.
    """
    if setting("folder") is None:  # The current directory may well hold the flow's own code.
        raise NotConfigured(f"`write_file` has no folder to write in; {how_to_set('folder')}")
    file, data = _confined(path), text.encode()
    if len(data) > MOST_BYTES:
        raise ValueError(f"the text is larger than the limit of {MOST_BYTES:,} bytes")
    if file.exists() and not file.is_file():
        raise FileExistsError(f"`{path}` exists and is not a file")
    file.parent.mkdir(parents=True, exist_ok=True)
    _replace(file, data)
    return file.relative_to(base_folder()).as_posix()


def base_folder() -> Path:
    folder = Path(setting("folder") or ".").resolve()
    if not folder.is_dir():
        raise NotConfigured(f"the base folder does not exist; {how_to_set('folder')}")
    return folder


def _replace(file: Path, data: bytes) -> None:
    """A reader, or a crash, finds all of the old file or all of the new."""
    draft = file.with_name(f".flowc-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _confined(path: str) -> Path:
    base = base_folder()
    real = Path(os.path.realpath(base / path))
    # A loop of links stops the resolving part-way, and what is left may still hold a link.
    if not real.is_relative_to(base) or real != Path(os.path.realpath(real)):
        raise PermissionError(f"`{path}` is outside the base folder")
    return real


def _matches(
    folder: Path, parts: tuple[str, ...], seen: set[tuple[Path, int]], deadline: float
) -> Iterator[Path]:
    """Like `Path.glob`, but it never enters a linked folder or, unasked, a hidden one."""
    if (folder, len(parts)) in seen:  # Several `**` can reach one place in many ways.
        return
    if time.monotonic() > deadline:
        raise too_slow("the listing")
    seen.add((folder, len(parts)))
    part, rest = parts[0], parts[1:]
    if part == "**":
        yield from _matches(folder, rest, seen, deadline)
    try:
        entries = list(os.scandir(folder))
    except PermissionError:
        return
    for entry in entries:
        hidden = entry.name.startswith(".") and not part.startswith(".")
        if hidden or not fnmatch.fnmatch(entry.name, part):
            continue
        path = folder / entry.name
        if rest and entry.is_dir(follow_symlinks=False):
            yield from _matches(path, parts if part == "**" else rest, seen, deadline)
        elif not rest and path.is_file():
            yield path
