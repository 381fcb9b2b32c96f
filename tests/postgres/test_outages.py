"""The server restarts, crashes or stays away, and connections drop."""

import itertools
import signal
import subprocess
import sys
from contextlib import closing

import pytest

import flowc
from flowc.engine.errors import StoreError
from flowc.engine.stores import outages
from flowc.engine.stores.opening import open_store
from flowc.engine.stores.postgres import pool
from flowc.engine.stores.protocol import Launch, Message
from tests.faults.stage import wait_until
from tests.postgres.wire import Wire

ASKING = flowc.loads("""
    tool note(text: str) -> str {}
    flow main() -> list[Any] { return [note("a"), note("b"), approve("Go?"), note("c")] }""")


@pytest.fixture(autouse=True)
def no_earlier_ctrl_c(monkeypatch):
    monkeypatch.setattr(outages, "_stopped_at", float("-inf"))


def test_a_run_goes_on_through_a_restart_and_a_crash_of_the_server(stage, own_postgres):
    stage.url = own_postgres.url
    stage.write("for n in range(100000) { note(str(n)) }; return 0")
    running = stage.start_run()

    def let_it_work():
        enough = len(stage.calls) + 10
        wait_until(lambda: len(stage.calls) > enough)

    let_it_work()
    for end in (own_postgres.stop, own_postgres.crash):
        end()
        own_postgres.start()
        let_it_work()
    stage.do("cancel", "r")
    assert running.ending().json["status"] == "cancelled"
    assert stage.texts == list(map(str, range(len(stage.texts))))
    with closing(open_store(stage.url)) as store:
        results = [entry.value for entry in store.entries("r") if entry.outcome == "ok"]
    assert results[: len(stage.texts) - 1] == stage.texts[:-1]


def test_an_owner_has_time_to_come_back_after_a_restart(own_postgres):
    with (
        closing(Wire(own_postgres.url)) as wire,
        closing(open_store(wire.url)) as owner,
        closing(open_store(own_postgres.url)) as rival,
    ):
        with owner.transaction():
            owner.create(Launch("r", "graph", "main", {}, {}, 0), b"")
        wire.go_down()
        own_postgres.restart()
        assert rival.info("r").status == "running"
        wire.is_down = False
        renewed = "SELECT 1 FROM owners WHERE renewed_at > pg_postmaster_start_time()"
        wait_until(lambda: rival.database.read(renewed))
        assert rival.info("r").status == "running"
        wire.go_down()
        wait_until(lambda: rival.info("r").status == "interrupted")


@pytest.mark.parametrize("fate", ["lose the request", "lose the reply"])
def test_a_connection_may_drop_at_any_request(wire, opened, fate):
    calls, store = [], opened()

    def play(engine, id):
        calls.clear()
        run = engine.answer(id, engine.run(ASKING, id=id).waiting[0].id, True)
        assert (run.output, calls) == (["a", "b", True, "c"], ["a", "b", "c"])
        assert [entry.seq for entry in store.entries(id)] == [1, 2, 3, 4]
        assert (store.info(id).status, store.mail(id)) == ("completed", {})

    async def note(text):
        calls.append(text)
        return text

    with flowc.Engine(wire.url, tools={"note": note}) as engine:
        play(engine, "first")
        for doomed in itertools.count():
            numbers = itertools.count()
            wire.on_request = lambda _: fate if next(numbers) == doomed else None  # noqa: B023
            play(engine, str(doomed))
            if next(numbers) <= doomed:
                break
    assert doomed > 20


def test_a_commit_whose_reply_is_lost_is_not_made_again(wire, opened):
    store = opened(wire.url)
    with store.transaction():
        store.create(Launch("r", "graph", "main", {}, {}, 0), b"")
    fates = ["lose the reply"]
    wire.on_request = lambda request: fates and b"COMMIT\0" in request and fates.pop()
    with store.transaction():
        ticket = store.post("r", Message("signal", "go"))
    assert (fates, list(opened().mail("r"))) == ([], [ticket])


def test_a_transaction_is_not_made_again_on_what_has_changed_meanwhile(wire, opened):
    store, other = opened(wire.url), opened()

    def count():
        with store.transaction():
            seen = store.records.get("count", "") or 0
            wire.go_down()
            with other.transaction():
                other.records.put("count", "", 10)
            wire.is_down = False
            store.records.put("count", "", seen + 1)

    with pytest.raises(StoreError, match="changed the same records"):
        count()
    assert store.records.get("count", "") == 10


def test_an_outage_that_lasts_leaves_the_run_to_be_resumed(wire, monkeypatch, caplog):
    monkeypatch.setattr(pool, "OUTAGE_SECONDS", 0.5)
    monkeypatch.setattr(pool, "_QUIET_SECONDS", 0)
    calls = []

    def note(text):
        calls.append(text)
        if calls == ["a", "b"]:
            wire.go_down()
        return text

    with flowc.Engine(wire.url, tools={"note": note}) as engine:
        with pytest.raises(StoreError, match="cannot use the store"):
            engine.run(ASKING, id="r")
        assert "to come back" in caplog.text
        wire.is_down = False
        assert engine.resume("r").status == "waiting"
    assert calls == ["a", "b", "b"]


def test_ctrl_c_ends_a_command_that_waits_for_the_server(stage, wire, postgres_url):
    stage.url = wire.url
    stage.write("return note('a') + hold('b')")
    running = stage.start_run()
    wait_until(lambda: "b" in stage.texts)
    wire.go_down()
    wait_until(lambda: "to come back" in running.messages)
    running.send(signal.SIGINT)
    assert running.ending().status == 130
    stage.url = postgres_url
    stage.let_go()
    assert stage.do("resume", "r").json["output"] == "ab"
    assert stage.texts == ["a", "b", "b"]


CALLER = """
import asyncio, signal, sys, flowc
from flowc.engine.stores.postgres import pool

signal.signal(signal.SIGINT, signal.default_int_handler)
pool.OUTAGE_SECONDS, pool._QUIET_SECONDS = 3600, 0
flow = flowc.loads("flow main() { now(); sleep(50) }")

def blocking():
    with flowc.Engine(sys.argv[1]) as engine:
        engine.run(flow, id="r")

async def awaiting():
    async with flowc.Engine(sys.argv[1]) as engine:
        await engine.arun(flow, id="r")
"""


@pytest.mark.parametrize("call", ["blocking()", "asyncio.run(awaiting())"])
def test_one_ctrl_c_ends_a_python_call_that_waits_for_the_server(wire, opened, call):
    command = [sys.executable, "-c", CALLER + call, wire.url]
    store = opened()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as caller:
        try:
            wait_until(lambda: store.entries("r"))
            wire.go_down()
            assert "to come back" in caller.stderr.readline()
            caller.send_signal(signal.SIGINT)
            assert caller.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        finally:
            caller.kill()
