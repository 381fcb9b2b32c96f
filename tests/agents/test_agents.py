import asyncio
import json

import pytest

import flowc
from tests.support.chat_server import Reply, error


@pytest.fixture
def ledger():
    return []


@pytest.fixture
def engine(tmp_path, ledger):
    async def note(text):
        ledger.append(f"in {text}")
        await asyncio.sleep(0)
        ledger.append(f"out {text}")
        return text

    tools = {"note": note, "alone": note}
    with flowc.Engine(tmp_path / "runs.db", model="openai-chat/default", tools=tools) as engine:
        yield engine


@pytest.fixture
def run(server, engine):
    def run(source, *replies):
        server.replies.extend(replies)
        return engine.run(flowc.loads("tool note(text: str) -> str {}\n" + source))

    return run


def calling(*calls, **options):
    return Reply(calls=[(name, {"text": text}) for name, text in calls], **options)


def test_the_prompt_carries_the_persona_the_expectation_and_the_context(run, server):
    source = """
        agent writer { role = "Writer"; instructions = "Be brief." }
        flow main() -> str { return writer("Go", expect="a line", context=["fact", {"n": 1}]) }"""
    assert run(source, "Done.").output == "Done."
    assert [message["content"] for message in server.requests[0]["messages"]] == [
        "Your role: Writer\n\nBe brief.",
        "Go\n\nExpected output: a line\n\n<context>\nfact\n</context>"
        '\n\n<context>\n{"n":1}\n</context>',
    ]


def test_a_sequential_tool_runs_alone_in_its_turn(run, ledger):
    source = """
        tool alone(text: str) -> str { sequential = True }
        flow main() -> str { return ask("Go", tools=[note, alone]) }"""
    run(source, calling(("note", "a"), ("note", "b"), ("alone", "c"), ("note", "d")), "ok")
    assert ledger == ["in a", "in b", "out a", "out b", "in c", "out c", "in d", "out d"]


def test_the_model_is_the_calls_else_the_agents_else_the_callers_else_the_runs(run, server):
    source = """
        model big { name = "openai-chat/big" }
        agent aide { role = "Aide" }
        agent boss { model = big; tools = [aide] }
        flow main() { boss("Go"); boss("Go", model="openai-chat/other"); aide("Go") }"""
    run(source, Reply(calls=[("aide", {"task": "Help"})]), "helped", "done", "done", "done")
    assert [request["model"] for request in server.requests] == [*["big"] * 3, "other", "default"]


def test_a_run_pauses_inside_a_sub_agents_tool_call(run, engine, server, ledger):
    source = """
        tool alone(text: str) -> str { approve = True }
        agent aide { tools = [alone] }
        agent boss { tools = [aide] }
        flow main() -> str { return boss("Go") }"""
    waiting = run(source, Reply(calls=[("aide", {"task": "Pay"})]), calling(("alone", "ten")))
    server.replies.extend(["paid", "done"])
    done = engine.answer(waiting.id, waiting.waiting[0].id, {"edit": {"text": "five"}})
    assert (done.output, done.usage.model_calls, ledger) == ("done", 4, ["in five", "out five"])


def test_an_agents_tool_is_undone_by_the_flow_that_called_the_agent(run, ledger):
    source = """
        tool alone(text: str) -> str { undo = note("undo {text}") }
        flow main() { ask("Go", tools=[alone]); fail "no" }"""
    run(source, calling(("alone", "a")), "ok")
    assert ledger[-1] == "out undo a"


def test_calls_that_were_cut_off_never_run_and_the_model_is_told_why(run, server, ledger):
    source = 'flow main() -> str { return ask("Go", tools=[note]) }'
    assert run(source, calling(("note", "a"), finish="length"), "ok").output == "ok"
    assert ledger == []
    assert "token limit" in server.requests[1]["messages"][-1]["content"]
    assert server.requests[1]["tools"]


def test_text_that_was_cut_off_is_an_answer_only_if_the_author_says_so(run):
    half = Reply("Half a sen", finish="length")
    failed = run('flow main() -> str { return ask("Go", repairs=0) }', half)
    assert (failed.error.kind, "token limit" in failed.error.message) == ("InvalidOutput", True)
    kept = run('flow main() -> str { return ask("Go", on_cut_off="keep") }', half)
    assert kept.output == "Half a sen"


def test_the_schema_is_enforced_natively_on_the_last_repair_which_offers_no_tools(run, server):
    source = 'flow main() -> list[int] { return ask("Go", tools=[note], repairs=2) }'
    assert run(source, "No idea.", "Still none.", json.dumps({"value": [1]})).output == [1]
    assert ["response_format" in request for request in server.requests] == [False, False, True]
    assert ["tools" in request for request in server.requests] == [True, True, False]


def test_resuming_asks_again_for_only_the_request_that_failed(run, engine, server, ledger):
    source = 'flow main() -> int {\n return ask("Go", tools=[note], repairs=0) }'
    failed = run(source, calling(("note", "a")), error(401, "bad key"))
    assert (failed.error.kind, failed.error.line) == ("Model", 3)
    server.replies.extend(["no idea", "7"])
    assert engine.resume(failed.id).error.kind == "InvalidOutput"
    done = engine.resume(failed.id)
    assert (done.output, done.usage.model_calls, ledger) == (7, 3, ["in a", "out a"])


def test_retry_on_an_agent_applies_to_each_request(run, ledger):
    source = 'flow main() -> str { return ask("Go", tools=[note]) with retry=1, backoff=0 }'
    assert run(source, error(503), calling(("note", "a")), error(503), "ok").output == "ok"
    assert ledger == ["in a", "out a"]


def test_a_total_with_an_unknown_part_is_unknown(run):
    usage = run('flow main() { ask("A"); ask("B") }', "a", Reply("b", usage=None)).usage
    assert (usage.model_calls, usage.input_tokens) == (2, None)


def test_a_missing_model_is_refused_before_any_work_unless_every_agent_has_one(server, monkeypatch):
    monkeypatch.delenv("FLOWC_MODEL", raising=False)
    agents = (
        'agent aide { role = "Aide" }\nagent boss { model = "openai-chat/a"; tools = [aide] }\n'
    )
    server.replies.append("ok")
    with flowc.Engine(None) as engine:
        with pytest.raises(flowc.Refused, match="FLOWC_MODEL"):
            engine.run(flowc.loads(agents + 'flow main() { boss("Go"); aide("Go") }'))
        assert engine.run(flowc.loads(agents + 'flow main() { boss("Go") }')).status == "completed"


def test_a_date_that_is_not_one_goes_back_for_repair(server, engine, tmp_path):
    (tmp_path / "dated.py").write_text(
        "import dataclasses, datetime\n@dataclasses.dataclass\nclass Plan:\n    due: datetime.date"
    )
    flow = flowc.loads(
        'from dated import Plan\nflow main() -> Plan { return ask("When?") }', folder=tmp_path
    )
    server.replies.extend(['{"due": "tomorrow"}', '{"due": "2030-05-01"}'])
    assert engine.run(flow).output == {"due": "2030-05-01"}
    assert "expected a date" in server.requests[1]["messages"][-1]["content"]
