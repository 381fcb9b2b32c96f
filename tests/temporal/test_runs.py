"""A caller and its workers in one process, with a real Temporal between them."""

import asyncio
import socket
import threading
import time
from collections import Counter
from datetime import timedelta

import pytest

import flowc
from flowc import events
from flowc.engine.temporal import vigil, workflow
from flowc.serving import Keeper
from flowc.testing import FunctionModel, ScriptedModel, tool_call
from tests.publishing.conftest import until

DOUBLING = """
tool double(n: int) -> int
flow main(n: int) -> int { return double(double(n)) }
"""
ASKING = """
tool double(n: int) -> int
flow main() -> int {
  n: int = input("How many?")
  return double(n)
}
"""


def double(n: int) -> int:
    return 2 * n


def event_kinds(history):
    return Counter(event.WhichOneof("attributes") for event in history.events)


def test_workers_make_the_calls_and_no_value_passes_through_temporal(site):
    site.worker(tools={"echo": lambda text: text})
    flow = site.flow(
        "tool echo(text: str) -> str\nflow main(text: str) { return echo(echo(text)) }"
    )
    text = "confidential " * 400_000  # Over Temporal's 2 MB for a payload.
    run = site.caller.run(flow, {"text": text})
    assert (run.output, run.usage.tool_calls) == (text, 2)
    (history,) = site.histories(run.id)
    assert event_kinds(history)["activity_task_scheduled_event_attributes"] == 2
    assert not any(b"confidential" in event.SerializeToString() for event in history.events)


def test_a_caller_hears_what_it_would_have_heard_had_it_driven_the_run(site):
    flow = site.flow("""
        tool double(n: int) -> int
        agent clerk { tools = [double] }
        flow main() -> str { emit("begun", 1); return clerk("Double 2.") }
    """)

    def lent():
        return {"tools": {"double": double}, "model": ScriptedModel(tool_call("double", n=2), "4")}

    def heard(engine):
        told = engine.stream(flow)
        return [(type(it), it.path) for it in told if not isinstance(it, events.TextStreamed)]

    site.worker(**lent())
    assert heard(site.caller) == heard(site.engine(**lent()))


def test_a_run_remembers_its_temporal_until_told_to_go_on_here(site):
    site.worker(tools={"double": double})
    flow, plain = site.flow(ASKING), site.engine()
    first, second = site.caller.run(flow), site.caller.run(flow)
    assert [it.status for it in plain.list()] == ["waiting"] * 2
    with pytest.raises(flowc.Refused, match="still open"):
        plain.answer(first.id, first.waiting[0].id, "many")
    assert plain.answer(first.id, first.waiting[0].id, 4).output == 8
    here = site.engine(temporal="none", tools={"double": lambda n: -n})
    assert here.answer(second.id, second.waiting[0].id, 4).output == -4


def test_a_run_that_parked_in_a_process_goes_on_on_temporal(site):
    parked = site.engine(tools={"double": lambda n: -n}).run(site.flow(ASKING))
    site.worker(tools={"double": double})
    assert site.caller.answer(parked.id, parked.waiting[0].id, 4).output == 8


def test_a_caller_is_asked_while_it_waits(site):
    site.worker(tools={"double": double})
    assert site.caller.run(site.flow(ASKING), on_question=lambda _: 21).output == 42


def test_of_two_answers_one_wins(site):
    site.worker(tools={"double": double})
    run = site.caller.run(site.flow(ASKING))

    async def race():
        answers = (site.engine().aanswer(run.id, run.waiting[0].id, n) for n in (1, 2))
        return await asyncio.gather(*answers, return_exceptions=True)

    results = asyncio.run(race())
    assert sorted(type(it).__name__ for it in results) == ["Conflict", "Run"]


def test_retries_are_the_graphs_alone_and_a_failed_run_resumes_at_its_step(site):
    keys, is_mended = [], threading.Event()

    def flaky(context: flowc.Context) -> str:
        keys.append(context.idempotency_key)
        if not is_mended.is_set():
            raise flowc.Transient("down")
        return "up"

    site.worker(tools={"flaky": flaky, "double": double})
    flow = site.flow("""
        tool double(n: int) -> int
        tool flaky() -> str
        flow main() { return [double(1), do_it()] }
        flow do_it() -> str { return flaky() with retry=2, backoff=1ms }
    """)
    run = site.caller.run(flow)
    assert (run.status, len(keys)) == ("failed", 3)
    is_mended.set()
    run = site.engine().resume(run.id)
    assert (run.output, len(keys), len(set(keys))) == ([2, "up"], 4, 1)
    assert run.usage.tool_calls == 5


