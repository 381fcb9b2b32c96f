"""Real servers on free loopback ports, each a child of this process.

`.ci/with-services` imports this before anything is installed: only the standard library here.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ServerFailed(Exception):
    """It holds the end of the server's log."""


class Server:
    """Entering it starts the process, and `wait` waits until that serves."""

    patience = 120
    stop_signal = signal.SIGTERM
    options = {}
    """For `Popen`."""

    def __init__(self):
        self.port = free_port()
        self.process = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    def prepare(self):
        """Fills the folder, once."""

    def __enter__(self):
        # Unlike /tmp it is on a disk, and unlike $TMPDIR every user can reach it.
        self.folder = Path(tempfile.mkdtemp(prefix="flowc-service-", dir="/var/tmp"))
        self.log = self.folder / "log"
        try:
            self.prepare()
            self.launch()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def launch(self):
        self.process = self.spawn(self.command())

    def spawn(self, command):
        with self.log.open("a") as log:
            options = {"cwd": self.folder, "stdin": subprocess.DEVNULL} | self.options
            return subprocess.Popen(command, stdout=log, stderr=log, process_group=0, **options)

    def wait(self, until=None):
        deadline = time.monotonic() + self.patience
        while not (until or self.is_ready)():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure()
            time.sleep(0.05)

    def failure(self):
        end = "\n".join(self.log.read_text(errors="replace").splitlines()[-40:])
        return ServerFailed(f"{type(self).__name__} did not start. The end of its log:\n{end}")

    def start(self):
        self.launch()
        self.wait()

    def stop(self, how=None):
        if self.process is None or self.process.poll() is not None:
            return
        self.send(how or self.stop_signal)
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def send(self, how):
        os.killpg(self.process.pid, how)


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


class PostgreSQL(Server):
    """A new cluster, with the default durability. It keeps its data and its port over a restart."""

    stop_signal = signal.SIGINT  # Its "fast" shutdown, which does not wait for clients.

    def __init__(self, programs):
        super().__init__()
        self.programs = Path(programs).absolute()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:  # It refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def prepare(self):
        if self.options:
            os.chown(self.folder, self.options["user"], self.options["group"])
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        if self.spawn([self.programs / "initdb", *options, "--no-sync", "data"]).wait():
            raise self.failure()

    def command(self):
        return [
            *(self.programs / "postgres", "-D", "data", f"--port={self.port}"),
            *("--listen_addresses=127.0.0.1", "--unix_socket_directories="),
            "--max_connections=300",
        ]

    def is_ready(self):
        return succeeds(self.programs / "pg_isready", "--dbname", self.url)

    def send(self, how):
        self.process.send_signal(how)  # It ends its own children, in order.

    def crash(self):
        """Ends it with no checkpoint, so that the next start recovers from the log."""
        self.stop(signal.SIGQUIT)

    def restart(self):
        self.stop()
        self.start()


@contextmanager
def database_in(server_url):
    """The URL of an empty database, which is dropped afterwards."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Temporal(Server):
    """Its development server, which keeps everything in memory."""

    def __init__(self, program):
        super().__init__()
        self.program = program
        self.address = f"127.0.0.1:{self.port}"

    def command(self):
        return [
            *(self.program, "server", "start-dev", "--headless"),
            *("--ip", "127.0.0.1", "--port", str(self.port)),
            # The default makes each activity wait some 70 ms.
            *("--dynamic-config-value", "history.transferProcessorMaxPollRPS=10000"),
        ]

    def is_ready(self):
        asking = ("operator", "namespace", "describe", "--namespace", "default")
        return succeeds(self.program, *asking, "--address", self.address)


class Model(Server):
    """A small chat model, served by a script that fetches it into `cache`."""

    patience = 1800

    def __init__(self, script, cache):
        super().__init__()
        self.script, self.cache = script, cache
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def command(self):
        return [self.script, self.cache, str(self.port)]

    def is_ready(self):
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False


FLOWC = Path(sys.executable).with_name("flowc")


class Worker(Server):
    """`flowc worker`, with these arguments."""

    def __init__(self, *arguments, **options):
        super().__init__()
        self.arguments, self.options = arguments, options

    def command(self):
        return [FLOWC, "worker", *self.arguments]

    def is_ready(self):
        return "Working on" in self.log.read_text()
