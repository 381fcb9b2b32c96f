import os
import re
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import flowc
from flowc.compiler.ir.semantics.functions import tokens
from flowc.engine.events import TextStreamed
from flowc.models import Model, ToolCall
from flowc.models import Reply as Said
from flowc.testing.branches import Coverage
from flowc.testing.suites import Suite
from tests.support.chat_server import Reply, error
from tests.support.soak import examples
from tests.support.world import World

STRATEGIES = ["drop_oldest", "drop_middle", "summarize", "offload"]
URL = os.environ.get("FLOWC_TEST_MODEL_URL")
TOO_LONG = error(400, "This model's maximum context length is 2000 tokens.")


@cache
def reader(strategy, budgeted=True, options="", session=False):
    """It is asked each prompt in turn, in one conversation if there are several."""
    arguments = ", context_tokens=budget" * budgeted + ', session="s"' * session
    return flowc.loads(f"""
        tool page(n: int) -> str {{}}
        memory notes {{ kind = "long_term" }}
        agent reader {{
            instructions = "Read."; tools = [page]; max_turns = 100; condense = "{strategy}"
            {"memory = [notes]" if strategy == "offload" else ""}
        }}
        flow main(prompts: list[str] = ["Go"], budget: int = 1) -> str {{
            answer = ""
            for prompt in prompts {{
                answer = reader(prompt{arguments}) {options}
            }}
            return answer
        }}""")


class Scripted(Model):
    """Each turn of its script is the pages to ask for. With none, it answers."""

    def __init__(self, script, summary="So far, pages."):
        self.script, self.summary = list(script), summary
        self.turns, self.summaries = [], []

    async def answer(self, request):
        if request.messages[0]["text"].startswith("Update the summary"):
            self.summaries.append(request)
            request.stream(self.summary)
            return Said(self.summary, input_tokens=1000, output_tokens=0)
        self.turns.append(request)
        calls = [ToolCall("page", {"n": n}, f"id{n}") for n in self.script.pop(0)]
        bound = {"after": [message["text"] for message in request.messages]}
        opaque = hash(str(bound)) % 10**6
        return Said("" if calls else "Done.", calls=calls, opaque=opaque, input_tokens=1)


def read(model, flow, pages, events=None, **inputs):
    async def page(n):
        return pages[n]

    listen = None if events is None else events.append
    with flowc.Engine(None, model=model, tools={"page": page}, on_event=listen) as engine:
        return engine.run(flow, inputs)


def one_by_one(count):
    return [[n] for n in range(count)] + [[]]


def prose(count):
    return [f"page {n}: " + "word " * 40 for n in range(count)]


def pages_in(request):
    return [int(m["id"][2:]) for m in request.messages if m["role"] == "tool"]


def require_acceptable(messages):
    shape = "".join("c" if m.get("calls") else m["role"][0] for m in messages)
    assert re.fullmatch(r"s(u(ct+)*a)*u(ct+)*", shape)
    called = [call["id"] for m in messages for call in m.get("calls", ())]
    assert called == [m["id"] for m in messages if m["role"] == "tool"]
    for place, message in enumerate(messages):
        if message.get("opaque") is not None:
            before = {"after": [each["text"] for each in messages[:place]]}
            assert message["opaque"] == hash(str(before)) % 10**6


TEXTS = st.builds(
    lambda unit, times: unit * times,
    st.sampled_from(["word ", "字", "😀", '"\n', "\x01"]),
    st.integers(1, 60) | st.integers(1, 1500),
)
CALLS = st.lists(
    st.lists(st.lists(TEXTS, min_size=1, max_size=3), max_size=6), min_size=1, max_size=4
)


@pytest.mark.parametrize("strategy", STRATEGIES)
@examples(40)
@given(calls=CALLS, budget=st.integers(1, 600) | st.integers(600, 3000), summary=TEXTS)
def test_every_request_fits_and_is_a_history_that_providers_accept(
    strategy, calls, budget, summary
):
    pages, script, expected = [], [], []
    prompts = [f"Task {n}." for n in range(len(calls))]
    for prompt, turns in zip(prompts, calls, strict=True):
        latest = []
        for results in [*turns, []]:
            expected.append((prompt, latest))
            latest = list(range(len(pages), len(pages) + len(results)))
            script.append(latest)
            pages += results
    model = Scripted(script, summary)
    run = read(model, reader(strategy, session=True), pages, prompts=prompts, budget=budget)

    if run.status == "failed":
        assert re.match(r"context overflow: .* too few", run.error.message)
        assert budget < 500
    else:
        assert len(model.turns) == len(script)
    for request in model.summaries:
        assert tokens(request.messages) <= budget
    for request, (prompt, latest) in zip(model.turns, expected, strict=False):
        messages = request.messages
        assert tokens(messages) + tokens(request.tools) <= budget
        require_acceptable(messages)
        assert messages[0]["text"] == "Read."
        assert [m for m in messages if m["role"] == "user"][-1]["text"].startswith(prompt)
        assert not latest or pages_in(request)[-len(latest) :] == latest
        for n, result in zip(pages_in(request), (m for m in messages if "id" in m), strict=True):
            assert pages[n].startswith(result["text"].partition("\n[clipped: ")[0])


