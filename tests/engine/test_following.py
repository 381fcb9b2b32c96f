"""Whoever follows a run hears what its driver's own listeners do."""

import asyncio
from collections import Counter
from contextlib import ExitStack

import pytest

import flowc
from flowc import events
from flowc.engine.announcer import has_audience
from flowc.engine.errors import Refused
from flowc.engine.following import Follower
from flowc.engine.hosts import Host
from flowc.engine.relaying import Relay, event_of
from flowc.engine.replay import Replica
from flowc.engine.stores.live import Live
from flowc.testing import ScriptedModel, ToolCall
from tests.support.world import RUN


def follower_of(engine, heard, from_start=False):
    core = engine._core
    replica = core.archive.replica(RUN)
    if from_start:
        replica = Replica.begin(replica.interpreter.program, replica.launch, recording=True)
    host = Host({}, [] if heard is None else [Relay(core.store.live), heard.append], edges=True)
    return Follower(replica, host, core.worker().driver.resources)


@pytest.fixture(params=["closely", "afterwards"])
def both(request, world):
    """Carries out a command, and gives the events of its driver and those of a follower."""

    async def command(method, arguments, settings):
        own, heard, followers = [], [], []

        def listen(event):
            own.append(event)
            if isinstance(event, events.RunStarted):
                followers.append(stack.enter_context(follower_of(engine, heard, method == "arun")))
            if request.param == "closely":
                followers[0].catch_up()

        async with world.engine(on_event=listen, edges=True, **settings) as engine:
            with ExitStack() as stack:
                options = {"id": RUN} if method == "arun" else {}
                await getattr(engine, method)(*arguments, **options)
                followers[0].catch_up()
                followers[0].ended(next(e.run for e in own if isinstance(e, events.RunEnded)))
        return own, heard

    return lambda method, *arguments, **settings: world.loop.run(
        command(method, arguments, settings)
    )


def kinds(heard):
    return {type(event).__name__ for event in heard}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("ys = map x in [3, 1, 2] with limit=2 { yield slow('a', x) }; return ys", "ToolCalled"),
        ("x = flaky('x', 9) with retry=2, fallback='y'; return x", "Retrying"),
        ("x = slow('x', 9) with timeout=1s, fallback='y'; return x", "StepCancelled"),
        ("for x in [1, 2] { sleep(1s); emit('tick', x) }; return 1", "Emitted"),
        ("note('a'); sleep(2h); return 1", "EdgeTaken"),
        ("return broken('x')", "StepFinished"),
    ],
)
def test_the_events_are_the_drivers_own(world, both, text, kind):
    own, heard = both("arun", world.compile(text))
    assert heard == own
    assert kind in kinds(heard)


def test_results_that_share_a_commit_differ_only_in_order(world, both):
    own, heard = both("arun", world.compile("ys = map x in ['a', 'b'] { yield note(x) }; return 1"))
    assert Counter(map(repr, heard)) == Counter(map(repr, own))


def test_text_and_progress_come_once_and_inside_their_steps(world, both):
    async def work(context: flowc.Context):
        context.progress({"done": 1})
        await asyncio.sleep(1)
        return "done"

    flow = flowc.loads("""
        tool work() -> str {}
        agent doer { role = "Doer"; tools = [work] }
        flow main() -> str { return doer("Go.") }""")
    model = ScriptedModel(ToolCall("work", {}), "Done.")
    own, heard = both("arun", flow, tools={"work": work}, model=model)
    assert heard == own
    assert {"TextStreamed", "Progressed"} <= kinds(heard)


def test_a_warning_that_is_in_no_journal_is_relayed():
    live, heard, warning = Live(), [], events.Warned(RUN, "a/request", "careful", step="a")
    live.listen(lambda *word: heard.append(event_of(*word)))
    Relay(live)(warning)
    assert heard == [warning]


@pytest.mark.parametrize("method", ["aanswer", "acancel"])
def test_a_question_is_asked_once_and_closed(world, both, method):
    own, heard = both("arun", world.compile("approve('Go?'); return note('b')"))
    assert heard == own
    (asked,) = (event for event in heard if isinstance(event, events.QuestionAsked))
    own, heard = both(method, RUN, *([asked.question.id, True] if method == "aanswer" else []))
    assert heard == own
    assert kinds(heard) & {"QuestionAsked", "QuestionClosed"} == {"QuestionClosed"}


def test_it_follows_a_failed_run_back_to_the_step_that_failed(world, both):
    world.run("note('a'); return flaky('x', 1) with retry=0")
    own, heard = both("aresume", RUN)
    assert heard[-len(own) + 1 :] == own[1:]
    assert kinds(heard[: -len(own) + 1]) == {"RunStarted"}
    assert heard[-1].run.output == "x"


def followed(world, act, heard):
    async def follow():
        async with world.engine() as engine:
            with follower_of(engine, heard) as follower:
                await act(engine, follower)
                follower.catch_up()
                return follower.replica

    return world.loop.run(follow())


def test_it_goes_on_with_the_graph_that_a_run_is_migrated_to(world):
    question, heard = world.run("approve('Go?'); return note('old')").waiting[0], []

    async def migrate(engine, _):
        engine.migrate(world.compile("approve('Go?'); return note('new')"), [RUN])
        await engine.aanswer(RUN, question.id, True)

    assert followed(world, migrate, heard).interpreter.outcome == ("ok", "new")
    assert [e.arguments for e in heard if isinstance(e, events.ToolCalled)] == [{"text": "new"}]
    assert "QuestionAsked" not in kinds(heard)


@pytest.mark.parametrize("id_is_reused", [False, True])
def test_a_run_that_is_pruned_before_its_end_is_read_is_refused(world, id_is_reused):
    world.run("approve('Go?'); return 1")

    async def prune(engine, _):
        await engine.acancel(RUN)
        with engine._core.store.transaction():
            engine._core.store.delete([RUN])
        if id_is_reused:
            await asyncio.sleep(1)
            await engine.arun(world.compile("return note('a')"), id=RUN)

    with pytest.raises(Refused, match="has been removed"):
        followed(world, prune, [])


def test_word_of_its_own_run_wakes_it_and_with_no_audience_it_records_nothing(world):
    world.run("approve('Go?'); return 1")
    waits = []

    async def wait(engine, follower):
        for run_id in ("other", RUN):
            began = world.loop.elapsed
            world.loop.call_later(1, engine._core.store.live.say, run_id)
            await follower.changed(10)
            waits.append(round(world.loop.elapsed - began))

    assert followed(world, wait, None).interpreter.passages is None
    assert waits == [10, 1]
    assert not has_audience([Relay(Live())])


def test_a_reply_whose_last_pieces_are_late_is_told_whole_and_once(world):
    flow = flowc.loads('flow main() -> str { approve("Go?"); return ask("Hi") }')
    heard = []

    async def follow():
        async with world.engine(model=ScriptedModel("Once more.")) as engine:
            question = (await engine.arun(flow, id=RUN)).waiting[0]
            follower = follower_of(engine, heard)
            await engine.aanswer(RUN, question.id, True)
            (whole,) = (e for e in world.events if isinstance(e, events.TextStreamed))
            with follower:
                for piece in ("Once ", "more."):
                    Relay(engine._core.store.live)(events.TextStreamed(RUN, whole.path, piece))
                    follower.catch_up()

    world.loop.run(follow())
    assert [e.text for e in heard if isinstance(e, events.TextStreamed)] == ["Once ", "more."]
