"""Engines on one SQLite file stand for processes. Time is the event loop's, and virtual."""

import asyncio
from contextlib import AsyncExitStack

import pytest

import flowc
from flowc.engine.clocks import Clock
from flowc.engine.stores.protocol import Message
from flowc.governance import Allow
from flowc.serving import Keeper
from flowc.serving.folders import deploy
from tests.support.virtual_time import VirtualLoop

TOOL = "tool work(n: int) -> int\n"
NAP = flowc.loads(TOOL + "flow main(n: int = 1) -> int {\n sleep(90s)\n return work(n)\n}")
TWICE = flowc.loads(TOOL + "flow main() -> int {\n a = work(1)\n return work(a + 1)\n}")


class Site:
    def __init__(self, path):
        self.path, self.loop, self.stack = path, VirtualLoop(), AsyncExitStack()
        self.calls, self.busy, self.most_busy = [], 0, 0

    def engine(self, seconds=1, governors=None, **tools):
        async def work(n: int) -> int:
            self.calls.append(n)
            self.busy += 1
            self.most_busy = max(self.most_busy, self.busy)
            try:
                await asyncio.sleep(seconds)
            finally:
                self.busy -= 1
            if n < 0:
                raise ValueError("negative")
            return n

        tools = {name: tool for name, tool in ({"work": work} | tools).items() if tool}
        clock = Clock(self.loop.wall_clock)
        engine = flowc.Engine(self.path, tools=tools, governors=governors, clock=clock)
        self.stack.push_async_callback(engine.aclose)
        return engine

    async def crash_in_first_call(self, flow, id):
        engine = self.engine()
        await engine.astart(flow, id=id)
        await asyncio.sleep(0.5)
        await engine.aclose()


@pytest.fixture
def play(tmp_path):
    site = Site(tmp_path / "runs.db")
    yield lambda story: site.loop.run(story(site))
    site.loop.run(site.stack.aclose())
    site.loop.close()


def test_a_timer_is_woken_when_due_and_once_however_many_keepers(play):
    async def story(site):
        engine = site.engine()
        assert (await engine.arun(NAP, id="r")).status == "waiting"
        async with Keeper(engine), Keeper(site.engine()), Keeper(site.engine()):
            await asyncio.sleep(89)
            assert site.calls == []
            await asyncio.sleep(3)
            assert (engine.get("r").output, site.calls) == (1, [1])

    play(story)


def test_a_run_whose_owner_died_is_recovered(play):
    async def story(site):
        await site.crash_in_first_call(TWICE, "r")
        async with Keeper(engine := site.engine()):
            await asyncio.sleep(3)
        assert (engine.get("r").output, site.calls) == (2, [1, 1, 2])

    play(story)


def test_a_failed_run_is_left_alone(play):
    async def story(site):
        await (engine := site.engine(seconds=0)).arun(NAP, {"n": -1}, id="r")
        async with Keeper(engine), Keeper(site.engine(seconds=0)):
            await asyncio.sleep(120)
        assert (engine.get("r").status, site.calls) == ("failed", [-1])

    play(story)


def test_a_parked_run_with_mail_is_taken_up(play):
    async def story(site):
        flow = flowc.loads('flow main() -> int {\n n: int = wait("go")\n return n\n}')
        await (engine := site.engine()).arun(flow, id="r")
        with engine._core.store.transaction():
            engine._core.store.post("r", Message("signal", "go", 7, by="ops"))
        async with Keeper(engine):
            await asyncio.sleep(1)
        assert engine.get("r").output == 7
        assert engine.history("r").entries[0].by == "ops"

    play(story)


def test_no_more_runs_are_taken_up_than_allowed_and_a_free_place_is_filled_at_once(play):
    async def story(site):
        engine = site.engine(seconds=0.01)
        for n in range(12):
            await engine.arun(NAP, {"n": n})
        await asyncio.sleep(90)
        async with Keeper(engine, max_runs=3):
            await asyncio.sleep(0.1)
        assert (sorted(site.calls), site.most_busy) == (list(range(12)), 3)

    play(story)


