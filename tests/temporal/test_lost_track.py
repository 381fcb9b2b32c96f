"""Temporal loses track of a call, or of a whole run, while the workers are well."""

import asyncio
import shutil
import threading
from contextlib import closing

import psycopg
import pytest

import flowc
from flowc.engine.stores.opening import open_store
from flowc.engine.temporal import attendant, maker, redeliveries, vigil, workflow
from flowc.engine.temporal.postings import prefix_of
from tests.publishing.conftest import until

HOLDING = "tool hold() -> int {{ once = {once} }}\nflow main() -> int {{ return hold() }}"


class Hold:
    """A tool that ends when it is let go."""

    def __init__(self):
        self.calls, self.cancellations, self.may_end = 0, 0, threading.Event()

    async def hold(self) -> int:
        self.calls += 1
        try:
            while not self.may_end.is_set():
                await asyncio.sleep(0.02)
        except asyncio.CancelledError:
            self.cancellations += 1
            raise
        return 7


def makers(site):
    return site.caller._core.store.records.all("temporal.maker")


def test_a_long_call_holds_back_nothing_and_outlives_its_workflows_history(site, monkeypatch):
    monkeypatch.setattr(workflow, "FULL_HISTORY", 120)
    tool, seen = Hold(), []

    def work(n: int):
        seen.append(n)
        if n == 24:
            tool.may_end.set()

    for _ in range(2):
        site.worker(tools={"hold": tool.hold, "work": work})
    flow = site.flow("""
        tool hold() -> int { once = True }
        tool work(n: int)
        flow main() -> int {
          parallel {
            held = hold()
            for n in range(25) { work(n) }
          }
          return held
        }
    """)
    run = site.caller.run(flow)
    assert (run.output, tool.calls, seen) == (7, 1, list(range(25)))
    assert len(site.histories(run.id)) > 1
    until(lambda: not makers(site))


@pytest.mark.parametrize("once", [False, True])
def test_a_call_that_is_delivered_again_while_it_runs_is_made_once(site, monkeypatch, once):
    waited, is_being_made = threading.Event(), redeliveries.Redeliveries.is_being_made

    def noting(self, call):
        if answer := is_being_made(self, call):
            waited.set()
        return answer

    monkeypatch.setattr(redeliveries.Redeliveries, "is_being_made", noting)
    monkeypatch.setattr(maker, "_LONG_CALL_SECONDS", 0)
    monkeypatch.setattr(vigil, "QUIET_SECONDS", 0.2)
    site.worker(tools={"hold": (tool := Hold()).hold})
    handle = site.caller.start(site.flow(HOLDING.format(once=once)))
    until(lambda: makers(site))
    site.terminate(handle.id)
    assert waited.wait(60)
    tool.may_end.set()
    assert (handle.wait().output, tool.calls, tool.cancellations) == (7, 1, 0)


def test_a_call_that_temporal_has_lost_is_still_cancelled_with_its_run(site):
    site.worker(tools={"hold": (tool := Hold()).hold}, grace=0)
    handle = site.caller.start(site.flow(HOLDING.format(once=False)))
    until(lambda: tool.calls)
    site.terminate(handle.id)
    until(lambda: makers(site))
    here = site.engine(temporal="none")
    assert here.cancel(handle.id).status == "cancelled"
    until(lambda: tool.cancellations)
    assert tool.calls == 1


@pytest.mark.parametrize("mender", ["a new worker", "resume"])
def test_a_run_that_has_lost_its_workflow_gets_another(site, monkeypatch, mender):
    monkeypatch.setattr(vigil, "QUIET_SECONDS", 999)
    site.worker(tools={}, grace=0)
    flow = site.flow('tool far() -> int { queue = "far" }\nflow main() -> int { return far() }')
    handle = site.caller.start(flow)
    if mender == "resume":
        monkeypatch.setattr(attendant, "posting_of", lambda *_: None)  # No worker mends it.
    site.terminate(handle.id)
    site.worker(tools={"far": lambda: 3}, queues=["far"])
    run = site.engine().resume(handle.id) if mender == "resume" else handle.wait(60)
    assert run.output == 3


