"""Keeps a worker warm, and outlives whatever the user's Python does to it."""

import asyncio
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Final

from flowc.lsp.messages import LENGTH, Analysis, Importing, Job, Module, Place, Problem, packed

CHECK_SECONDS: Final = 120


class _Lost(Exception):
    def __init__(self, module: Module | None, how: str) -> None:
        self.module, self.how = module, how


class Supervisor:
    def __init__(self, import_seconds: float) -> None:
        self._import_seconds = import_seconds
        self._process: Process | None = None
        self._is_closed = False
        self._turn = asyncio.Lock()
        self._broken: dict[Module, tuple[str, object]] = {}
        """How each module cost a worker, and the state of its files then."""

    async def run(self, job: Job) -> Analysis:
        """If this is cancelled, a job that waits is dropped, and one that has begun is finished."""
        await self._turn.acquire()
        task = asyncio.create_task(self._run(job))
        task.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(task)

    def forgive(self) -> None:
        self._broken.clear()

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            self._process = None

    async def _run(self, job: Job) -> Analysis:
        self._broken = {key: it for key, it in self._broken.items() if it[1] == _state_of(key)}
        while not self._is_closed:
            broken = {module: reason for module, (reason, _) in self._broken.items()}
            try:
                if analysis := await self._ask(replace(job, broken=broken)):
                    return analysis
                self._stop()
            except _Lost as lost:
                self._stop()
                if not lost.module:
                    message = f"the check of this file {lost.how}"
                    return Analysis([Problem(Place.top_of(job.path), message)])
                reason = f"importing `{lost.module.name}` {lost.how}"
                self._broken[lost.module] = reason, _state_of(lost.module)
        return Analysis()

    async def _ask(self, job: Job) -> Analysis | None:
        """`None` if the worker is outdated."""
        if not self._process or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", "flowc.lsp.worker", stdin=PIPE, stdout=PIPE
            )
        process, importing = self._process, None
        assert process.stdin
        assert process.stdout
        process.stdin.write(packed(job))
        while True:
            seconds = self._import_seconds if importing else CHECK_SECONDS
            try:
                async with asyncio.timeout(seconds):
                    message = await _next_message(process, process.stdout, importing)
            except TimeoutError:
                raise _Lost(importing, f"did not finish within {seconds:g} s") from None
            if not isinstance(message, Importing):
                return message if isinstance(message, Analysis) else None
            importing = message.module


async def _next_message(
    process: Process, replies: asyncio.StreamReader, importing: Module | None
) -> object:
    try:
        header = await replies.readexactly(LENGTH.size)
        return pickle.loads(await replies.readexactly(*LENGTH.unpack(header)))
    except asyncio.IncompleteReadError:
        status = await process.wait()
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise _Lost(importing, f"ended Python, with {how}") from None


def _state_of(module: Module) -> object:
    folder = Path(module.folder)
    package = folder / module.name.partition(".")[0]
    try:
        files = [*folder.glob("*.py"), *package.rglob("*.py")]
        return {file: file.stat().st_mtime_ns for file in files if file.exists()}
    except OSError:
        return None
