"""Finding `.flow` files, and rewriting one in place. Whatever goes wrong is an `OSError`."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_SUFFIX = ".flow"


def flow_files(path: Path) -> Iterator[Path | OSError]:
    """The path itself or, if it is a folder, the `.flow` files under it and the folders that fail.

    The search leaves out what is hidden or installed, and follows no link to a folder.
    """
    if not os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises for some faults)
        yield path
        return
    failures: list[OSError] = []
    for folder, folders, files in os.walk(path, onerror=failures.append):
        folders[:] = sorted(name for name in folders if _is_searched(Path(folder, name)))
        for name in sorted(files):
            if name.lower().endswith(_SUFFIX) and not name.startswith("."):
                yield Path(folder, name)
    yield from failures


def read(path: Path, most_bytes: int) -> bytes:
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if path.suffix.lower() != _SUFFIX:  # Some Python and TOML would parse.
        raise OSError(errno.EINVAL, f"its name does not end in {_SUFFIX}")
    with path.open("rb") as file:
        return file.read(most_bytes)


def replace(path: Path, content: bytes) -> None:
    """All at once. A link stays a link, and the file keeps its mode and, if it may, its owner."""
    target = path.resolve()
    status = target.stat()
    if not status.st_mode & 0o222 or not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".flowc-fmt-")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, -1, status.st_gid)
                os.chown(draft, status.st_uid, -1)
        draft.chmod(stat.S_IMODE(status.st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_searched(folder: Path) -> bool:
    is_installed = folder.name == "node_modules" or os.path.lexists(folder / "pyvenv.cfg")
    return not is_installed and not folder.name.startswith(".")
