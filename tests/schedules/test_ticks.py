"""Keepers with a connection each to one SQLite store, on virtual time."""

import asyncio
import sys
from contextlib import AsyncExitStack, closing

import pytest

import flowc
from flowc.engine.clocks import Clock
from flowc.engine.stores.sqlite import SqliteStore
from flowc.scheduling import ticking
from flowc.scheduling.timetable import Timetable
from flowc.serving.deployments import Deployments
from flowc.serving.keeper import Keeper
from tests.support.virtual_time import EPOCH, VirtualLoop

HOUR = 3600
NINE, TEN = "s-20270115T090000Z", "s-20270115T100000Z"
"""The tests start at eight."""
WAITS = "sleep(90m); return 1"


class Site:
    def __init__(self, folder):
        self.folder, self.loop, self.skew = folder, VirtualLoop(), 0
        self.store = SqliteStore(folder / "runs.db")
        self.timetable, self.calls = Timetable(self.store), []

    def now(self):
        return self.loop.wall_clock() + self.skew

    def deploy(self, properties="every = 1h", body="return note()", file="a", name="s", flow="job"):
        schedule = f"schedule {name} {{ flow = {flow}; {properties} }}" if properties else ""
        path = self.folder / f"{file}.flow"
        tools = "tool note() -> int {}\ntool absent() -> int {}"
        path.write_text(f"{tools}\nflow {flow}() -> int {{ {body} }}\n{schedule}")
        Deployments(self.store).deploy([flowc.load(path)], self.now())

    def keep(self, at, seconds=2, keepers=3, tool="note"):
        """Sets the clock to so long after eight, and lets some keepers work."""

        async def note(context: flowc.Context):
            self.calls.append(context.run_id)
            return 1

        async def work():
            async with AsyncExitStack() as stack:
                for _ in range(keepers):
                    engine = flowc.Engine(
                        self.folder / "runs.db", tools={tool: note}, clock=Clock(self.now)
                    )
                    await stack.enter_async_context(engine)
                    await stack.enter_async_context(Keeper(engine))
                await asyncio.sleep(seconds)

        self.set_clock(at)
        self.loop.run(work())

    def set_clock(self, at):
        self.skew += EPOCH + at - self.now()

    @property
    def runs(self):
        return sorted(info.id for info in self.store.runs(1000))

    @property
    def last(self):
        return self.timetable.get("s").last


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    with closing(site.store), closing(site.loop):
        yield site


def test_each_tick_starts_one_run_among_three_keepers(site):
    site.deploy("every = 2s")
    site.keep(at=0, seconds=11)
    assert site.calls == site.runs == [f"s-20270115T0800{n:02}Z" for n in (2, 4, 6, 8, 10)]


def test_a_tick_runs_the_newest_graph_with_its_inputs(site):
    site.deploy(body="return 1")
    path = site.folder / "a.flow"
    path.write_text(
        "flow job(n: int) -> int { return n + 1 }\n"
        'schedule s { flow = job; cron = "0 10 * * *"; timezone = "CET"; inputs = {"n": 4} }'
    )
    Deployments(site.store).deploy([flowc.load(path)], site.now())
    site.keep(at=HOUR)
    with flowc.Engine(site.folder / "runs.db") as engine:
        assert engine.get(NINE).output == 5


@pytest.mark.parametrize("step", ["_start", "_note"])
def test_a_tick_that_was_cut_short_is_finished_once(site, monkeypatch, step):
    def die(*_):
        raise asyncio.CancelledError

    site.deploy('every = 1h; on_missed = "skip"')
    with monkeypatch.context() as patch:
        patch.setattr(ticking, step, die)
        site.keep(at=HOUR)
    assert site.last.outcome == "starting"
    site.keep(at=1.5 * HOUR)
    assert site.calls == site.runs == [NINE]
    assert site.last.outcome == "started"


def test_downtime_is_made_up_by_one_run_for_the_latest_tick(site):
    site.deploy("every = 1s")
    site.keep(at=365 * 24 * HOUR, seconds=0.9)
    assert site.runs == ["s-20280115T080000Z"]


def test_missed_ticks_can_be_skipped(site):
    site.deploy('every = 1h; on_missed = "skip"')
    site.keep(at=HOUR + 61)
    assert (site.runs, site.last.reason) == ([], "it was missed")
    site.keep(at=2 * HOUR + 59)
    assert site.runs == [TEN]


def test_a_pause_outlasts_a_deploy_and_is_not_made_up(site):
    site.deploy()
    site.timetable.pause("s")
    site.deploy(body="return note() + 1")
    site.keep(at=HOUR)
    site.timetable.resume("s", site.now())
    site.keep(at=HOUR + 10)
    assert site.runs == []
    site.keep(at=2 * HOUR)
    assert site.runs == [TEN]