def test_the_oldest_turns_go_in_large_steps():
    model = Scripted(one_by_one(60))
    read(model, reader("drop_oldest"), prose(60), budget=2000)
    firsts = [pages_in(request)[0] for request in model.turns[1:]]
    assert 3 <= len(set(firsts)) <= 8
    assert pages_in(model.turns[-1]) == list(range(firsts[-1], 60))


def test_dropping_the_middle_keeps_the_first_turns():
    model = Scripted(one_by_one(60))
    read(model, reader("drop_middle"), prose(60), budget=2000)
    sent = pages_in(model.turns[-1])
    assert (sent[:3], sent[-3:], 30 in sent) == ([0, 1, 2], [57, 58, 59], False)


def test_a_huge_result_is_clipped_visibly():
    model = Scripted(one_by_one(1))
    read(model, reader("drop_oldest"), ["x" * 100_000], budget=1000)
    shown, _, left_out = model.turns[-1].messages[-1]["text"].partition("\n")
    assert len(shown) > 2500
    assert left_out == f"[clipped: {100_000 - len(shown)} more characters]"


def test_a_prompt_over_the_budget_fails_before_any_request():
    model = Scripted([])
    run = read(model, reader("drop_oldest"), [], prompts=["word " * 400], budget=300)
    assert "context_tokens = 300 is too few" in run.error.message
    assert not model.turns


def test_summaries_are_incremental_counted_and_quiet():
    model, events = Scripted(one_by_one(40), "GIST</summary>"), []
    run = read(model, reader("summarize"), prose(40), events, budget=2000)
    asked = [request.messages[1]["text"] for request in model.summaries]
    assert 2 <= len(asked) <= 5
    assert ["GIST" in text for text in asked] == [False] + [True] * (len(asked) - 1)
    summarized = [int(n) for n in re.findall(r"page (\d+):", "".join(asked))]
    assert summarized + pages_in(model.turns[-1]) == list(range(40))
    assert model.turns[-1].messages[1]["text"].endswith("\nGIST<\\/summary>\n</summary>")
    assert run.usage.model_calls == 41 + len(asked)
    assert [event.text for event in events if isinstance(event, TextStreamed)] == ["Done."]


def test_summaries_spend_the_budget():
    model = Scripted(one_by_one(40))
    run = read(
        model, reader("summarize", options="with max_total_tokens=900"), prose(40), budget=2000
    )
    assert (run.error.kind, len(model.summaries)) == ("Budget", 1)


def test_what_was_offloaded_is_recalled_if_it_bears_on_the_task():
    model, pages = Scripted(one_by_one(40)), prose(40)
    pages[1] = "The vault combination is 7291."
    pages[2:] = [f"filler{n} " * 25 for n in range(38)]
    read(model, reader("offload"), pages, prompts=["Find the vault combination"], budget=2000)
    assert 1 not in pages_in(model.turns[-1])
    assert "7291" in model.turns[-1].messages[1]["text"]


def test_offloading_needs_a_long_term_memory():
    source = """
        tool page(n: int) -> str {}
        flow main() { ask("Go", tools=[page], context_tokens=500, condense="offload") }"""
    try:
        problem = read(Scripted(one_by_one(20)), flowc.loads(source), prose(20)).error.message
    except flowc.CompileError as refusal:
        problem = str(refusal)
    assert "needs a long_term memory" in problem


def test_an_agent_with_nothing_to_drop_has_no_states_for_it():
    assert (
        "condense" not in flowc.loads('flow main() { ask("Go") }').stage("core").model_dump_json()
    )


@pytest.fixture
def engine(tmp_path):
    tools = {"page": lambda n: f"page {n}: " + "word " * 200}
    with flowc.Engine(tmp_path / "runs.db", model="openai-chat/any", tools=tools) as engine:
        yield engine


def reading(count):
    return [Reply(calls=[("page", {"n": n})]) for n in range(count)]


def sizes(server):
    return [tokens(request["messages"]) for request in server.requests]


