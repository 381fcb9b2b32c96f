"""What to tell a person when SQLite or the file system fails: the cause, and the remedy."""

import errno
import os
import sqlite3
from pathlib import Path
from typing import Final

from flowc.engine.errors import StoreError

Failure = sqlite3.Error | OSError
_COMPANIONS: Final = ("", "-wal", "-shm", "-owners")


def code_of(failure: Failure) -> int:
    """SQLite's primary result code, or 0."""
    return getattr(failure, "sqlite_errorcode", 0) & 0xFF


def explained(failure: Failure, name: Path, path: Path) -> StoreError:
    """`name` is the store's path as the person gave it."""
    if code_of(failure) == sqlite3.SQLITE_NOTADB:
        return StoreError(f"{name} is not a flowc store: {failure}")
    return StoreError(f"cannot use the store {name}: {_diagnosis(failure, path)}")


def _diagnosis(failure: Failure, path: Path) -> str:
    code = code_of(failure)
    if code == sqlite3.SQLITE_BUSY:
        return (
            "another process keeps it locked. Look for an open transaction in a SQLite shell or "
            "browser, or for a suspended flowc, and end it."
        )
    if code == sqlite3.SQLITE_FULL or getattr(failure, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full. Free some space."
    if code == sqlite3.SQLITE_CORRUPT:
        return f"it is damaged ({failure}). Restore it from a backup, or use another store."
    if os.path.isdir(path):  # noqa: PTH112 (`Path`'s can raise)
        return "it is a folder"
    if places := _read_only_places(path):
        return f"it is read-only. Allow writing to {', '.join(places)}, or use another store."
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        return (
            f"{failure}. Check that the disk is neither full nor read-only, and that no quota or "
            "limit on files has been reached."
        )
    return str(failure)


def _read_only_places(path: Path) -> list[str]:
    folder = next(parent for parent in path.parents if os.access(parent, os.F_OK))
    places = [str(folder), *(f"{path}{suffix}" for suffix in _COMPANIONS)]
    return [each for each in places if os.access(each, os.F_OK) and not os.access(each, os.W_OK)]
