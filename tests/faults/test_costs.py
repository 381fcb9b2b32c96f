"""What a store costs, in bytes, pages, objects and instructions: nothing here is timed."""

import base64
import gc
import random
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

import flowc
from flowc.engine.replay import Replica
from flowc.engine.stores.protocol import Launch
from flowc.engine.stores.sqlite import SqliteStore
from flowc.engine.stores.sqlite import schema as sqlite_schema
from flowc.testing import FunctionModel, ToolCall

KB = 1024


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    settings = (*sqlite_schema._SETTINGS, "PRAGMA synchronous = OFF")
    monkeypatch.setattr(sqlite_schema, "_SETTINGS", settings)


async def page(n):
    """A kilobyte of random text."""
    return base64.b64encode(random.Random(n).randbytes(KB)).decode()[:KB]


async def same(n):
    return n


def compiled(text):
    return flowc.loads("tool page(n: int) -> str {}\ntool same(n: int) -> int {}\n" + text)


def engine_in(folder, **settings):
    return flowc.Engine(folder / "runs.db", tools={"page": page, "same": same}, **settings)


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def test_a_growing_list_costs_little_more_than_its_items_even_while_the_store_is_open(tmp_path):
    flow = compiled(
        "flow main() -> list[str] { xs = []; for n in range(2000) { xs += [page(n)] }; return xs }"
    )
    with engine_in(tmp_path) as engine:
        assert len(engine.run(flow).output) == 2000
        assert bytes_in(tmp_path) < 4_400_000
    assert bytes_in(tmp_path) < 1.7 * 2000 * KB


def test_a_conversation_costs_what_each_turn_adds(tmp_path):
    def size_after(turns):
        def reply(request):
            return ToolCall("page", {"n": request.turn}) if request.turn <= turns else "done"

        flow = compiled("""
            agent reader { tools = [page]; max_turns = 300 }
            flow main() -> str { return reader('Read on.') }""")
        with engine_in(tmp_path / str(turns), model=FunctionModel(reply)) as engine:
            assert engine.run(flow).usage.tool_calls == turns
        return bytes_in(tmp_path / str(turns))

    empty = size_after(0)
    for turns in (50, 200):
        assert size_after(turns) - empty < 2.2 * turns * KB


def test_a_run_that_parks_again_and_again_keeps_one_snapshot(tmp_path):
    flow = compiled(
        "flow main() { xs = []; for n in range(999) { xs += [page(n)]; approve('?') } }"
    )
    with engine_in(tmp_path) as engine:
        run = engine.run(flow)
        for _ in range(200):
            run = engine.answer(run.id, run.waiting[0].id, True)
    assert bytes_in(tmp_path) < 4 * 200 * KB


def test_a_small_step_writes_about_one_page(tmp_path):
    flow = compiled("flow main(steps: int) { for n in range(steps) { same(n) } }")
    with engine_in(tmp_path) as engine, closing(sqlite3.connect(tmp_path / "runs.db")) as reader:
        engine.run(flow, {"steps": 0})
        reader.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        engine.run(flow, {"steps": 100})
        _, pages, _ = reader.execute("PRAGMA wal_checkpoint").fetchone()
    assert 100 < pages < 130


@pytest.mark.parametrize("steps", [30, 499, 3210])
def test_answering_replays_none_of_the_steps_before_the_question(tmp_path, monkeypatch, steps):
    flow = compiled("""
        flow main(steps: int) -> bool {
          xs = map n in range(steps) with limit=50 { yield same(n) }
          return approve('Go?')
        }""")
    applied, count = [], Replica.count
    with engine_in(tmp_path) as engine:
        run = engine.run(flow, {"steps": steps})
        monkeypatch.setattr(Replica, "count", lambda *both: applied.append(count(*both)))
        instructions = count_instructions(engine._core.store)
        assert engine.answer(run.id, run.waiting[0].id, True).output is True
    assert len(applied) == 1
    assert 0 < len(instructions) < 1000


def test_waiting_runs_cost_no_memory(tmp_path):
    flow = compiled("flow main(n: int) -> str { text = page(n); approve('Go?'); return text }")

    def memory_after(runs):
        for n in range(runs):
            assert engine.run(flow, {"n": n}).status == "waiting"
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    with engine_in(tmp_path) as engine:
        tracemalloc.start()
        try:
            before, after = memory_after(50), memory_after(200)
        finally:
            tracemalloc.stop()
    assert after - before < 200 * 40


def count_instructions(store):
    """A list that grows by one with each instruction of SQLite's virtual machine."""
    instructions = []
    store._database.cursor.connection.set_progress_handler(lambda: instructions.append(1), 1)
    return instructions


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """100,000 runs, of which the oldest few are the unusual ones."""
    with closing(SqliteStore(tmp_path_factory.mktemp("crowded") / "runs.db")) as store:
        with store.transaction():
            for flow, status in [("rare", "completed"), ("main", "failed"), ("main", None)]:
                store.create(Launch(f"{flow}-{status}", "digest", flow, {}, {}, 0), b"")
                if status:
                    store.release(f"{flow}-{status}", status, None)
            store._write("""
                WITH RECURSIVE many(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM many LIMIT 100000)
                INSERT INTO runs (id, flow, status, started_at)
                SELECT n, iif(n % 2, 'main', 'other'), iif(n % 2, 'completed', 'waiting'), n
                FROM many""")
        store.abandon("main-None")
        yield store


@pytest.mark.parametrize(
    ("status", "flow", "found"),
    [
        (None, None, 150),
        ("completed", None, 150),
        ("failed", None, 1),
        ("interrupted", None, 1),
        ("running", None, 0),
        (None, "rare", 1),
        (None, "main", 150),
        ("completed", "rare", 1),
        ("failed", "main", 1),
        ("waiting", "main", 0),
    ],
)
def test_a_listing_does_not_read_the_runs_that_it_leaves_out(crowded, status, flow, found):
    instructions = count_instructions(crowded)
    assert len({run.id for run in crowded.runs(150, status, flow)}) == found
    assert 0 < len(instructions) < 5000
