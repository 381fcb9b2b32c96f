"""`flowc` with `--temporal`, against `flowc worker` processes."""

import json
import os
import subprocess

import pytest

from tests.support.servers import FLOWC, Worker

TOOLS = """
import os, time

def who() -> str:
    return os.environ["WHO"]

def linger() -> str:
    print("Lingering", flush=True)
    while not os.path.exists("go"):
        time.sleep(0.02)
    return who()
"""


@pytest.fixture
def terminal(tmp_path, postgres_url, temporal_address):
    return Terminal(tmp_path, postgres_url, temporal_address)


class Terminal:
    def __init__(self, folder, store, address):
        self.folder, self.address = folder, address
        self.environ = os.environ | {"FLOWC_STORE": store, "WHO": "caller"}
        (folder / "tools.py").write_text(TOOLS)

    def write(self, flow):
        (self.folder / "job.flow").write_text(flow)

    def worker(self, name, *flags):
        environ = self.environ | {"WHO": name}
        return Worker("--temporal", self.address, *flags, cwd=self.folder, env=environ)

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([FLOWC, *arguments], cwd=self.folder, env=self.environ, **pipes)

    def __call__(self, *arguments):
        output, errors = self.start(*arguments, "--json").communicate(timeout=120)
        assert output, errors
        return json.loads(output)


def test_a_run_remembers_its_temporal_until_it_is_told_otherwise(terminal):
    terminal.write("""
        from tools import who
        flow main() -> list[str] {
          first = who()
          second = who() with approve=True
          third = who() with approve=True
          return [first, second, third]
        }
    """)
    with terminal.worker("worker") as worker:
        worker.wait()
        terminal("run", "job.flow", "--id", "r", "--temporal", terminal.address)
        assert terminal("approve", "r")["status"] == "waiting"
    assert terminal("approve", "r", "--temporal", "none")["output"] == [
        "worker",
        "worker",
        "caller",
    ]
    assert terminal("show", "r")["status"] == "completed"


def test_a_tool_goes_to_the_worker_of_its_queue(terminal):
    terminal.write("""
        from tools import linger
        tool who() -> str { python = "tools:who"; queue = "gpu" }
        flow main() -> list[str] { first = who(); second = linger(); return [first, second] }
    """)
    (terminal.folder / "go").touch()
    with terminal.worker("plain") as plain, terminal.worker("gpu", "--queue", "gpu") as gpu:
        plain.wait()
        gpu.wait()
        run = terminal("run", "job.flow", "--temporal", terminal.address)
    assert run["output"] == ["gpu", "plain"]


def test_ending_the_caller_stops_only_the_following(terminal):
    terminal.write("from tools import linger\nflow main() -> str { return linger() }")
    with terminal.worker("worker") as worker:
        worker.wait()
        caller = terminal.start("run", "job.flow", "--id", "r", "--temporal", terminal.address)
        worker.wait(lambda: "Lingering" in worker.log.read_text())
        caller.terminate()
        assert "The run goes on, on Temporal" in caller.communicate(timeout=60)[1]
        (terminal.folder / "go").touch()
        assert terminal("resume", "r")["output"] == "worker"
        assert worker.log.read_text().count("Lingering") == 1
