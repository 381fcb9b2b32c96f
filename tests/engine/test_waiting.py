import asyncio

import pytest

import flowc


def test_a_near_timer_is_waited_for_and_a_far_one_parks_the_run(world):
    run = world.run("sleep(59s); note('a'); sleep(2h); return note('b')")
    assert (run.status, run.waiting, world.ledger) == ("waiting", [], ["a"])
    assert run.wake_at == pytest.approx(world.loop.wall_clock() + 7200)
    assert world.resume().status == "waiting"
    world.pass_time(7200)
    assert world.resume().output == "b"


def test_an_answer_after_the_deadline_is_refused_and_silence_has_its_say(world):
    world.run("return approve('Go?') with timeout=1h, fallback=False")
    world.pass_time(3601)
    with pytest.raises(flowc.Refused, match="takes no answer"):
        world.answer("Go?", True)
    assert world.get().output is False


@pytest.mark.parametrize("answer", ["yes", 1, None, {"edit": 1}, {"reject": 1}, float("nan")])
def test_an_answer_of_the_wrong_shape_leaves_the_question_open(world, answer):
    asked = world.run("return approve('Go?')").waiting
    with pytest.raises(flowc.Refused):
        world.answer("Go?", answer)
    assert world.get().waiting == asked


def test_each_pass_of_a_loop_asks_a_question_of_its_own(world):
    first = world.run("loop with max=2 { approve('Go?') }; return 0").waiting[0]
    assert world.answer("Go?", True).waiting[0].id != first.id


def test_signals_queue_by_name_and_a_cancelled_wait_takes_none(world):
    world.run("""
        wait('a') with timeout=1s, fallback=None
        approve('Go?')
        return [wait('a'), wait('b'), wait('a')]""")
    for name, value in [("a", 1), ("a", 2), ("b", 3)]:
        world.signal(name, value)
    assert world.answer("Go?", True).output == [1, 3, 2]


@pytest.mark.parametrize("first", ["", "approve('Go?');"])
def test_a_signal_that_could_never_fit_is_refused(world, first):
    world.run(first + "n: int = wait('paid'); return n")
    with pytest.raises(flowc.Refused, match="int"):
        world.signal("paid", "lots")


def test_a_finished_run_takes_no_messages(world):
    world.run("return 1")
    with pytest.raises(flowc.Refused, match="has finished"):
        world.cancel()


def test_questions_can_be_answered_inline_while_other_branches_go_on(world):
    async def person(question):
        await asyncio.sleep(5)
        if question.shows == "Later?":
            raise EOFError
        return True

    flow = world.compile("parallel { a = approve('Go?'); slow('b', 1) }; return approve('Later?')")
    with world.engine(on_question=person) as engine:
        run = world.loop.run(engine.arun(flow))
    assert [question.shows for question in run.waiting] == ["Later?"]
    assert round(world.times[0]) == 1


def test_a_call_that_joins_a_run_hears_the_rest_of_it(tmp_path):
    flow = flowc.loads("tool first()\ntool second()\nflow main() { first(); second() }")
    heard = []

    async def story():
        has_joined = asyncio.Event()
        tools = {"first": has_joined.wait, "second": lambda: None}

        def hear(event):
            heard.append((type(event).__name__, getattr(event, "function", None)))
            has_joined.set()

        engines = [flowc.Engine(tmp_path / "runs.db", tools=tools) for _ in range(2)]
        async with engines[0] as driving, engines[1] as joining:
            await driving.astart(flow, id="shared")
            return await joining.arun(flow, id="shared", on_event=hear)

    assert asyncio.run(story()).status == "completed"
    assert [it for it in heard if it[0] in ("StepFinished", "RunEnded")] == [
        ("StepFinished", "first"),
        ("StepFinished", "second"),
        ("RunEnded", None),
    ]