def test_a_tick_is_skipped_while_a_run_is_unfinished(site):
    site.deploy(body=WAITS)
    site.keep(at=HOUR)
    site.keep(at=2 * HOUR)
    assert site.last.reason == f"run {NINE} had not finished"
    site.keep(at=2.6 * HOUR)
    assert site.runs == [NINE]
    site.keep(at=3 * HOUR)
    assert site.runs == [NINE, "s-20270115T110000Z"]


def test_a_run_that_restarts_has_not_finished(site):
    site.deploy(body="sleep(50m); restart()")
    site.keep(at=HOUR)
    site.keep(at=1.9 * HOUR)
    (successor,) = set(site.runs) - {NINE}
    site.keep(at=2 * HOUR)
    assert site.last.reason == f"run {successor} had not finished"


def test_runs_may_be_let_overlap(site):
    site.deploy('every = 1h; on_overlap = "run"', WAITS)
    site.keep(at=HOUR)
    site.keep(at=2 * HOUR)
    assert site.runs == [NINE, TEN]


def test_a_clock_that_goes_back_repeats_no_tick_even_if_its_run_is_gone(site):
    site.deploy()
    site.keep(at=HOUR)
    with site.store.transaction():
        site.store.delete([NINE])
    site.set_clock(HOUR - 1)
    site.deploy()
    site.keep(at=HOUR - 1, seconds=3)
    assert site.calls == [NINE]


def test_resume_mends_a_schedule_after_a_clock_that_was_far_ahead(site):
    site.deploy()
    site.keep(at=1000 * HOUR)
    site.set_clock(0)
    site.timetable.resume("s", site.now())
    site.keep(at=HOUR)
    assert len(site.runs) == 2
    assert site.last.run == NINE


@pytest.mark.parametrize("options", ["", " with once=True"])
def test_a_tick_whose_tool_is_lacking_stalls_until_a_keeper_has_it(site, options):
    site.deploy(body=f"n = absent(){options}; return n")
    site.deploy(file="b", name="t", flow="other")
    site.keep(at=HOUR)
    assert site.calls == ["t-20270115T090000Z"]
    assert "absent" in site.store.info(NINE).stalled
    site.keep(at=HOUR + 100, tool="absent")
    assert site.calls[1:] == [NINE]
    assert site.store.info(NINE).status == "completed"


def test_a_tick_that_can_make_no_run_is_noted_and_stops_nothing(site):
    site.deploy()
    with site.store.transaction():
        site.store.records.delete("deployment", "job")
    site.keep(at=HOUR)
    assert (site.runs, site.last.outcome) == ([], "refused")
    assert "not deployed" in site.last.reason
    site.deploy()
    site.keep(at=2 * HOUR)
    assert site.last.run == TEN


def test_a_keeper_without_the_extra_leaves_the_tick_for_one_that_has_it(site, monkeypatch):
    site.deploy('cron = "0 * * * *"')
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cronsim", None)
        site.keep(at=HOUR)
    assert "flowc[schedules]" in site.last.reason
    site.keep(at=HOUR + 5)
    assert site.runs == [NINE]


def test_a_deploy_keeps_the_last_tick_and_one_that_is_owed(site):
    site.deploy()
    site.keep(at=HOUR)
    site.set_clock(2.5 * HOUR)
    site.deploy(body="return note() + 1")
    assert site.last.run == NINE
    site.keep(at=2.5 * HOUR)
    assert site.runs == [NINE, TEN]


def test_a_new_timing_counts_from_its_deploy(site):
    site.deploy()
    site.set_clock(1.6 * HOUR)
    site.deploy("every = 30m")
    assert site.timetable.get("s").due == EPOCH + 2 * HOUR


@pytest.mark.parametrize("flow", ["job", "renamed"])
def test_a_schedule_goes_with_its_declaration_and_takes_no_other(site, flow):
    site.deploy()
    site.deploy(file="b", name="t", flow="other")
    site.deploy(None, flow=flow)
    assert [it.name for it in site.timetable.all()] == ["t"]


def test_the_main_flows_of_two_files_are_kept_apart(site):
    site.deploy(flow="main")
    site.deploy(file="b", name="t", flow="main", body="return 2")
    site.keep(at=HOUR)
    assert (site.calls, len(site.runs)) == ([NINE], 2)


def test_a_namesake_that_is_not_deployed_removes_no_schedule(site):
    site.deploy(flow="_job")
    other = flowc.loads("flow _job() { }\nflow other() { _job() }", flow="other")
    Deployments(site.store).deploy([other], site.now())
    assert site.timetable.find("s")


def test_two_files_cannot_share_a_name(site):
    site.deploy()
    with pytest.raises(flowc.Refused, match="already starts the flow job"):
        site.deploy(file="b", flow="other")
    assert Deployments(site.store).newest("other") is None


def test_a_deleted_schedule_is_silent_until_it_is_deployed_again(site):
    site.deploy()
    site.timetable.delete("s")
    site.keep(at=HOUR)
    site.deploy()
    site.keep(at=2 * HOUR)
    assert site.runs == [TEN]
