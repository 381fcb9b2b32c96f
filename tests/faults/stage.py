"""Runs `flowc` commands as real processes, forked from a server that has done the imports."""

import json
import multiprocessing
import os
import shutil
import signal
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import flowc.cli
from flowc.engine.stores.sqlite import SqliteStore

PATIENCE_SECONDS = 60
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        __name__,
        "pytest",
        "flowc.cli.app",
        "flowc.cli.actions.advancing",
        "flowc.runtime.engine",
        "flowc.flows",
    ]
)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@dataclass
class Ending:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Command:
    """`conditions` are called in the new process, before the command."""

    def __init__(self, place, arguments, conditions):
        self._out, self._err = place.with_suffix(".out"), place.with_suffix(".err")
        self._out.touch()
        self._err.touch()
        self.process = _PROCESSES.Process(target=self._run, args=(arguments, conditions))
        self.process.start()

    def __getstate__(self):
        return {"_out": self._out, "_err": self._err}

    def _run(self, arguments, conditions):
        os.chdir(self._out.parent.parent)
        for descriptor, file in ((1, self._out), (2, self._err)):
            os.dup2(os.open(file, os.O_WRONLY), descriptor)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        for condition in conditions:
            condition()
        sys.argv = ["flowc", *arguments]
        flowc.cli.main()

    @property
    def messages(self):
        return self._err.read_text()

    def send(self, number):
        os.kill(self.process.pid, number)

    def ending(self):
        self.process.join(PATIENCE_SECONDS)
        assert self.process.exitcode is not None
        assert "Traceback" not in self.messages, self.messages
        return Ending(self.process.exitcode, self._out.read_text(), self.messages)


class Stage:
    """A folder with a flow, its tools, and a store whose one run is called `r`."""

    def __init__(self, folder):
        self.folder, self.store = folder, folder / "runs.db"
        self._commands = []
        shutil.copy(Path(__file__).with_name("kit.py"), folder / "marks.py")
        (folder / "ledger").touch()
        (folder / "commands").mkdir()

    def write(self, body):
        """Compiled here, once, so that a process spends its life on the run."""
        source = self.folder / "a.flow"
        imports = "from marks import note, flaky, hold, seal"
        source.write_text(f"{imports}\nflow main() -> Any {{ {body} }}")
        (self.folder / "a.json").write_bytes(flowc.load(source)._program.text)

    def start(self, *arguments, under=()):
        place = self.folder / "commands" / str(len(self._commands))
        self._commands.append(Command(place, [*arguments, "--json", "--store", "runs.db"], under))
        return self._commands[-1]

    def start_run(self, under=()):
        return self.start("run", "a.json", "--id", "r", under=under)

    def do(self, *arguments, under=()):
        return self.start(*arguments, under=under).ending()

    def let_go(self):
        (self.folder / "go").touch()

    @property
    def calls(self):
        """The text and the idempotency key of each call that has begun."""
        return [tuple(line.split()) for line in (self.folder / "ledger").read_text().splitlines()]

    @property
    def texts(self):
        return [call[0] for call in self.calls]

    @property
    def status(self):
        with closing(SqliteStore(self.store)) as store:
            info = store.info("r")
            return info and info.status

    @property
    def entries(self):
        with closing(SqliteStore(self.store)) as store:
            return store.entries("r")

    def close(self):
        for command in self._commands:
            command.process.kill()
            command.process.join()
            command.process.close()