def test_a_timer_is_temporals_and_a_deadline_cancels_the_call_before_what_follows(site):
    order = []

    async def slow():
        try:
            await asyncio.Event().wait()
        finally:
            order.append("cancelled")

    site.worker(tools={"after": lambda: order.append("after")})
    site.worker(tools={"slow": slow}, queues=["far"])
    flow = site.flow("""
        tool slow() { queue = "far"; timeout = 2s }
        tool after()
        flow main() { try { slow() } catch e { after(); return e.kind } }
    """)
    run = site.caller.run(flow)
    assert (run.output, order) == ("Timeout", ["cancelled", "after"])
    assert event_kinds(site.histories(run.id)[0])["timer_fired_event_attributes"] >= 1


def test_a_cancellation_reaches_a_call_in_flight_and_runs_finally(site):
    has_begun, tidied = threading.Event(), []

    def slow(context: flowc.Context):
        has_begun.set()
        tidied.append(context.cancelled.wait(60))

    site.worker(tools={"slow": slow, "tidy": lambda: tidied.append("finally")})
    flow = site.flow("tool slow()\ntool tidy()\nflow main() { try { slow() } finally { tidy() } }")
    heard = []
    handle = site.caller.start(flow, on_event=heard.append)
    assert has_begun.wait(60)
    assert handle.status == "running"
    assert handle.cancel().wait().status == "cancelled"
    assert sum(isinstance(it, events.RunEnded) for it in heard) == 1
    assert set(tidied) == {True, "finally"}


def test_a_tool_goes_to_its_queue_and_a_caller_is_told_when_nobody_serves_it(site, monkeypatch):
    monkeypatch.setattr(vigil, "QUIET_SECONDS", 0.2)
    site.worker(tools={"double": double}, model=ScriptedModel("fine"))
    flow = site.flow("""
        tool double(n: int) -> int
        tool render(n: int) -> str { queue = "gpu" }
        flow main() { return [render(double(1)), ask("Well?")] }
    """)
    heard = []
    handle = site.caller.start(flow, on_event=heard.append)
    until(lambda: any("--queue gpu" in getattr(it, "message", "") for it in heard))
    site.worker(tools={"render": str}, queues=["gpu"])  # It has no model, and no `double`.
    assert handle.wait().output == ["2", "fine"]


def test_a_worker_that_lacks_a_tool_spends_nothing_and_the_run_waits_for_a_better_one(site):
    calls = []
    flow = site.flow("tool first()\ntool second() -> int\nflow main() { first(); return second() }")
    with site.working(tools={"first": lambda: calls.append(1)}):
        with pytest.raises(flowc.Refused, match="second has no function"):
            site.caller.run(flow, id="a")
        assert "second has no function" in site.caller.get("a").stalled
    assert calls == []
    site.worker(tools={"first": lambda: calls.append(1), "second": lambda: 2})
    assert site.caller.handle("a").wait().output == 2
    assert calls == [1]


def test_a_once_call_whose_worker_has_gone_is_asked_about_and_not_repeated(site):
    begun = []

    async def pay(n: int):
        begun.append(n)
        if n == 2:
            await asyncio.Event().wait()

    flow = site.flow("tool pay(n: int) { once = True }\nflow main() { pay(1); pay(2) }")
    with site.working(tools={"pay": pay}, grace=0):
        handle = site.caller.start(flow)
        until(lambda: 2 in begun)
    site.worker(tools={"pay": pay})
    assert ([it.kind for it in handle.wait().waiting], begun) == (["once"], [1, 2])


def test_a_worker_that_is_told_to_stop_lets_its_call_finish(site):
    calls, may_end = [], threading.Event()

    def slow(n: int) -> int:
        calls.append(n)
        may_end.wait(60)
        return 2 * n

    with site.working(tools={"double": slow}, grace=60):
        handle = site.caller.start(site.flow(DOUBLING), {"n": 1})
        until(lambda: calls)
        threading.Timer(0.3, may_end.set).start()
    site.worker(tools={"double": slow})
    assert (handle.wait().output, calls) == (4, [1, 2])


def test_a_budget_is_raised_for_the_workers(site):
    model = FunctionModel(lambda _: "word " * 50)
    site.worker(model=model)
    flow = site.flow('flow main() with max_total_tokens=10 { return [ask("a"), ask("b")] }')
    run = site.caller.run(flow)
    assert run.error.kind == "Budget"
    with pytest.raises(flowc.Refused, match="more than"):
        site.caller.resume(run.id, max_total_tokens=11)
    run = site.caller.resume(run.id, max_total_tokens=10_000)
    assert (run.status, run.usage.model_calls) == ("completed", 2)


