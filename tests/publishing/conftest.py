import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import flowc

TOKEN = "a-token-for-the-tests"
FLOWC = [sys.executable, "-m", "flowc"]
PUBLISH = [*FLOWC, "mcp", str(Path(__file__).with_name("desk.flow")), "--store", "desk.db"]


class Desk:
    """The published flows, over HTTP."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, 0, None

    def start(self):
        self.process = subprocess.Popen(
            [*PUBLISH, "--port", str(self.port)],
            cwd=self.folder,
            env=os.environ | {"FLOWC_TOKEN": TOKEN},
            stderr=subprocess.PIPE,
            text=True,
        )
        line = self.process.stderr.readline()
        assert line.startswith("Serving at "), line + self.process.stderr.read()
        self.url = line.split()[-1]
        self.port = int(self.url.removesuffix("/mcp").rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stderr.close()


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("desk"))
    desk.start()
    yield desk
    desk.kill()


def notes(folder, task):
    return [it for it in (folder / "notes.txt").read_text().splitlines() if it.endswith(task)]


def status_of(folder, task):
    with flowc.Engine(folder / "desk.db") as engine:
        (run,) = (it for it in engine.list() if engine.history(it.id).inputs == {"task": task})
        return run.status


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
