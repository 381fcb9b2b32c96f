"""One engine doing one workload once, in a process of its own, with its result checked.

This module is imported in the peers' environment too, so it needs only the standard library.
"""

import asyncio
import gc
import inspect
import json
import os
import reprlib
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SCRATCH = ROOT / "build" / "bench"
"""Not the system's temporary folder: that is often in memory, where a commit costs nothing."""
NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "DO_NOT_TRACK": "1"}
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
"""pip compiled the peers as it installed them, but nothing has compiled flowc's checkout."""

Figures = dict[str, float]


class InvalidTrial(Exception):
    """A trial crashed, gave a wrong result or was not durable, so its figures mean nothing."""


class Probe:
    """What a side is given: a size, an empty folder, and the means to take its figures."""

    def __init__(self, size: int, folder: Path) -> None:
        self.size = size
        self.folder = folder
        self.store = folder / "store.db"
        self.figures: Figures = {}
        self._times: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(self, name: str = "seconds") -> Iterator[None]:
        """Of blocks that are timed under one name, the median counts."""
        gc.collect()
        start = time.perf_counter()
        yield
        self._times[name].append(time.perf_counter() - start)
        self.figures[name] = median(self._times[name])

    def weigh_store(self) -> None:
        with closing(sqlite3.connect(self.store)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.figures["bytes"] = self.store.stat().st_size

    def weigh_process(self, name: str = "memory") -> None:
        """The most resident memory that it has had so far."""
        # Unlike `ru_maxrss`, this does not start from the size of the parent process.
        kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        self.figures[name] = int(kibibytes) * 1024


@dataclass(frozen=True)
class Side:
    """One engine's way to do a workload. Calling it with a size gives a trial."""

    engine: str
    function: Callable[[Probe], Any]
    expected: Callable[[int], Any]

    @property
    def is_peer(self) -> bool:
        return self.engine not in ("flowc", "SQLite", "PostgreSQL")

    def __call__(self, size: int) -> "Trial":
        return Trial(self, size)


def side(engine: str, expected: Callable[[int], Any]) -> Callable[[Callable[[Probe], Any]], Side]:
    """Marks a function, plain or async, that must return `expected(size)`."""
    return lambda function: Side(engine, function, expected)


@dataclass(frozen=True)
class Trial:
    side: Side
    size: int

    def __str__(self) -> str:
        return f"{self.side.function.__module__}.{self.side.function.__name__}({self.size})"

    def run_here(self, folder: Path) -> Figures:
        probe = Probe(self.size, folder)
        result = self.side.function(probe)
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        if result != (expected := self.side.expected(self.size)):
            raise InvalidTrial(f"{self} gave {reprlib.repr(result)}, not {reprlib.repr(expected)}")
        return probe.figures

    def run_apart(self, python: str) -> Figures:
        SCRATCH.mkdir(parents=True, exist_ok=True)
        function = self.side.function
        with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
            arguments = [function.__module__, function.__name__, str(self.size), folder]
            done = subprocess.run(
                [python, "-m", "benchmarks.trials", *arguments],
                cwd=ROOT,
                env=os.environ | NO_TELEMETRY | WITH_BYTECODE,
                capture_output=True,
                text=True,
            )
        if done.returncode:
            raise InvalidTrial(f"{self} failed:\n{done.stderr}")
        return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    module, name, size, folder = sys.argv[1:]
    print(json.dumps(getattr(import_module(module), name)(int(size)).run_here(Path(folder))))