def test_a_running_run_is_taken_back_without_temporal(site):
    handle = site.caller.start(site.flow(HOLDING.format(once=True)))
    here = site.engine(temporal="none", tools={"hold": lambda: 5})
    assert here.resume(handle.id).output == 5


def test_an_answer_does_not_take_a_running_run_back(site):
    site.worker(tools={"hold": (tool := Hold()).hold})
    flow = site.flow('tool hold() -> int\nflow main() { parallel { hold(); approve("Go?") } }')
    handle = site.caller.start(flow)
    until(lambda: tool.calls)
    (question,) = site.caller.get(handle.id).waiting
    with pytest.raises(flowc.Refused, match="running on Temporal"):
        site.engine(temporal="none", tools={"hold": tool.hold}).answer(handle.id, question.id, True)
    tool.may_end.set()
    assert (site.caller.answer(handle.id, question.id, True).status, tool.calls) == ("completed", 1)


def test_a_long_call_ends_when_its_run_is_cancelled_without_temporal(site, monkeypatch):
    monkeypatch.setattr(maker, "_LONG_CALL_SECONDS", 0)
    site.worker(tools={"hold": (tool := Hold()).hold}, grace=0)
    handle = site.caller.start(site.flow(HOLDING.format(once=False)))
    until(lambda: tool.calls)
    assert site.engine(temporal="none").cancel(handle.id).status == "cancelled"
    until(lambda: tool.cancellations)


def test_a_worker_stops_though_it_cannot_store_a_result(site, monkeypatch):
    for module in (maker, attendant):
        monkeypatch.setattr(module, "TIDYING_SECONDS", 0.2)
    there, here = Hold(), Hold()
    with site.working(tools={"hold": there.hold}, grace=0):
        run_id = site.caller.start(site.flow(HOLDING.format(once=False))).id
        until(lambda: there.calls)
        local = site.engine(temporal="none", tools={"hold": here.hold})
        resuming = site.later(local.resume, run_id)
        until(lambda: here.calls)
        there.may_end.set()
    assert not resuming.done()
    here.may_end.set()
    assert resuming.result().output == 7


@pytest.mark.parametrize("step", ['approve("Go?")', "far()"])
def test_the_workflow_of_a_run_that_finished_elsewhere_ends(site, monkeypatch, step):
    monkeypatch.setattr(attendant, "_IDLE_SECONDS", 0.5)
    site.worker()
    run = site.caller.start(site.flow(f'tool far() {{ queue = "far" }}\nflow main() {{ {step} }}'))
    until(lambda: run.status == "waiting" or site.caller._core.store.is_handed_over(run.id))
    assert site.engine(temporal="none").cancel(run.id).status == "cancelled"
    assert (
        site.histories(run.id)[-1]
        .events[-1]
        .HasField("workflow_execution_completed_event_attributes")
    )


def test_a_call_that_is_cut_short_again_and_again_is_flagged(site, monkeypatch):
    monkeypatch.setattr(redeliveries, "_HARMLESS_RESTARTS", 1)
    tool = Hold()
    handle = site.caller.start(site.flow(HOLDING.format(once=False)))
    for calls in (1, 2):
        with site.working(tools={"hold": tool.hold}, grace=0):
            until(lambda: tool.calls == calls)  # noqa: B023
        assert site.caller.get(handle.id).stalled is None
    site.worker(tools={"hold": tool.hold})
    until(lambda: tool.calls == 3)
    assert "hold was cut short again" in site.caller.get(handle.id).stalled
    tool.may_end.set()
    assert (handle.wait().output, site.caller.get(handle.id).stalled) == (7, None)


def prefix_at(place):
    with closing(open_store(place)) as store, store.transaction():
        return prefix_of(store)


def test_a_copy_of_a_file_has_queues_of_its_own(tmp_path):
    prefix = prefix_at(tmp_path / "a.db")
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    assert prefix_at(tmp_path / "a.db") == prefix != prefix_at(tmp_path / "b.db")


def test_a_copy_of_a_database_has_queues_of_its_own(postgres_url):
    prefix, (server, _, name) = prefix_at(postgres_url), postgres_url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}_copy TEMPLATE {name}")
        try:
            assert prefix_at(postgres_url) == prefix != prefix_at(f"{postgres_url}_copy")
        finally:
            admin.execute(f"DROP DATABASE {name}_copy WITH (FORCE)")
