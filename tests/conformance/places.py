"""Runs one case in one place. Each function returns what went wrong, if anything did."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.servers import FLOWC, ServerFailed, Worker, database_in

SUITE = Path(__file__).resolve().parents[3] / "shared" / "conformance"
SHIM = Path(__file__).with_name("shim.py")

KILL_THE_WORKER = {
    "agents/crash-in-mid-conversation",
    "durability/a-deadline-outlives-the-process",
    "durability/crash-in-a-map-in-a-loop",
    "durability/crash-keeps-finished-work",
    "durability/once-asks-after-a-crash",
}
"""The cases that differ on Temporal, by design and all for one reason.

A tool kills its own process. That is a worker and not the command, which goes on waiting until the
next worker has carried the run on. So in place of `#> killed`, the worker must have died once, by
SIGKILL. Every other directive holds as it is written.
"""


def on_sqlite(case):
    return _run(case, [FLOWC])


def on_postgres(case):
    with database_in(os.environ["FLOWC_TEST_POSTGRES_URL"]) as store:
        return _run(case, [FLOWC], "--store", store)


def on_temporal(case):
    address = os.environ["FLOWC_TEST_TEMPORAL"]
    with (
        database_in(os.environ["FLOWC_TEST_POSTGRES_URL"]) as store,
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(1) as thread,
    ):
        meeting, deaths = Path(folder), []
        if name_of(case) in KILL_THE_WORKER:
            case, deaths = _without_killed(case, meeting), [-signal.SIGKILL]
        shim = [sys.executable, SHIM, meeting, FLOWC]
        running = thread.submit(_run, case, shim, "--store", store, FLOWC_TEMPORAL=address)
        try:
            exits, log = _serve(running, meeting, address)
        except ServerFailed as error:
            return str(error)
        complaint = running.result()
    if not complaint and exits != deaths:
        complaint = f"the worker's exits were {exits}, not {deaths}"
    if not complaint and "Traceback (most recent" in log:
        complaint = "the worker printed a traceback"
    return complaint and f"{complaint}\n  The end of the worker's log: {log[-2000:]}"


def name_of(case):
    return f"{case.parent.name}/{case.stem}"


def _without_killed(case, folder):
    copy = folder / case.name
    copy.write_bytes(re.sub(rb"(?m)^#> killed", b"#", case.read_bytes()))
    return copy


def _serve(running, meeting, address):
    """Keeps a worker up while the case runs. Returns its unasked-for exits, and its log."""
    while not (meeting / "environment").exists():
        if running.done():
            return [], ""
        time.sleep(0.05)
    environ, exits = json.loads((meeting / "environment").read_text()), []
    try:
        with Worker("--temporal", address, "--grace=0", env=environ, cwd=meeting) as worker:
            worker.wait()
            (meeting / "ready").touch()
            while not running.done():
                if worker.process.poll() is not None:
                    exits.append(worker.process.returncode)
                    worker.launch()
                time.sleep(0.05)
            worker.stop()
            return exits, worker.log.read_text()
    finally:
        (meeting / "ready").touch()


def _run(case, flowc, *options, **environ):
    command = [sys.executable, SUITE / "run.py", "--flowc", shlex.join(map(str, flowc))]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FLOWC_")}
    done = subprocess.run(
        [*command, *options, case], env=inherited | environ, capture_output=True, text=True
    )
    if done.returncode == 0:
        return None
    said = done.stdout.partition(".flow: ")[2].removesuffix("0 passed, 1 failed\n")
    return (said + done.stderr).strip() or f"the runner exited with {done.returncode}"
