import asyncio
import time

import pytest

from flowc import Engine
from flowc.engine.clocks import Clock
from flowc.scheduling import tick

FILE = """
tool absent() -> int {}
flow greet(who: str) -> str { return "hello {who}" }
flow broken() -> int { return absent() }
flow patient() { sleep(9d) }
schedule daily { flow = greet; cron = "0 9 * * *"; inputs = {"who": "ops"} }
schedule doomed { flow = broken; every = 90m }
schedule slow { flow = patient; every = 1d }
"""


@pytest.fixture(autouse=True)
def deployed(flowc, write):
    write(FILE)
    assert flowc("deploy", "a.flow").status == 0


def tick_tomorrow():
    async def work():
        async with Engine(clock=Clock(lambda: time.time() + 86_400)) as engine:
            await tick(engine)

    asyncio.run(work())


def test_pause_resume_and_delete(flowc):
    paused = flowc("schedules", "pause", "daily", "--json").json
    assert (paused["paused"], paused["next_at"], paused["cron"]) == (True, None, "0 9 * * *")
    assert flowc("schedules", "--json").json[0] == paused
    assert "paused" in flowc("schedules", "list").out
    assert flowc("schedules", "--json", "resume", "daily").json["next_at"] > time.time()
    assert flowc("schedules", "delete", "daily").status == 0
    assert [it["name"] for it in flowc("schedules", "list", "--json").json] == ["doomed", "slow"]


def test_the_store_may_be_named_before_or_after_the_verb(flowc, monkeypatch):
    monkeypatch.setenv("FLOWC_STORE", ".flowc/runs.db")
    for words in (["--store", "b.db"], ["--store", "b.db", "list"], ["list", "--store", "b.db"]):
        assert "no schedules in b.db" in flowc("schedules", *words).err


@pytest.mark.parametrize("verb", ["pause", "resume", "trigger", "delete"])
def test_an_unknown_name_is_refused(flowc, verb):
    done = flowc("schedules", verb, "dayly")
    assert done.status == 2
    assert "there are: daily, doomed, slow" in done.err


def test_trigger_needs_no_worker_and_moves_no_tick(flowc):
    flowc("schedules", "pause", "daily")
    before = flowc("schedules", "--json").json
    done = flowc("schedules", "trigger", "daily")
    assert (done.status, done.out) == (0, "hello ops\n")
    assert flowc("schedules", "--json").json == before
    assert flowc("schedules", "trigger", "doomed").status == 2


def test_the_list_says_why_a_tick_started_nothing(flowc):
    triggered = flowc("schedules", "trigger", "slow", "--json")
    assert triggered.status == 3
    with Engine() as engine, engine._core.store.transaction():
        engine._core.store.records.delete("deployment", "broken")
    tick_tomorrow()
    lasts = [it["last"] for it in flowc("schedules", "--json").json]
    assert [it["outcome"] for it in lasts] == ["started", "refused", "skipped"]
    shown = flowc("schedules").out
    assert "every 90m" in shown
    assert "doomed was refused: " in shown
    assert f"slow was skipped: run {triggered.json['id']} had not finished" in shown
