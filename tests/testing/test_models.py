import copy
import re
import sys
from dataclasses import dataclass

import pytest

import flowc
from flowc.models import ToolCall
from flowc.testing import FunctionModel, MatchedModel, ScriptedModel, VirtualClock, tool_call

JUDGE = """
from std import calculator
type Verdict { score: int }
agent judge { role = "Judge"; model = "openai-chat/large"; tools = [calculator] }
flow main() -> Verdict { return judge("Score this", context=["a poem"]) }
"""
EACH = "flow main() -> list[str] { return map x in ['cat', 'dog', 'dog'] { yield ask('A {x}') } }"


@dataclass
class Verdict:
    score: int


def run(text, model):
    with flowc.Engine(None, model=model, clock=VirtualClock()) as engine:
        return engine.run(flowc.loads(text))


@pytest.mark.parametrize("reply", [{"score": 3}, Verdict(3), 'I give it {"score": 3}'])
def test_a_reply_is_a_value_or_text(reply):
    assert run(JUDGE, ScriptedModel(reply)).output == {"score": 3}


def test_a_script_calls_tools_and_records_what_it_was_asked():
    sums = [
        tool_call("calculator", expression="1 + 1"),
        tool_call("calculator", expression="2 * 3"),
    ]
    model = ScriptedModel(sums, {"score": 8}, "spare")
    finished = run(JUDGE, model)
    first, second = model.requests
    assert (first.agent, first.tools, first.turn) == ("judge", ["calculator"], 1)
    assert "a poem" in first.prompt
    assert "Judge" in first.system
    assert (second.tool_results, second.turn) == (["2", "6"], 2)
    assert (finished.usage.model_calls, finished.usage.cost) == (2, 0)
    assert model.unused == ["spare"]


def test_a_transient_error_is_retried_and_another_is_not():
    assert run(JUDGE, ScriptedModel(flowc.Transient("busy"), {"score": 1})).output == {"score": 1}
    assert run(JUDGE, ScriptedModel(ValueError("no"), {"score": 1})).error.kind == "ValueError"


def test_running_out_of_script_names_the_request():
    error = run(EACH, ScriptedModel("one")).error
    assert error.kind == "Unscripted"
    assert "the script has run out, having given all 1; `ask` was asked 'A dog'" in error.message


def test_a_prompt_is_matched_by_text_or_by_pattern():
    model = MatchedModel({re.compile("c.t$"): "meow", "dog": ScriptedModel("woof", "growl")})
    assert run(EACH, model).output == ["meow", "woof", "growl"]


def test_a_prompt_that_nothing_matches_fails():
    assert "none of ['cat'] matches" in run(EACH, MatchedModel({"cat": "meow"})).error.message


def test_a_function_may_be_async():
    async def shout(request):
        return request.prompt.upper()

    assert run(EACH, FunctionModel(shout)).output == ["A CAT", "A DOG", "A DOG"]


def test_the_class_of_an_exception_will_do():
    assert run(JUDGE, ScriptedModel(flowc.Transient, ValueError)).error.kind == "ValueError"


@pytest.mark.parametrize("leave", [pytest.fail, sys.exit])
def test_a_function_that_raises_no_ordinary_exception_fails_the_request(leave):
    assert (
        "not asked for" in run(JUDGE, FunctionModel(lambda _: leave("not asked for"))).error.message
    )


def vandalize(raw):
    raw["messages"][0]["text"] = "vandalized"
    raw["messages"].clear()
    raw["tools"][0]["name"] = "vandalized"


def test_changing_a_request_changes_nothing_in_the_run():
    seen = []

    def reply(request):
        seen.append((request.messages[0]["text"], len(request.messages), request.tools))
        request.messages[0]["text"] = "vandalized"
        vandalize(request.raw)
        return tool_call("calculator", expression="1") if request.turn == 1 else {"score": 1}

    assert run(JUDGE, FunctionModel(reply)).output == {"score": 1}
    assert seen[1] == (seen[0][0], 4, ["calculator"])


def test_any_other_model_gets_a_copy_of_its_request():
    class Vandal:
        async def respond(self, request, invocation):
            reply = await script.respond(copy.deepcopy(request), invocation)
            vandalize(request)
            return reply

    script = ScriptedModel(tool_call("calculator", expression="1"), {"score": 1})
    assert run(JUDGE, Vandal()).output == {"score": 1}
    first, second = script.requests
    assert (second.system, second.tools) == (first.system, ["calculator"])


def test_conversations_side_by_side_each_keep_their_own_turns_and_tokens():
    text = """
    from std import calculator
    agent adder { tools = [calculator] }
    flow main() -> list[str] { return map x in ["four", "four" * 3] { yield adder(x) } }
    """
    model = FunctionModel(
        lambda asked: tool_call("calculator", expression="1111") if asked.turn < 4 else "done"
    )
    usage = run(text, model).usage
    assert sorted(asked.turn for asked in model.requests) == [1, 1, 2, 2, 3, 3, 4, 4]
    assert all(len(asked.messages) == 2 * asked.turn - 1 for asked in model.requests)
    assert usage.input_tokens == (1 + 2 + 3 + 4) + (3 + 4 + 5 + 6)


def test_a_scripted_call_may_be_json_as_a_model_writes_it():
    calls = [ToolCall("calculator", '{"expression": "6 * 7"}'), ToolCall("calculator", "{")]
    run(JUDGE, model := ScriptedModel(calls, {"score": 1}))
    good, bad = (message["text"] for message in model.requests[-1].messages[-2:])
    assert good == "42"
    assert "they were: {" in bad
