"""As many short runs as each way of deploying can take, and what they leave in the store."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks import services
from benchmarks.lab import Lab
from benchmarks.rows import RATE, SPACE, Row
from benchmarks.trials import ROOT, InvalidTrial, Probe, side
from benchmarks.workloads import loop
from tests.support.servers import Worker

NEEDS = (services.POSTGRES, services.TEMPORAL)
SHOWN_IN = "scaling.md"

STEPS = 10
FILES = {
    "steps.py": "async def increment(n: int) -> int:\n    return n + 1\n",
    "main.flow": loop.FLOW.replace("tool increment(n: int) -> int", "from steps import increment"),
}
SIZE = "SELECT pg_database_size(current_database())"


def all_counted(runs: int) -> list[int]:
    return [STEPS] * runs


@contextmanager
def callers(probe: Probe, store: str, shares: list[int], steps: int, *temporal: str) -> Iterator:
    """A warm process for each share of the runs. What it gives sets them off, and times them."""

    def line_from(process: subprocess.Popen[str]) -> str:
        if not (line := process.stdout.readline()):
            raise InvalidTrial(f"a caller exited with {process.wait()}")
        return line

    def go() -> list[int]:
        with probe.timed():
            for process in processes:
                print(file=process.stdin, flush=True)
            lines = [line_from(process) for process in processes]
        for process in processes:
            process.wait()
        return [output for line in lines for output in json.loads(line)]

    for name, text in FILES.items():
        (probe.folder / name).write_text(text)
    command = [sys.executable, "-m", "benchmarks.caller", probe.folder / "main.flow", store]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        processes = []
        for runs in shares:
            process = subprocess.Popen(
                [*command, str(runs), str(steps), *temporal], cwd=ROOT, **pipes
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
            line_from(process)
        yield go


def on_database(probe: Probe, url: str, shares: list[int], steps: int, *temporal: str) -> list[int]:
    with callers(probe, url, shares, steps, *temporal) as go:
        before = services.ask(url, SIZE)
        outputs = go()
    probe.figures["bytes"] = services.ask(url, SIZE) - before
    return outputs


def with_two_workers(probe: Probe, runs: int, steps: int) -> list[int]:
    address = os.environ[services.TEMPORAL]
    with services.database() as url, ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(Worker("--temporal", address, "--store", url)).wait()
        return on_database(probe, url, [runs], steps, address)


@side("flowc", all_counted)
def on_sqlite(probe: Probe) -> list[int]:
    with callers(probe, str(probe.store), [probe.size], STEPS) as go:
        outputs = go()
    probe.weigh_store()
    return outputs


@side("flowc", all_counted)
def on_postgres(probe: Probe) -> list[int]:
    with services.database() as url:
        return on_database(probe, url, [probe.size], STEPS)


@side("flowc", all_counted)
def on_postgres_in_two_processes(probe: Probe) -> list[int]:
    half = probe.size // 2
    with services.database() as url:
        return on_database(probe, url, [half, probe.size - half], STEPS)


@side("flowc", all_counted)
def on_temporal(probe: Probe) -> list[int]:
    return with_two_workers(probe, probe.size, STEPS)


@side("flowc", loop.counted)
def alone_on_temporal(probe: Probe) -> int:
    [output] = with_two_workers(probe, 1, probe.size)
    return output


def compare(lab: Lab) -> Iterator[Row]:
    sqlite, postgres, two, temporal, alone = lab.measure(
        on_sqlite(3_000),
        on_postgres(3_000),
        on_postgres_in_two_processes(3_000),
        on_temporal(200),
        alone_on_temporal(100),
        rounds=3,
    )
    for where, sample in (
        ("SQLite, one process", sqlite),
        ("PostgreSQL, one process", postgres),
        ("PostgreSQL, two processes", two),
        ("Temporal, two workers", temporal),
    ):
        yield Row(f"{where}: runs of ten steps", sample.each(), unit=RATE)
        yield Row(f"{where}: steps", sample.each() / STEPS, unit=RATE)
    yield Row(f"Temporal: a step of a lone {alone.size:,}-step loop", alone.each())
    for where, sample in (("SQLite", sqlite), ("PostgreSQL", postgres), ("Temporal", temporal)):
        stored = sample.each("bytes") / STEPS
        yield Row(f"{where}: flowc's store, for each step", stored, unit=SPACE)
