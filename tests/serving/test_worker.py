"""Real `flowc worker` processes, and real signals."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

FLOWC = Path(sys.executable).with_name("flowc")

FLOW = """
from chores import chore

flow main() -> int {
  a = chore(1)
  return chore(a + 1)
}
"""
CHORES = """
import pathlib, time

def chore(n: int) -> int:
    with open("calls", "a") as calls:
        calls.write(str(n))
    while not pathlib.Path(f"go{n}").exists():
        time.sleep(0.01)
    return n
"""


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(*arguments):
        command = [FLOWC, *arguments, "--store", "runs.db"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def drain(worker):
    worker.terminate()
    assert any("second signal" in line for line in worker.stderr)


def test_a_worker_serves_the_metrics_of_what_it_runs(tmp_path, start):
    (tmp_path / "job.flow").write_text(
        "flow main() -> int { return 1 + 1 }\nschedule s { flow = main; every = 1s }"
    )

    def scrape():
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = start("worker", "--metrics-port", str(port))
        assert "cannot serve metrics" in refused.stderr.read()
    worker = start("worker", ".", "--metrics-port", str(port))
    assert any("Working on" in line for line in worker.stderr)
    until(lambda: 'flowc_runs_total{flow="job",status="completed"}' in scrape())
    drain(worker)
    assert worker.wait(60) == 0


def test_a_run_outlives_a_kill_a_drain_and_a_second_signal(tmp_path, start):
    (tmp_path / "job.flow").write_text(FLOW)
    (tmp_path / "chores.py").write_text(CHORES)
    (calls := tmp_path / "calls").touch()

    first = start("run", "job.flow", "--id", "r")
    until(lambda: calls.read_text() == "1")
    first.kill()

    killed = start("worker", ".")
    until(lambda: calls.read_text() == "11")
    killed.kill()
    assert "Deployed 1 flow: job v1" in killed.stderr.read()

    drained = start("worker")
    until(lambda: calls.read_text() == "111")
    drain(drained)
    (tmp_path / "go1").touch()
    assert (drained.wait(60), calls.read_text()) == (0, "111")

    hurried = start("worker")
    until(lambda: calls.read_text() == "1112")
    drain(hurried)
    hurried.terminate()
    assert hurried.wait(60) == 128 + signal.SIGTERM

    (tmp_path / "go2").touch()
    (tmp_path / "chores.py").rename(tmp_path / "elsewhere")
    lacking = start("worker")
    assert any("Run r is stalled" in line for line in lacking.stderr)
    for command in (["runs"], ["show", "r"]):
        assert "Run r is stalled" in start(*command).stdout.read()

    (tmp_path / "elsewhere").rename(tmp_path / "chores.py")
    until(lambda: "completed" in start("runs").stdout.read())
    assert calls.read_text() == "11122"
    assert "stalled" not in start("runs").stdout.read()