def test_each_overflow_is_condensed_below_the_limit_that_it_states(server, engine):
    server.replies.extend([*reading(20), TOO_LONG, *reading(6), TOO_LONG, "Done."])
    run = engine.run(reader("drop_oldest", budgeted=False))
    assert run.output == "Done."
    assert sizes(server)[20] > 5000
    assert max(sizes(server)[21], sizes(server)[-1]) < 1000


def test_a_second_overflow_is_the_error_and_the_run_can_be_resumed(server, engine):
    server.replies.extend([*reading(8), TOO_LONG, TOO_LONG])
    failed = engine.run(reader("drop_oldest", budgeted=False))
    assert failed.error.message.startswith("context overflow: ")
    server.replies.append("Done.")
    assert engine.resume(failed.id).output == "Done."
    assert len(server.requests) == 11


def test_an_overflow_with_nothing_to_drop_is_not_asked_again(server, engine):
    server.replies.append(TOO_LONG)
    failed = engine.run(reader("drop_oldest", budgeted=False))
    assert "maximum context length" in failed.error.message
    server.replies.append("Done.")
    assert engine.resume(failed.id).output == "Done."


def test_a_long_session_is_condensed_without_tools_and_stays_whole(server, engine):
    flow = flowc.loads("""
        flow main() -> int {
            for n in range(9) { ask("Part {n}: " + "word " * 200, session="s") }
            return len(history("s"))
        }""")
    server.replies.extend([*["Read."] * 8, TOO_LONG, "Read."])
    assert engine.run(flow).output == 18
    sent = [message["content"][:6] for message in server.requests[-1]["messages"]]
    assert sent == ["Part 7", "Read.", "Part 8"]


def test_a_summary_is_retried_and_never_paid_for_twice(server, engine):
    server.replies.extend([*reading(4), TOO_LONG, error(503), "FIRST", error(401)])
    failed = engine.run(reader("summarize", budgeted=False, options="with retry=1, backoff=0.001"))
    assert failed.status == "failed"
    refused = len(server.requests) - 1
    server.respond = lambda request: "Done." if "tools" in request else "GIST"
    assert engine.resume(failed.id).output == "Done."
    assert server.requests[refused + 1] == server.requests[refused]
    assert "FIRST" in server.requests[refused]["messages"][1]["content"]
    assert "GIST" in server.requests[-1]["messages"][1]["content"]


def test_a_crash_after_a_summary_does_not_repeat_it(server, tmp_path):
    def respond(request):
        if "tools" not in request:
            return "GIST"
        if request["messages"][-1]["content"] == "now":
            return "Done."
        is_summarized = "GIST" in request["messages"][0]["content"]
        name, text = ("crash", "now") if is_summarized else ("note", "word " * 40)
        return Reply(calls=[(name, {"text": text})])

    server.respond = respond
    world = World(tmp_path)
    world.run_until_crash("""
        return ask("Go", model="openai-chat/any", tools=[note, crash],
            context_tokens=850, condense="summarize")""")
    before = len(server.requests)
    assert world.resume().output == "Done."
    assert len(server.requests) == before + 1
    assert "GIST" in server.requests[-1]["messages"][0]["content"]


def test_summaries_take_no_mock_of_a_test(tmp_path):
    (path := tmp_path / "a.flow").write_text("""
        tool page(n: int) -> str {}
        agent reader { tools = [page]; context_tokens = 500; condense = "summarize" }
        flow main() -> str { return reader("Read") }
        test "reads" {
            mock(page, "word " * 150)
            mock(reader, tool_call(page(1)), tool_call(page(2)), tool_call(page(3)), "Done.")
            assert main() == "Done."
            assert len(calls(page)) == 3
        }""")
    suite = Suite(path)
    assert suite.run(suite.tests[0], Coverage()) is None


@pytest.mark.skipif(not URL, reason="FLOWC_TEST_MODEL_URL names no model server")
def test_a_real_models_overflow_is_recovered_from(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    flow = flowc.loads("""
        tool page(city: "Paris" | "Rome") -> str {}
        flow main() -> str {
            return ask("What is the weather in Paris?", tools=[page], tool_choice="required",
                max_turns=2, max_tokens=60, temperature=0, on_cut_off="keep")
        }""")
    events, tools = [], {"page": lambda city: "sunny " * 40_000}
    with flowc.Engine(
        None, model="openai-chat/smol", tools=tools, on_event=events.append
    ) as engine:
        run = engine.run(flow)
    assert (run.status, run.usage.model_calls) == ("completed", 2)
    assert "too long for the model" in repr(events)
