"""Telling a live owner from a dead one, on the one machine that shares a SQLite file.

Each owner holds a lock on a file of its own. The system drops the lock the moment the process dies,
however it dies, and a reused process id cannot pass for it. A frozen process keeps its lock,
so a thread also touches the file: an owner whose file has gone stale has lost its lease. A slow
step does not stop that thread.
"""

import sqlite3
import threading
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from typing import Final

LEASE_SECONDS: Final = 60.0


class Owners:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own: _Lease | None = None
        self.name: str | None = None

    def join(self) -> str:
        self._own = self._own or _Lease(self._folder)
        self.name = self._own.name
        return self.name

    def is_alive(self, name: str) -> bool:
        return is_alive(self._folder, name)

    def leave(self) -> None:
        if self._own:
            self._own.close()
        self._own = self.name = None


class _Lease:
    def __init__(self, folder: Path) -> None:
        self.name = uuid.uuid4().hex
        self._file = folder / self.name
        folder.mkdir(exist_ok=True)
        # SQLite's own locks work on every platform, and a forked child does not inherit them.
        self._lock = sqlite3.connect(self._file, isolation_level=None, check_same_thread=False)
        self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        self._closed = threading.Event()
        threading.Thread(target=self._renew_lease, name="flowc-lease", daemon=True).start()
        _sweep(folder)

    def close(self) -> None:
        self._closed.set()
        self._lock.close()
        with suppress(OSError):
            self._file.unlink()

    def _renew_lease(self) -> None:
        while not self._closed.wait(LEASE_SECONDS / 6):
            with suppress(OSError):
                self._file.touch()


def is_alive(folder: Path, name: str) -> bool:
    return _is_fresh(folder / name) and _is_locked(folder / name)


def _sweep(folder: Path) -> None:
    """Remove what owners that were killed left behind."""
    for file in folder.iterdir():
        if not _is_fresh(file) and not _is_locked(file):
            with suppress(OSError):
                file.unlink()


def _is_fresh(file: Path) -> bool:
    try:
        return time.time() - file.stat().st_mtime < LEASE_SECONDS
    except FileNotFoundError:
        return False


def _is_locked(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=0)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
