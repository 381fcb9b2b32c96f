"""Strategies together with memories, scopes, budgets, sessions, guardrails and governors."""

import pytest

from flowc.governance import Allow, Block
from flowc.testing import ToolCall
from tests.teams.test_planning import in_turn, plan_requests, planning, step
from tests.teams.test_reflection import BROKEN, MAIN, NOTE, critiques, program, question, script

FACT = {"entity": "Ada", "fact": "likes tea"}
REMEMBER = ToolCall("remember_people", FACT)
POLITE = 'guardrail polite { on = "output"; deny = "rude"; on_fail = "retry" }'


@pytest.mark.parametrize(
    ("style", "replies"),
    [
        ('strategy = "reflexion"', [REMEMBER]),
        ("fallback_agent = senior", [REMEMBER]),
        ('strategy = "dynamic"', [{"use": "remember_people", "arguments": FACT}]),
        ('strategy = "plan_execute"', [{"plan": [step("a", "remember_people", **FACT)]}]),
    ],
)
def test_an_entity_memory_is_written_in_the_calls_scope(crew, style, replies):
    rest = """
    memory people { kind = "entity" }
    flow main() -> str {
      clerk("Note it", memory=[people("mine")])
      senior("What does Ada like?", memory=[people("mine")])
      return senior("What does Ada like?", memory=[people("yours")])
    }"""
    done = {"answer": "done"} if "dynamic" in style else "done"
    assert crew.replying(in_turn(*replies, done, "", "?")).run(program(style, rest)).output == "?"
    assert ["likes tea" in str(it.messages) for it in crew.asked("senior")] == [True, False]


WIPING = 'tool wipe() -> str { scopes = ["admin"] }\n'


@pytest.mark.parametrize("also", ["", "fallback_agent = senior"])
@pytest.mark.parametrize("strategy", ["plan_execute", "dynamic"])
@pytest.mark.parametrize(("kept", "is_told"), [('["admin"]', True), ("[]", False)])
def test_a_chooser_hears_only_of_tools_that_it_may_use(crew, strategy, also, kept, is_told):
    crew.tools["wipe"] = lambda: "wiped"
    rest = WIPING + f'flow main() -> str {{ return clerk("Go") with scopes={kept} }}'
    text = program(f'strategy = "{strategy}"; tools = [note, wipe]; {also}', rest)
    crew.replying(planning([], otherwise=lambda _: {"answer": "done"}))
    crew._do("arun", crew.compile(text), id="run", scopes=["admin"])
    assert "note" in crew.model.requests[0].prompt
    assert ("wipe" in str(crew.model.requests[0].raw)) == is_told


def test_a_plan_that_would_be_denied_is_sent_back_before_it_starts(crew):
    crew.tools["wipe"] = lambda: "wiped"
    denied = [step("a", "note", text="early"), step("b", "wipe", "a")]
    crew.replying(planning(denied, [step("a", "note", text="good")]))
    crew.run(program('strategy = "plan_execute"; tools = [note, wipe]', WIPING + MAIN))
    assert "step `b`: Denied: the tool wipe needs scopes" in plan_requests(crew)[1]
    assert crew.ledger == ["good"]


def test_a_budget_that_ends_a_plans_last_try_is_raised_as_it_is(crew):
    clerk = 'strategy = "plan_execute"; replans = 0; max_total_tokens = 5'
    run = crew.replying(planning([step("a"), step("b", after="a")])).run(program(clerk))
    assert run.error.kind == "Budget"


def test_respact_in_a_session_keeps_the_persons_answer_and_may_ask_anew(crew):
    main = 'flow main() -> str { clerk("One", session="s"); return clerk("Two", session="s") }'
    crew.replying(script(question("Which day?"), "1", question("Which hour?"), "2"))
    crew.run(program('strategy = "respact"; max_questions = 1', main))
    crew.answer("day", "Friday")
    assert crew.answer("hour", "Noon").output == "2"
    said = [it["text"] for it in crew.model.requests[-1].messages[1:]]
    assert said == ["One", "", "Friday", "1", "Two", "", "Noon"]


def test_respact_keeps_the_persons_answer_when_a_guardrail_sends_its_own_back(crew):
    crew.replying(script(question("Which day?"), "rude", "kind"))
    crew.run(program('strategy = "respact"; guardrails = [polite]', POLITE + MAIN))
    assert crew.answer("day", "Friday").output == "kind"
    assert "Friday" in str(crew.model.requests[-1].messages)


def test_reflact_goes_on_after_a_guardrail_sends_its_answer_back(crew):
    crew.replying(script("rude", BROKEN, "kind"))
    clerk = 'strategy = "reflact"; tools = [broken]; guardrails = [polite]'
    assert (crew.run(program(clerk, POLITE + MAIN)).output, len(critiques(crew))) == ("kind", 1)


def blocking(callee):
    return [lambda call: Block("no") if call.callee == callee else Allow()]


def test_reflact_does_not_critique_what_a_governor_blocks(crew):
    crew.settings["governors"] = blocking("note")
    run = crew.replying(script(NOTE, "done")).run(program('strategy = "reflact"; tools = [note]'))
    assert (run.output, crew.ledger, critiques(crew)) == ("done", [], [])


@pytest.mark.parametrize("again", ['strategy = "reflexion"', "fallback_agent = senior"])
def test_a_second_try_is_told_what_a_governor_blocked(crew, again):
    crew.settings["governors"] = blocking("note")
    crew.replying(script(NOTE, "done")).run(program(f"{again}; tools = [note]; max_turns = 1"))
    assert "was refused: Blocked" in crew.model.requests[-1].prompt


def test_nobody_takes_over_from_a_team_that_a_governor_blocks(crew):
    crew.settings["governors"] = blocking("filer")
    team = 'team = "sequential"; agents = [filer]; fallback_agent = senior'
    run = crew.replying(script()).run(program(team, "agent filer {}" + MAIN))
    assert (run.error.kind, crew.model.requests) == ("Blocked", [])