def test_a_caller_waits_for_the_runs_that_its_own_starts_and_for_its_successors(site):
    site.worker(tools={"double": double})
    flow = site.flow("""
        tool double(n: int) -> int
        flow child(n: int) -> int { return double(n) }
        flow main(n: int) {
          start(child, {"n": n}, id="child {n}")
          if n < 2 { restart({"n": n + 1}) }
        }
    """)
    assert site.caller.run(flow, {"n": 0}).status == "stopped"
    assert [site.caller.get(f"child {n}").output for n in range(3)] == [0, 2, 4]
    assert Counter(it.status for it in site.caller.list()) == {"completed": 4, "stopped": 2}


def test_calls_take_turns_in_a_session_within_a_run_and_across_runs(site):
    site.worker(model=FunctionModel(lambda request: str(len(request.messages))))
    flow = site.flow("""
        agent clerk {}
        flow main() { return map n in range(3) { yield clerk("{n}", session="s") } }
    """)
    handles = [site.caller.start(flow) for _ in range(2)]
    lengths = [int(length) for handle in handles for length in handle.wait().output]
    assert len(set(lengths)) == 6
    assert len(site.caller.session("s")) == 12


def test_a_call_that_has_its_result_is_not_cancelled(site):
    site.worker(tools={"double": double})
    flow = site.flow("""
        tool double(n: int) -> int
        flow main() { return map n in range(100) { yield double(n) } }
    """)
    (history,) = site.histories(site.caller.run(flow).id)
    assert not event_kinds(history)["activity_task_cancel_requested_event_attributes"]


def test_a_long_run_continues_as_new_and_a_wide_one_keeps_to_its_limit(site, monkeypatch):
    for name, value in (("LONG_HISTORY", 30), ("FULL_HISTORY", 60), ("MAX_IN_FLIGHT", 4)):
        monkeypatch.setattr(workflow, name, value)
    calls, in_flight = [], []

    async def work(n: int) -> int:
        in_flight.append(n)
        calls.append(len(in_flight))
        await asyncio.sleep(0.02)
        in_flight.remove(n)
        return n

    site.worker(tools={"work": work})
    flow = site.flow("""
        tool work(n: int) -> int
        flow main() { return map n in range(40) with limit=40 { yield work(n) } }
    """)
    run = site.caller.run(flow)
    assert (run.output, len(calls)) == (list(range(40)), 40)
    assert max(calls) <= 4
    assert len(site.histories(run.id)) > 2


def test_a_tool_that_blocks_its_workers_loop_misses_no_heartbeat(site, monkeypatch):
    monkeypatch.setattr(workflow, "HEARTBEAT_TIMEOUT", timedelta(seconds=3))
    calls = []

    async def hog():
        calls.append(1)
        time.sleep(5)

    site.worker(tools={"hog": hog})
    run = site.caller.run(site.flow("tool hog()\nflow main() { hog() }"))
    scheduled = site.histories(run.id)[0].events
    assert max(it.activity_task_started_event_attributes.attempt for it in scheduled) <= 1
    assert calls == [1]


def test_a_busy_loop_goes_on_in_slices(site):
    site.worker()
    flow = site.flow("flow main() { n = 0\n for i in range(30000) { n += i }\n return n }")
    assert site.caller.run(flow).output == sum(range(30000))


def test_what_cannot_go_to_temporal_is_refused_with_nothing_stored(site):
    flow = site.flow(DOUBLING)
    for name, loan in {
        "tools": {"double": double},
        "private": {"a": 1},
        "model": ScriptedModel(),
    }.items():
        with pytest.raises(flowc.Refused, match=f"{name}= holds cannot be sent"):
            site.caller.run(flow, {"n": 1}, **{name: loan})
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(flowc.Refused, match=f"Temporal at {address}: Connection refused$"):
            site.engine(temporal=address).run(flow, {"n": 1})
    assert site.caller.list() == []
    with pytest.raises(flowc.Refused, match="cannot name a queue"):
        Keeper(site.caller, queues=["gpu,cpu"])
    with pytest.raises(flowc.Refused, match="HOST:PORT"):
        site.engine(temporal="https://example.invalid")
    with pytest.raises(flowc.Refused, match="a store that its workers share"):
        flowc.Engine(None, temporal=site.address)