def test_a_missing_tool_is_flagged_backed_off_and_left_to_a_keeper_that_has_it(play):
    async def story(site):
        await site.engine().arun(NAP, id="r")
        lacking, tries = site.engine(work=None), []
        take_up = lacking._core.take_up
        lacking._core.take_up = lambda *args, **more: tries.append(args) or take_up(*args, **more)
        async with Keeper(lacking):
            await asyncio.sleep(150)
            assert "work" in site.engine().get("r").stalled
            assert lacking.get("r").to_json()["stalled"] == lacking.list()[0].stalled
            assert 2 <= len(tries) <= 7
            async with Keeper(site.engine()):
                await asyncio.sleep(0.5)
                assert site.engine().get("r").stalled is None
                await asyncio.sleep(1)
            assert lacking.get("r").output == 1

    play(story)


def test_refused_runs_do_not_crowd_out_the_rest(play):
    async def story(site):
        for _ in range(4):
            await site.engine().arun(NAP)
        lacking = site.engine(work=None)
        await lacking.arun(flowc.loads("flow main() {\n sleep(100s)\n}"), id="plain")
        await asyncio.sleep(100)
        async with Keeper(lacking, max_runs=1):
            await asyncio.sleep(0.5)
        assert lacking.get("plain").status == "completed"

    play(story)


def test_a_run_that_keeps_killing_its_process_is_backed_off_and_flagged(play):
    async def story(site):
        await site.crash_in_first_call(TWICE, "r")
        flags = set()
        for _ in range(40):
            keeper = await Keeper(engine := site.engine(seconds=99)).__aenter__()
            await asyncio.sleep(0.5)
            flags.add(site.engine().get("r").stalled)
            keeper._heart.cancel()
            await engine.aclose()
        assert 3 <= len(site.calls) <= 7
        assert any("cut short" in flag for flag in flags if flag)
        async with Keeper(engine := site.engine()):
            await asyncio.sleep(40)
        assert (engine.get("r").output, engine.list()[0].stalled) == (2, None)

    play(story)


def test_a_silent_step_is_flagged_until_it_shows_progress(play):
    async def work(n: int, context: flowc.Context) -> int:
        await asyncio.sleep(15)
        for _ in range(4):
            context.progress("still here")
            await asyncio.sleep(5)
        return n

    async def story(site):
        async with Keeper(engine := site.engine(work=work), stall_after=10):
            await engine.astart(TWICE, id="r")
            await asyncio.sleep(9)
            assert site.engine().get("r").stalled is None
            await asyncio.sleep(2)
            assert "no progress for 10 seconds" in site.engine().get("r").stalled
            await asyncio.sleep(20)
            assert site.engine().get("r").stalled is None

    play(story)


def test_draining_journals_the_call_in_flight_and_starts_no_other(play):
    async def story(site):
        async with Keeper(engine := site.engine(seconds=5)):
            handle = await engine.astart(TWICE, id="r")
            await asyncio.sleep(1)
        assert site.loop.elapsed == pytest.approx(5, abs=0.2)
        assert ((await handle.wait()).status, site.calls) == ("interrupted", [1])
        async with Keeper(site.engine()):
            await asyncio.sleep(2)
        assert (engine.get("r").output, site.calls) == (2, [1, 2])

    play(story)


def test_draining_gives_up_after_the_grace_period(play):
    async def story(site):
        async with Keeper(engine := site.engine(seconds=99), grace=3):
            await engine.astart(TWICE, id="r")
            await asyncio.sleep(1)
        assert site.loop.elapsed == pytest.approx(4, abs=0.2)
        assert (engine.get("r").status, site.busy) == ("interrupted", 0)

    play(story)


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_draining_leaves_a_once_call_to_the_next_owner_alone(play, is_cut_short):
    text = "flow main() -> int {\n a = work(1)\n b = work(2) with once=True\n return work(3)\n}"

    async def story(site):
        async with Keeper(engine := site.engine()):
            await engine.astart(flowc.loads(TOOL + text), id="r")
            await asyncio.sleep(0.5)
        assert site.calls == [1]
        if is_cut_short:
            async with Keeper(site.engine(), grace=0):
                await asyncio.sleep(0.5)
        async with Keeper(site.engine()):
            await asyncio.sleep(5)
        expected = ("waiting", [1, 2]) if is_cut_short else ("completed", [1, 2, 3])
        assert (engine.get("r").status, site.calls) == expected

    play(story)


