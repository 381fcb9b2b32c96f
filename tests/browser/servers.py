"""The real command in a process of its own, and a model for it to ask."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import httpx

from tests.support.chat_server import Raw, Reply, delta, events

FLOWC = ("-m", "flowc")
SHOP = Path(__file__).with_name("shop")
TOKEN = "a-token-for-the-browser-tests"


class Server:
    """Python, run with these arguments and `--port`. Started again, it takes the same port."""

    def __init__(self, folder, *arguments, environ=None):
        self.folder, self.port = folder, 0
        self._command = [sys.executable, *map(str, arguments)]
        self._environ = os.environ | {"FLOWC_TOKEN": TOKEN} | (environ or {})

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        self._process = subprocess.Popen(
            [*self._command, "--port", str(self.port)],
            cwd=self.folder,
            env=self._environ,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        said = ""
        while not (address := re.search(r"http://127\.0\.0\.1:(\d+)/[\w/]*", said)):
            line = self._process.stdout.readline()
            assert line, f"the server did not start:\n{said}"
            said += line
        self.url, self.port = address[0], int(address[1])
        self._echo = threading.Thread(target=lambda: print(self._process.stdout.read()))
        self._echo.start()

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._echo.join()
        self._process.stdout.close()

    def link(self):
        return f"{self.url}#token={TOKEN}"

    def call(self, route, **body):
        response = httpx.request(
            "POST" if body else "GET",
            f"{self.url}api/{route}",
            json=body or None,
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=60,
        )
        assert response.is_success, response.text
        return response


class Clerk:
    """Looks up the order, then streams its verdict, pausing midway unless `may_finish` is set."""

    def __init__(self):
        self.may_finish = threading.Event()
        self.may_finish.set()

    def __call__(self, request):
        if request["messages"][-1]["role"] != "tool":
            return Reply(calls=[("find_order", {"order": "A17"})])
        return Raw(self._verdict(), content_type="text/event-stream")

    def _verdict(self):
        yield from events(delta(content="The parcels were crushed")).body
        self.may_finish.wait(60)
        usage = {"choices": [], "usage": {"prompt_tokens": 412, "completion_tokens": 38}}
        yield from events(delta(content=" in transit."), delta("stop"), usage, "[DONE]").body
