"""What a run costs the server, and how much of that other replicas must wait for."""

import asyncio

import flowc
from flowc.engine import custody
from flowc.engine.stores.postgres.schema import TAKE_WRITE_LOCK

LOOP = flowc.loads("""
    tool step() {}
    flow main(steps: int) -> int { for n in range(steps) { step() }; return steps }""")


def requests_of(wire, runs, steps, monkeypatch):
    monkeypatch.setattr(custody, "POLL_SECONDS", 3600)

    async def step():
        pass

    async def play():
        async with flowc.Engine(wire.url, tools={"step": step}) as engine:
            for _ in range(7):  # Until its statements are prepared.
                await engine.arun(LOOP, {"steps": 3})
            wire.requests.clear()
            await asyncio.gather(*(engine.arun(LOOP, {"steps": steps}) for _ in range(runs)))
            return list(wire.requests)

    return asyncio.run(play())


def test_a_step_is_one_round_trip_which_runs_share(wire, monkeypatch):
    assert 200 < len(requests_of(wire, 1, 200, monkeypatch)) < 230
    assert len(requests_of(wire, 10, 200, monkeypatch)) < 300


def test_steps_go_on_while_another_replica_has_the_write_lock(postgres_url, admin):
    steps = []

    async def step():
        steps.append(None)
        if len(steps) == 1:
            admin.execute(f"BEGIN; {TAKE_WRITE_LOCK}")
        elif len(steps) == 20:
            admin.execute("COMMIT")

    with flowc.Engine(postgres_url, tools={"step": step}) as engine:
        assert engine.run(LOOP, {"steps": 20}).output == 20