def test_a_woken_run_starts_another_whose_call_a_drain_waits_for(play):
    text = "flow job() -> int { return work(1) }\nflow main() {\n sleep(90s)\n start(job)\n}"

    async def story(site):
        await (engine := site.engine(seconds=5)).arun(flowc.loads(TOOL + text))
        async with Keeper(engine):
            await asyncio.sleep(91)
        assert ([it.status for it in engine.list()], site.calls) == (["completed"] * 2, [1])

    play(story)


def test_a_run_is_woken_while_one_that_it_started_goes_on(play):
    text = """
    flow job() -> int { return work(1) }
    flow main() {
      sleep(90s)
      start(job)
      sleep(90s)
    }
    """

    async def story(site):
        await (engine := site.engine(seconds=500)).arun(flowc.loads(TOOL + text), id="r")
        async with Keeper(engine, grace=0):
            await asyncio.sleep(182)
            assert (engine.get("r").status, site.busy) == ("completed", 1)

    play(story)


def test_a_missing_governor_stalls_the_run(play):
    async def watchful(call):
        return Allow()

    async def story(site):
        governed = site.engine(governors=[watchful])
        await governed.arun(NAP, id="r")
        async with Keeper(engine := site.engine()):
            await asyncio.sleep(91)
        assert "watchful" in engine.get("r").stalled
        assert site.calls == []
        async with Keeper(governed):
            await asyncio.sleep(2)
        assert (engine.get("r").output, engine.get("r").stalled) == (1, None)

    play(story)


def test_a_main_is_listed_and_found_under_its_files_name_deployed_or_not(play, tmp_path):
    async def story(site):
        engine = site.engine()
        for name in ("billing", "other"):
            (file := tmp_path / f"{name}.flow").write_text("flow main() -> int { return 1 + 1 }")
            await engine.arun(flowc.load(file), id=name)
        deploy(engine, tmp_path / "billing.flow")
        assert [it.flow for it in engine.list()] == ["other", "billing"]
        assert [it.id for it in engine.list(flow="billing")] == ["billing"]

    play(story)


def test_a_duty_that_fails_or_hangs_holds_up_no_other(play, caplog):
    async def story(site):
        async def fail():
            raise ValueError("broken")

        await (engine := site.engine()).arun(NAP, id="r")
        async with Keeper(engine) as keeper:
            keeper._duties += [fail, asyncio.Event().wait]
            await asyncio.sleep(92)
        assert engine.get("r").output == 1
        assert len(caplog.records) == 1

    play(story)


def test_a_missing_model_key_stalls_the_run_and_does_not_fail_it(play, monkeypatch):
    # The model is bound before the run goes on, and is never called.
    text = """
    agent a { model = "anthropic/m" }
    flow main(ask: bool = False) {
      sleep(90s)
      if ask { a("Hi") }
    }
    """

    async def story(site):
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        await site.engine().arun(flowc.loads(text), id="r")
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        async with Keeper(engine := site.engine()):
            await asyncio.sleep(91)
        assert engine.get("r").status == "waiting"
        assert "ANTHROPIC_API_KEY" in engine.get("r").stalled

    play(story)


def test_a_fork_that_another_process_takes_first_is_waited_for(play):
    async def story(site):
        await (engine := site.engine()).arun(TWICE, id="r")
        rival = site.engine()
        take_up = engine._core.take_up

        async def late(*args):
            await asyncio.sleep(0.5)
            return await take_up(*args)

        engine._core.take_up = late
        async with Keeper(rival):
            fork = await engine.afork("r", "a")
        assert (fork.output, site.calls) == (2, [1, 2, 1, 2])

    play(story)
