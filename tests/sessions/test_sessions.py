import asyncio

import pytest

import flowc
from flowc.engine.clocks import VirtualClock
from flowc.engine.events import Warned
from flowc.stdlib.sessions.histories import checked_history
from flowc.stdlib.sessions.transcripts import (
    NO_RESULT,
    UNFINISHED,
    delete_session,
    read_session,
)
from flowc.testing import FunctionModel, ScriptedModel, tool_call

DECLARED = """
tool refund(order: str) -> str {}
tool hang() -> str {}
flow guarded() -> bool { return approve("Sure?") }
flow nested(session: str) -> str { return ask("inner", session=session) }
agent clerk { role = "Clerk"
  tools = [refund, hang, guarded, nested] }
agent host { role = "Host"
  introduction = "Welcome." }
"""
PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)


def compiled(body, parameters=""):
    return flowc.loads(f"{DECLARED}flow main({parameters}) -> Any {{\n{body}\n}}")


SAY = compiled("return clerk(text, session=s)", 'text: str, s: str = "s"')


def texts(messages):
    return [message["text"] for message in messages]


class Desk:
    """Its model calls the tools that a message names, and then echoes the message."""

    def __init__(self, store):
        self.store, self.refunds, self.down = store, [], False
        self.model = FunctionModel(self.reply)
        self.hanging = asyncio.Event()

    def reply(self, request):
        last = request.messages[-1]
        if last["role"] == "tool":
            return ValueError("down") if self.down else "done"
        calls = {
            "refund": tool_call("refund", order="7"),
            "hang": tool_call("hang"),
            "guarded": tool_call("guarded"),
            "nested": tool_call("nested", session=last["text"].split()[-1]),
        }
        return [calls[w] for w in last["text"].split() if w in calls] or f"re {last['text']}"

    async def refund(self, order):
        self.refunds.append(order)
        return "refunded"

    async def hang(self):
        self.hanging.set()
        await asyncio.Future()

    def engine(self, **settings):
        tools = {"refund": self.refund, "hang": self.hang}
        return flowc.Engine(self.store, model=self.model, tools=tools, **settings)


def said(engine, session="s"):
    messages = read_session(engine._core.store, session, engine._core.clock.now())
    checked_history(messages)
    assert not messages or messages[-1]["role"] == "assistant"
    return texts(messages)


def play(scenario):
    return asyncio.run(asyncio.wait_for(scenario(), 20))


async def queued(engine, count):
    while len(engine._core.store.sessions.queue("s")) < count:
        await asyncio.sleep(0.002)


@pytest.fixture(params=["sqlite", "memory", "postgres"])
def desk(request, tmp_path):
    if request.param == "postgres":
        return Desk(request.getfixturevalue("postgres_url"))
    return Desk(tmp_path / "runs.db" if request.param == "sqlite" else None)


@pytest.fixture
def durable(tmp_path):
    return Desk(tmp_path / "runs.db")


REFUND = ["refund", "", "refunded", "done"]


def test_agents_and_runs_share_messages_but_not_system_prompts(desk):
    with desk.engine() as engine:
        engine.run(SAY, {"text": "refund"})
        run = engine.run(compiled('host("next", session="s")\nreturn history("s")'))
        assert texts(desk.model.requests[-1].messages) == ["Your role: Host", *REFUND, "next"]
        assert texts(run.output) == [*REFUND, "next", "re next"]
        assert said(engine, "other") == []


def test_an_introduction_is_stored_once_and_a_request_begins_with_the_user(desk):
    with desk.engine() as engine:
        engine.run(compiled('host("a", session="s")\nhost("b", session="s")\nreturn host("c")'))
        assert said(engine) == ["Welcome.", "a", "re a", "b", "re b"]
    for request in desk.model.requests:
        assert [each["role"] for each in request.messages[:3]] == ["system", "user", "assistant"]


def test_replies_that_were_sent_back_are_not_stored(desk):
    replies = iter(["many", "It is 3."])
    desk.model = FunctionModel(lambda _: next(replies))
    with desk.engine() as engine:
        engine.run(compiled('n: int = ask("count", session="s")\nreturn n'))
        assert said(engine) == ["count", "3"]


