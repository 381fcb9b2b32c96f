import asyncio
import os
import sqlite3
from contextlib import closing

import pytest

import flowc
from flowc.engine.errors import RunLost
from flowc.engine.stores.sqlite import SqliteStore


def with_two_engines(world, body, scenario):
    async def play():
        async with world.engine() as first, world.engine() as second:
            driving = asyncio.create_task(first.arun(world.compile(body), id="run"))
            await asyncio.sleep(1)
            return await scenario(driving, second)

    return world.loop.run(play())


def test_a_run_with_a_live_owner_cannot_be_resumed(world):
    async def scenario(driving, other):
        assert other.get("run").status == "running"
        with pytest.raises(flowc.Refused, match="running now"):
            await other.aresume("run")
        await driving

    with_two_engines(world, "return slow('a', 5)", scenario)
    assert world.ledger == ["a"]


def test_starting_the_same_run_twice_joins_it(world):
    async def scenario(driving, other):
        return await asyncio.gather(driving, other.arun(world.compile(body), id="run"))

    body = "return slow('a', 5)"
    assert [run.output for run in with_two_engines(world, body, scenario)] == ["a", "a"]
    assert world.ledger == ["a"]


def test_the_owner_takes_an_answer_from_the_inbox_while_it_works(world):
    async def scenario(driving, other):
        answered = await other.aanswer("run", other.get("run").waiting[0].id, True)
        return [answered.status, (await driving).status]

    body = "parallel { slow('b', 9); if approve('Go?') { note('a') } }; return 0"
    assert with_two_engines(world, body, scenario) == ["completed", "completed"]
    assert world.ledger == ["a", "b"]


def test_a_cancellation_reaches_a_running_owner(world):
    async def scenario(driving, other):
        return [(await other.acancel("run")).status, (await driving).status]

    body = "try { slow('never', 50) } finally { note('cleaned') }; return 0"
    assert with_two_engines(world, body, scenario) == ["cancelled", "cancelled"]
    assert world.ledger == ["cleaned"]


def test_of_two_answers_one_wins_and_the_other_is_refused(world):
    question = world.run("x: str = input('Which?'); return note(x)").waiting[0].id

    async def race():
        async with world.engine() as first, world.engine() as second:
            answers = first.aanswer("run", question, "a"), second.aanswer("run", question, "b")
            return await asyncio.gather(*answers, return_exceptions=True)

    won, lost = world.loop.run(race())
    assert (won.output, world.ledger) == ("a", ["a"])
    assert isinstance(lost, flowc.Refused)


def test_an_owner_that_lost_its_lease_cannot_write(world):
    async def scenario(driving, other):
        for lease in (world.store.parent / "runs.db-owners").iterdir():
            os.utime(lease, (0, 0))
        taken_over = await other.aresume("run")
        with pytest.raises(RunLost):
            await driving
        return taken_over

    run = with_two_engines(world, "return slow('a', 5) + note('b')", scenario)
    assert (run.output, world.ledger) == ("ab", ["a", "a", "b"])


def test_runs_that_move_together_share_their_commits(world, monkeypatch):
    transaction, commits = SqliteStore.transaction, []
    monkeypatch.setattr(SqliteStore, "transaction", lambda s: commits.append(1) or transaction(s))
    flow = world.compile("for n in range(5) { slow('x', 1) }; return 0")

    async def many():
        async with world.engine() as engine:
            return await asyncio.gather(*(engine.arun(flow) for _ in range(100)))

    assert {run.status for run in world.loop.run(many())} == {"completed"}
    assert len(commits) <= 10


def test_a_result_is_durable_before_the_next_step_starts(world):
    async def count_entries():
        with closing(sqlite3.connect(world.store)) as store:
            return store.execute("SELECT count(*) FROM journal").fetchone()[0]

    world.tools["entries"] = count_entries
    run = world.run("""
        tool entries() -> int {}
        flow main() -> list[int] { return [entries(), entries(), entries()] }""")
    assert run.output == [0, 1, 2]
