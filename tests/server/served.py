"""Real servers on loopback, and a client for them."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn
from fastapi import FastAPI, Request, Response
from httpx_sse import EventSource

FLOWC = Path(sys.executable).with_name("flowc")
TOKEN = "a-token"

FLOWS = {
    "gate": 'flow main(n: int) -> int {\n  now()\n  return n if approve("Go?") else 0\n}',
    "echo": "flow main(n: Any) -> Any {\n  kept = n\n  at = now()\n  return kept\n}",
    "mail": 'flow main() -> int {\n  n: int = wait("go")\n  return n\n}',
    "nap": 'flow main() -> str {\n  sleep(50s)\n  return "up"\n}',
    "chat": 'flow main(m: Any) -> str {\n  approve("Go?")\n  return ask("Hi", model=m)\n}',
}


def write_flows(folder):
    for name, text in FLOWS.items():
        (folder / f"{name}.flow").write_text(text)
    return folder


def until(probe):
    deadline = time.monotonic() + 30
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Client(httpx.Client):
    def __init__(self, url, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, trust_env=False, timeout=30)

    def start(self, flow, inputs=None, **more):
        response = self.post("api/runs", json={"flow": flow, "inputs": inputs or {}, **more})
        assert response.status_code == 200, response.text
        return response.json()["id"]

    def when(self, run_id, status):
        until(lambda: self.get(f"api/runs/{run_id}").json()["status"] == status)
        return self.get(f"api/runs/{run_id}").json()

    def question_of(self, run_id):
        return self.when(run_id, "waiting")["waiting"][0]["id"]

    def answer(self, run_id, question, value, **more):
        body = {"question": question, "value": value, **more}
        return self.post(f"api/runs/{run_id}/answers", json=body)

    def events(self, run_id, after=None):
        headers = {} if after is None else {"Last-Event-ID": after}
        with self.stream("GET", f"api/runs/{run_id}/events", headers=headers) as response:
            for event in EventSource(response).iter_sse():
                yield event.id, event.event, json.loads(event.data)


@contextmanager
def in_a_thread(app):
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None, loop="asyncio", ws="none"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started)
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def in_a_process(folder, command=(FLOWC, "serve", ".", "--port", "0"), **environ):
    """Yields the process and the URL that it printed."""
    environ = os.environ | environ
    with subprocess.Popen(command, cwd=folder, env=environ, stdout=-1, text=True) as process:
        try:
            yield process, process.stdout.readline().removeprefix("Serving at ").strip()
        finally:
            process.kill()


@contextmanager
def receiving():
    """A webhook's receiver, with its `url`, what it has `heard`, and the `statuses` to give."""
    app = FastAPI()
    app.state.heard, app.state.statuses = heard, statuses = [], []

    @app.post("/")
    async def hear(request: Request):
        heard.append((request.headers, await request.body()))
        return Response(status_code=statuses.pop(0) if statuses else 204)

    with in_a_thread(app) as app.state.url:
        yield app.state