def test_a_call_starts_from_a_history_and_leaves_the_session_alone(desk):
    body = 'return ask("b", history=history("s") + [{"role": "user", "text": "a"}])'
    with desk.engine() as engine:
        engine.run(SAY, {"text": "refund"})
        engine.run(compiled(body))
        assert texts(desk.model.requests[-1].messages) == [*REFUND, "a", "b"]
        assert said(engine) == REFUND


CALLS = {"role": "assistant", "text": "", "calls": [{"id": "c", "name": "f", "arguments": {}}]}


@pytest.mark.parametrize(
    ("history", "complaint"),
    [
        ([{"role": "system", "text": "x"}], "`instructions`"),
        ([{"role": [], "text": "x"}], "`history[0]` needs a `role`"),
        ([{"role": "user", "content": "x"}], "has `content`"),
        ([{"role": "user", "text": 1}], "needs a `text`"),
        ([{"role": "tool", "id": "c", "text": "x"}], "result of no call"),
        ([CALLS], "ends before the result of the call c"),
        ([CALLS, {"role": "user", "text": "x"}], "`history[1]` comes before the result"),
        ([CALLS | {"calls": [{"id": "c"}]}], "a list of {id, name, arguments}"),
    ],
)
def test_a_bad_history_is_refused_before_any_request(history, complaint):
    desk = Desk(None)
    with desk.engine() as engine:
        run = engine.run(compiled('return ask("x", history=h)', "h: Any"), {"h": history})
    assert (run.error.kind, desk.model.requests) == ("Invalid", [])
    assert complaint in run.error.message


@pytest.mark.parametrize("options", ['session="s", history=[]', 'on_busy="refuse"', "session=1"])
def test_options_that_make_no_sense_do_not_compile(options):
    with pytest.raises(flowc.CompileError):
        compiled(f'return ask("x", {options})')


def test_an_empty_name_is_refused(desk):
    with desk.engine() as engine:
        assert "1 to 500" in engine.run(SAY, {"text": "a", "s": ""}).error.message


def test_runs_queue_in_order_behind_a_parked_holder_and_journal_nothing(desk):
    async def scenario():
        events = []
        async with desk.engine(on_event=events.append) as engine:
            holder = await engine.arun(SAY, {"text": "guarded"})
            waiters = []
            for text in "abc":
                waiters.append(await engine.astart(SAY, {"text": text}))
                await queued(engine, len(waiters) + 1)
            refused = await engine.arun(compiled('return ask("x", session="s", on_busy="refuse")'))
            late = await engine.arun(compiled('return ask("x", session="s") with timeout=0.05'))
            assert (refused.error.kind, late.error.kind) == ("SessionBusy", "Timeout")
            assert not any(engine._core.store.entries(each.id) for each in waiters)
            await engine.aanswer(holder.id, holder.waiting[0].id, True)
            for waiter in waiters:
                await waiter.wait()
            assert said(engine)[3:] == ["done", "a", "re a", "b", "re b", "c", "re c"]
            assert (await engine.aresume(refused.id)).output == "re x"
            assert any(holder.id in each.message for each in events if isinstance(each, Warned))

    play(scenario)


def test_a_waiter_keeps_its_place_through_a_crash_but_holds_nobody_up(durable):
    async def scenario():
        async with durable.engine() as engine:
            holder = await engine.arun(SAY, {"text": "guarded"})
            async with durable.engine() as other:
                for count, text in enumerate("ab", 2):
                    await other.astart(SAY, {"text": text}, id=text)
                    await queued(engine, count)
            last = await engine.astart(SAY, {"text": "c"})
            await queued(engine, 4)
            resumed = await (await engine.ahandle("b")).resume()
            await engine.acancel(holder.id)
            await asyncio.gather(resumed.wait(), last.wait())
            assert said(engine)[-4:] == ["b", "re b", "c", "re c"]

    play(scenario)


def test_items_of_one_run_take_turns_and_the_run_parks_with_its_holder(desk):
    flow = compiled('return map t in ["a", "guarded", "b", "c"] { yield clerk(t, session="s") }')
    with desk.engine() as engine:
        run = engine.run(flow)
        (question,) = (each for each in run.waiting if each.kind != "signal")
        assert engine.answer(run.id, question.id, True).output == ["re a", "done", "re b", "re c"]
        assert texts(desk.model.requests[-1].messages)[1:] == said(engine)[:-1]
        assert len(said(engine)) == 10


