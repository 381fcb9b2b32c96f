import asyncio
import signal
import socket
import sys
from contextlib import asynccontextmanager

import pytest
from fastapi import FastAPI

import flowc
from flowc.server import make_app, running, serve
from tests.server.served import TOKEN, Client, in_a_process, in_a_thread, until

SLOW = "tool work() -> str\nflow job() -> str {\n  return work()\n}"
EMBEDDED = f"""
import sys, time
import flowc, flowc.server

def work():
    print("working", flush=True)
    time.sleep(0.5)
    return "done"

sys.stderr = sys.stdout
with flowc.Engine("runs.db", tools=dict(work=work)) as engine:
    flowc.server.serve(engine, [flowc.loads({SLOW!r})], port=0, token={TOKEN!r})
    print(engine.get("one").output)
"""


def test_sigterm_ends_open_streams_and_the_next_server_recovers_the_run(folder):
    with in_a_process(folder) as (process, url), Client(*url.split("#token=")) as api:
        assert url.startswith("http://127.0.0.1:")
        run = api.start("nap")
        events = api.events(run)
        next(events)
        process.send_signal(signal.SIGTERM)
        assert "finished" not in [name for _, name, _ in events]
        assert process.wait(30) == 0
    with in_a_process(folder, FLOWC_TOKEN=TOKEN) as (process, url), Client(url) as api:
        assert TOKEN not in url
        api.when(run, "running")


def test_an_embedded_engine_is_served_with_its_tools_and_drains_on_ctrl_c(tmp_path):
    command = [sys.executable, "-c", EMBEDDED]
    with in_a_process(tmp_path, command) as (process, url), Client(url) as api:
        assert TOKEN not in url
        api.start("job", id="one")
        assert process.stdout.readline() == "working\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait(30)) == ("done\n", 0)


def test_a_port_in_use_is_refused():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        flowc.Engine(None) as engine,
        pytest.raises(flowc.Refused, match=r"cannot listen on 127\.0\.0\.1"),
    ):
        serve(engine, port=taken.getsockname()[1])


def test_a_mounted_app_keeps_runs_from_its_first_request(folder, tmp_path):
    with flowc.Engine(tmp_path / "runs.db") as engine:
        run = engine.start(flowc.load(folder / "nap.flow")).id
    with flowc.Engine(tmp_path / "runs.db") as engine:
        site = FastAPI()
        site.mount("/flows", make_app(engine, token=TOKEN))
        with in_a_thread(site) as url, Client(f"{url}flows/") as api:
            assert api.get("api/runs", headers={"Authorization": ""}).status_code == 401
            assert api.get("health", headers={"Authorization": ""}).status_code == 200
            api.when(run, "running")


def test_a_mounted_app_that_is_running_drains_when_its_host_stops():
    calls = []

    async def work():
        calls.append(1)
        await asyncio.sleep(0.7)
        return "done"

    with flowc.Engine(None, tools={"work": work}) as engine:
        app = make_app(engine, token=TOKEN, flows=[flowc.loads(SLOW)])

        @asynccontextmanager
        async def lifespan(_):
            async with running(app):
                yield

        site = FastAPI(lifespan=lifespan)
        site.mount("/flows", app)
        with in_a_thread(site) as url, Client(f"{url}flows/") as api:
            run = api.start("job")
            until(lambda: calls)
        assert engine.get(run).output == "done"


def test_a_token_must_fit_in_a_header():
    with flowc.Engine(None) as engine, pytest.raises(flowc.Refused, match="printable ASCII"):
        make_app(engine, token="two words")
