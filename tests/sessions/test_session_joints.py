"""Sessions together with an agent's other features."""

import pytest

import flowc
from flowc.models import Model, Reply, ToolCall
from flowc.testing import FunctionModel


def ids_in(messages):
    calls = [call["id"] for message in messages for call in message.get("calls", ())]
    assert calls == [message["id"] for message in messages if message["role"] == "tool"]
    return calls


class Pager(Model):
    """Reads a page for each prompt, and gives every call the same id."""

    def __init__(self):
        self.requests = []

    async def answer(self, request):
        if request.messages[0]["text"].startswith("Update the summary"):
            return Reply("Pages.")
        self.requests.append(request)
        if request.messages[-1]["role"] == "tool":
            return Reply(f"Answer {len(self.requests)}")
        return Reply(calls=[ToolCall("page", {}, "same")])


PAGE = {"page": lambda: "word " * 100}


def test_what_is_recalled_or_retrieved_is_sent_once_and_not_stored(tmp_path):
    flow = flowc.loads("""
    index docs {}
    memory people { kind = "entity"; writable = False; facts = {"Acme": ["is our supplier"]} }
    guardrail private { on = "input"; detect = "personal"; fix = "redact" }
    agent clerk { memory = [people]; knowledge = [docs] }
    flow main(text: str) -> str {
      return clerk(text, context=["mine"], session="s") with guardrails=[private]
    }""")
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies" / "refunds.md").write_text("Acme refunds within 30 days.")
    model = FunctionModel(lambda _: "Yes.")
    with flowc.Engine(tmp_path / "runs.db", model=model) as engine:
        flowc.ingest(engine, tmp_path / "policies", flow)
        for _ in range(3):
            engine.run(flow, {"text": "Does Acme refund ada@example.com?"})
        stored = engine.session("s")[0]["text"]
    assert stored.startswith("Does Acme refund ")
    assert stored.endswith("?\n\n<context>\nmine\n</context>")
    sent = "".join(message["text"] for message in model.requests[-1].messages)
    counts = [sent.count(it) for it in ("mine", "our supplier", "30 days", "ada@")]
    assert counts == [3, 1, 1, 0]


@pytest.mark.parametrize("strategy", ["drop_oldest", "drop_middle", "summarize", "offload"])
def test_calls_that_saw_part_of_a_session_leave_all_of_it_fit_to_send(strategy):
    flow = flowc.loads(f"""
    tool page() -> str {{}}
    memory notes {{ kind = "long_term" }}
    agent reader {{ tools = [page]; introduction = "Hi."; condense = "{strategy}" }}
    flow main(text: str, budget: int) -> str {{
      return reader(text, session="s", memory=[notes("ada")], context_tokens=budget)
    }}""")
    model, prompts = Pager(), [f"Read word {number}" for number in range(9)]
    with flowc.Engine(None, model=model, tools=PAGE) as engine:
        for text, budget in zip(prompts, [800] * 8 + [100_000], strict=True):
            assert engine.run(flow, {"text": text, "budget": budget}).status == "completed"
        stored = engine.session("s")
    assert [each["text"] for each in stored if each["role"] == "user"] == prompts
    assert len(ids_in(model.requests[-3].messages)) < 8
    assert len(set(ids_in(model.requests[-1].messages))) == 9
    assert ids_in(stored) == ids_in(model.requests[-1].messages)
    assert {request.messages[0]["role"] for request in model.requests} == {"user"}


def test_histories_that_are_joined_do_not_repeat_an_id():
    flow = flowc.loads("""
    tool page() -> str {}
    agent reader { tools = [page] }
    flow main() -> str {
      reader("One", session="a")
      reader("Two", session="b")
      return reader("Both", history=history("a") + history("b"))
    }""")
    model = Pager()
    with flowc.Engine(None, model=model, tools=PAGE) as engine:
        assert engine.run(flow).status == "completed"
    assert len(set(ids_in(model.requests[-1].messages))) == 3


def test_a_run_journals_each_message_of_its_sessions_once():
    flow = flowc.loads("""flow main() {
      for n in range(6) { for name in ["a", "b"] { ask("{name}{n}?", session=name) } }
    }""")
    model = FunctionModel(lambda _: "Yes.")
    with flowc.Engine(None, model=model) as engine:
        run = engine.run(flow)
        journaled = str([entry.value for entry in engine.history(run.id).entries])
        assert [journaled.count(text) for text in ("a0?", "b0?", "b4?")] == [1, 1, 1]
        assert list(model.requests[-1].messages)[::2] == engine.session("b")[::2]


def test_a_run_sees_a_session_that_was_begun_anew_while_it_waited():
    say = flowc.loads('flow main(text: str) { ask(text, session="s") }')
    flow = flowc.loads("""flow main() {
      for text in ["a", "b"] { ask(text, session="s") }
      approve("Go on?")
      ask("c", session="s")
    }""")
    model = FunctionModel(lambda _: "Yes.")
    with flowc.Engine(None, model=model) as engine:
        run = engine.run(flow)
        engine.delete_session("s")
        engine.run(say, {"text": "z"})
        engine.answer(run.id, run.waiting[0].id, True)
    assert [each["text"] for each in model.requests[-1].messages] == ["z", "Yes.", "c"]


@pytest.mark.parametrize("name", ["clerk", "open"])
def test_a_call_in_a_session_is_in_the_trace(name):
    flow = flowc.loads(
        f'agent {name} {{}}\nflow main() -> str {{ return {name}("Hi", session="s") }}'
    )
    with flowc.Engine(None, model=FunctionModel(lambda _: "Hello")) as engine:
        run = engine.run(flow)
        assert [step.function for step in run.steps if step.kind == "agent"] == [name]
        assert run.by_agent[name].model_calls == run.by_step[name].usage.model_calls == 1