def test_a_failed_map_resumes_with_items_still_in_the_queue(desk):
    flow = compiled('return map t in ["refund", "a", "b"] { yield clerk(t, session="s") }')

    async def scenario():
        async with desk.engine() as engine:
            desk.down = True
            run = await engine.arun(flow)
            assert run.status == "failed"
            desk.down = False
            assert (await engine.aresume(run.id)).output == ["done", "re a", "re b"]
            assert sorted(said(engine)) == sorted([*REFUND, "a", "re a", "b", "re b"])
            assert engine._core.store.sessions.queue("s") == []

    play(scenario)


@pytest.mark.parametrize("at", ["map[0]/clerk/clerk/request", "map[1]/clerk/clerk/request"])
def test_a_fork_wakes_the_items_that_were_in_the_queue(desk, at):
    flow = compiled('return map t in ["refund", "a", "b", "c"] { yield clerk(t, session="s") }')
    with desk.engine() as engine:
        run = engine.run(flow)
        first = said(engine)
        fork = engine.fork(run.id, at)
        assert (fork.status, fork.output) == ("completed", run.output)
        assert said(engine) == first + (first if "[0]" in at else first[len(REFUND) :])
        assert engine._core.store.sessions.queue("s") == []


def test_a_call_cannot_wait_for_its_own_caller(desk):
    with desk.engine() as engine:
        engine.run(SAY, {"text": "nested s"})
        engine.run(SAY, {"text": "nested t"})
        assert said(engine)[2].startswith("SessionDeadlock: ")
        assert said(engine, "t") == ["inner", "re inner"]


def test_two_calls_that_each_want_the_session_of_the_other_do_not_hang(desk):
    body = 'return map p in ["st", "ts"] { yield clerk("nested {p[0]}", session=p[1]) }'
    with desk.engine() as engine:
        assert engine.run(compiled(body)).output == ["done", "done"]
        assert sum("SessionDeadlock" in text for text in said(engine) + said(engine, "t")) == 1


def test_a_failed_call_keeps_what_its_tools_did_and_resumes_without_repeating(desk):
    with desk.engine() as engine:
        desk.down = True
        failed = engine.run(SAY, {"text": "refund"})
        assert said(engine) == [*REFUND[:3], UNFINISHED]
        engine.run(SAY, {"text": "a"})
        desk.down = False
        assert engine.resume(failed.id).output == "done"
        assert (said(engine), desk.refunds) == (["a", "re a", *REFUND], ["7"])


@pytest.mark.parametrize("ending", ["cancel", "timeout", "crash"])
def test_a_tool_that_ran_is_remembered_though_another_never_finished(durable, ending):
    limit = " with timeout=0.5" if ending == "timeout" else ""
    flow = compiled(f'return clerk("hang refund", session="s"){limit}')

    async def scenario():
        async with durable.engine() as engine:
            handle = await engine.astart(flow)
            while "refunded" not in said(engine):
                await asyncio.sleep(0.002)
            if ending == "cancel":
                await handle.cancel()
            if ending != "crash":
                await handle.wait()
        async with durable.engine() as engine:
            await engine.arun(SAY, {"text": "a"})
            assert said(engine) == [
                *("hang refund", "", NO_RESULT, "refunded", UNFINISHED, "a", "re a")
            ]

    play(scenario)


@pytest.mark.parametrize("ending", ["cancel", "crash"])
def test_an_ending_at_every_turn_of_the_loop_leaves_a_valid_history(tmp_path, ending):
    flow = compiled('return map t in ["refund", "a"] { yield clerk(t, session="s") }')

    async def cut_short_after(turns):
        desk = Desk(tmp_path / f"{turns}.db")
        async with desk.engine() as engine:
            task = asyncio.create_task(engine.arun(flow, id="r"))
            for _ in range(turns):
                await asyncio.sleep(0)
            if task.done():
                return None
            if ending == "crash":
                task.cancel()
            elif engine.list():
                await asyncio.gather(engine.acancel("r"), return_exceptions=True)
            await asyncio.wait([task])
        async with desk.engine() as engine:
            left = said(engine)
            assert ("refund" in left) >= bool(desk.refunds)
            await engine.arun(SAY, {"text": "z"})
            if ending == "crash":
                assert (await engine.arun(flow, id="r")).output == ["done", "re a"]
                assert sorted(said(engine)) == sorted([*REFUND, "a", "re a", "z", "re z"])
            assert engine._core.store.sessions.queue("s") == []
            return tuple(left)

    async def scenario():
        seen = []
        while (left := await cut_short_after(len(seen))) is not None:
            seen.append(left)
        assert {(), ("refund", "", "refunded", UNFINISHED), tuple(REFUND)} <= set(seen)

    asyncio.run(asyncio.wait_for(scenario(), 120))


def test_a_session_expires_if_asked_and_can_be_deleted(desk):
    clock = VirtualClock()
    with desk.engine(clock=clock) as engine:
        store = engine._core.store
        engine.run(compiled('return ask("a", session="s", session_ttl=1h)'))
        clock.advance(3000)
        engine.run(SAY, {"text": "b"})
        clock.advance(3000)
        assert len(said(engine)) == 4
        clock.advance(600)
        assert said(engine) == []
        engine.run(SAY, {"text": "c"})
        assert said(engine) == ["c", "re c"]
        assert [delete_session(store, "s"), delete_session(store, "s")] == [True, False]
        engine.run(compiled('return ask("a", session="s", session_ttl=1h)'))
        clock.advance(3600)
        engine.prune(0)
        assert store.sessions.log("s") == []


def test_media_outlive_their_run_and_go_with_the_session(desk):
    clock, picture = VirtualClock(), flowc.Media(PNG, name="a.png")
    with desk.engine(clock=clock) as engine:
        engine.run(compiled('return ask("a", session="s", attach=[m])', "m: Media"), {"m": picture})
        clock.advance(1)
        assert engine.prune(0)
        engine.run(flowc.loads('flow main() -> str { return ask("b", session="s") }'))
        assert desk.model.requests[-1].messages[0]["media"][0]["data"].startswith("iVBOR")
        clock.advance(1)
        engine.prune(0)
        delete_session(engine._core.store, "s")
        if desk.store:
            assert engine._core.store.database.read("SELECT count(*) FROM media") == [(0,)]


def test_snapshots_and_replays_agree(world):
    world.tools.clear()
    model = FunctionModel(lambda request: str(len(request.messages)))
    flow = flowc.loads(
        'flow main() -> Any { return map t in [1, 2] { yield ask("x", session="s") } }'
    )
    assert world._do("arun", flow, id="run", model=model).output == ["1", "3"]


def test_a_flow_with_no_session_is_left_as_it_is():
    flow = flowc.loads('flow main() -> str { return ask("a") }')
    assert "flowc.session" not in flow.text()
    assert "flowc.session.open" in SAY.text()


def test_only_what_the_guardrails_let_through_is_stored():
    flow = flowc.loads("""
    guardrail private { on = "input"; detect = "personal"; fix = "redact" }
    guardrail polite { on = "output"; deny = "fool"; on_fail = "retry" }
    guardrail brief { on = "output"; max_length = 10 }
    flow main(text: str) -> str {
      return ask(text, session="s") with guardrails=[private, polite, brief]
    }""")
    model = ScriptedModel("You fool.", "Noted.", "This goes on far too long.", "Short.")
    with flowc.Engine(None, model=model) as engine:
        engine.run(flow, {"text": "I am ada@example.com"})
        failed = engine.run(flow, {"text": "more"})
        asked, answer = said(engine)
        assert (failed.error.kind, answer) == ("Guardrail", "Noted.")
        assert asked.startswith("I am ")
        assert "ada@" not in asked
        engine.resume(failed.id)
        assert said(engine)[2:] == ["more", "Short."]


def test_working_memory_trims_what_is_sent_and_not_what_is_stored():
    desk = Desk(None)
    flow = compiled('return clerk(text, session="s", context_tokens=600)', "text: str")
    with desk.engine() as engine:
        for number in range(12):
            assert engine.run(flow, {"text": f"{number} " + "word " * 40}).status == "completed"
        assert len(desk.model.requests[-1].messages) < len(said(engine)) == 24
