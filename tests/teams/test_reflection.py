"""`respact`, `reflact`, `reflexion` and `fallback_agent`."""

import pytest

import flowc
from flowc.testing import ToolCall

MAIN = '\nflow main() -> str { return clerk("File it") }'
SCORED = 'type Score { points: int }\nflow main() -> Score { return clerk("Rate it") }\n'
SECOND_TRIES = ['strategy = "reflexion"', "fallback_agent = senior"]
BROKEN, NOTE = ToolCall("broken", {"text": "a"}), ToolCall("note", {"text": "a"})


def program(properties, rest=MAIN, senior=""):
    return f"agent senior {{ {senior} }}\nagent clerk {{ {properties} }}\n{rest}"


def last(request):
    return request.messages[-1]["text"]


def is_critique(request):
    return "In a few sentences, critique" in last(request)


def script(*replies):
    """A critique takes none of the replies."""
    left = iter(replies)
    return lambda request: "Be careful." if is_critique(request) else next(left)


def critiques(crew):
    return [last(request) for request in crew.model.requests if is_critique(request)]


def question(text):
    return ToolCall("ask_person", {"question": text})


def test_naming_react_changes_nothing(crew):
    named, plain = (program(f"tools = [note]; {it}") for it in ('strategy = "react"', ""))
    assert crew.compile(named).stage("core") == crew.compile(plain).stage("core")


# respact


def test_respact_goes_on_from_the_answer_and_asks_no_more_than_its_cap(crew):
    crew.replying(script(question("Which day?"), question("Which hour?"), "done"))
    run = crew.run(program('strategy = "respact"; max_questions = 1; instructions = "Be kind."'))
    assert [it.shows for it in run.waiting] == ["Which day?"]
    assert crew.answer("day", "Friday").output == "done"
    request = crew.model.requests[-1]
    assert request.tool_results[0] == "Friday"
    assert "no more questions" in request.tool_results[1]
    assert request.system.startswith("Be kind.\n\nIf you lack")


def test_a_fallback_agent_knows_what_the_person_said(crew):
    crew.replying(script(question("Which day?"), "done"))
    crew.run(program('strategy = "respact"; max_turns = 1; fallback_agent = senior'))
    assert crew.answer("day", "Friday").output == "done"
    assert "gave: Friday" in crew.asked("senior")[0].prompt


# reflact


def test_reflact_critiques_a_failure_and_keeps_its_work(crew):
    crew.replying(script(NOTE, BROKEN, "done"))
    assert crew.run(program('strategy = "reflact"; tools = [note, broken]')).output == "done"
    *_, critique, final = crew.model.requests
    assert (critique.tools, len(critiques(crew))) == ([], 1)
    assert final.tool_results == ["a", "ValueError: cannot handle a"]
    assert "Be careful." in last(final)


@pytest.mark.parametrize(("second", "stalls"), [(NOTE, 1), (ToolCall("note", {"text": "b"}), 0)])
def test_a_stall_is_the_same_calls_with_the_same_results(crew, second, stalls):
    crew.replying(script(NOTE, second, "done")).run(program('strategy = "reflact"; tools = [note]'))
    assert ["repeated" in it for it in critiques(crew)] == [True] * stalls


def test_critiques_are_capped(crew):
    crew.replying(script(*[BROKEN] * 4, "done"))
    run = crew.run(program('strategy = "reflact"; tools = [broken]; max_critiques = 2'))
    assert (run.output, len(critiques(crew))) == ("done", 2)


def test_a_refusal_is_not_critiqued(crew):
    pay = 'flow pay() -> str { return note("paid") with approve=True }'
    crew.replying(script(ToolCall("pay", {}), "not paid"))
    crew.run(program('strategy = "reflact"; tools = [pay]', pay + MAIN))
    assert crew.answer("paid", False).output == "not paid"
    assert not critiques(crew)


# reflexion


@pytest.mark.parametrize(
    ("judge", "reason"),
    [("answer.points > 5", "did not accept"), ("is_high", "did not accept"), ("why", "too low")],
)
def test_reflexion_starts_again_when_its_judge_says_no(crew, judge, reason):
    judges = """
    flow is_high(score: Score) -> bool { return score.points > 5 }
    flow why(answer: Score) -> bool {
      if answer.points < 5 { fail "too low" }
      return True
    }"""
    crew.replying(script('{"points": 1}', '{"points": 9}'))
    run = crew.run(program(f'strategy = "reflexion"; judge = {judge}', SCORED + judges))
    assert run.output == {"points": 9}
    _, critique, again = crew.model.requests
    assert reason in critique.prompt
    assert "You answered" in critique.prompt
    assert (again.turn, "Be careful." in again.prompt) == (1, True)


def test_an_agent_may_be_the_judge(crew):
    crew.replying(script("first", "false", "second", "true"))
    assert crew.run(program('strategy = "reflexion"; judge = senior')).output == "second"
    assert "<answer>\nfirst" in crew.asked("senior")[0].prompt


def test_attempts_are_capped(crew):
    crew.replying(script("a", "b"))
    run = crew.run(program('strategy = "reflexion"; judge = False; max_attempts = 2'))
    assert (run.error.kind, len(crew.model.requests)) == ("InvalidOutput", 3)


def test_a_broken_judge_is_not_a_no(crew):
    crew.replying(script("a"))
    run = crew.run(program('strategy = "reflexion"; judge = broken(answer) == ""'))
    assert (run.error.kind, critiques(crew)) == ("ValueError", [])


# What holds for any second try


@pytest.fixture(params=SECOND_TRIES)
def again(request):
    return request.param


def test_an_answer_in_the_last_turn_counts(crew, again):
    crew.replying(script(NOTE, "done"))
    assert crew.run(program(f"{again}; tools = [note]; max_turns = 2")).output == "done"
    assert [request.tools for request in crew.model.requests] == [["note"], ["note"]]


def test_a_second_try_is_told_what_was_done(crew, again):
    crew.replying(script(NOTE, BROKEN, "done"))
    assert crew.run(program(f"{again}; tools = [note, broken]; max_turns = 2")).output == "done"
    prompt = crew.model.requests[-1].prompt
    assert "clerk gave no answer within max_turns=2" in prompt
    assert '- note {"text":"a"} gave: a' in prompt
    assert "failed: ValueError: cannot handle a" in prompt


def test_an_unusable_answer_is_a_failure_and_the_type_holds(crew, again):
    crew.replying(script("many", '{"points": 2}'))
    assert crew.run(program(f"{again}; repairs = 0", SCORED)).output == {"points": 2}


@pytest.mark.parametrize(("answer", "payments"), [(False, 1), (True, 2)])
def test_a_once_tool_is_not_started_again_unasked(crew, again, answer, payments):
    pay = 'flow pay() -> str { return note("paid") with once=True }'
    crew.replying(script(ToolCall("pay", {}), NOTE, ToolCall("pay", {}), "done"))
    run = crew.run(program(f"{again}; tools = [pay]; max_turns = 2", pay + MAIN, "tools = [pay]"))
    assert (len(run.waiting), crew.ledger) == (1, ["paid"])
    assert crew.answer("paid", answer).output == "done"
    assert crew.ledger == ["paid"] * payments


def test_what_is_bound_stays_fixed_and_hidden(crew, again):
    main = 'flow main() -> str { return clerk("Go", bind={"text": "secret"}) }'
    peek = "flow peek(text: str) -> int { return len(note(text)) }\n"
    call = ToolCall("peek", {"text": "forged"})
    crew.replying(script(call, call, call, "done"))
    crew.run(program(f"{again}; tools = [peek]; max_turns = 2", peek + main, "tools = [peek]"))
    assert crew.ledger == ["secret"] * 3
    assert "secret" not in str(crew.model.requests)


def test_a_spent_budget_is_not_tried_again(crew, again):
    crew.replying(script(NOTE))
    run = crew.run(program(f"{again}; tools = [note]; max_total_tokens = 1"))
    assert (run.error.kind, len(crew.model.requests)) == ("Budget", 1)


def test_scopes_hold_in_a_second_try(crew, again):
    rest = 'tool wipe() -> str { scopes = ["admin"] }' + MAIN
    crew.tools["wipe"] = lambda: crew.ledger.append("wiped")
    crew.replying(script(NOTE, NOTE, ToolCall("wipe", {}), "done"))
    crew.run(program(f"{again}; tools = [note, wipe]; max_turns = 2", rest, "tools = [wipe]"))
    assert "wiped" not in crew.ledger
    assert crew.model.requests[-1].tools in ([], ["note"])
    assert last(crew.model.requests[-1]).startswith("Denied")


@pytest.mark.parametrize("status", ["stopped", "cancelled"])
def test_a_stop_or_a_cancellation_is_not_tried_again(crew, again, status):
    show = 'flow show() -> str { return review("draft") }'
    crew.replying(script(ToolCall("show", {})))
    crew.run(program(f"{again}; tools = [show]", show + MAIN))
    run = crew.answer("draft", {"stop": True}) if status == "stopped" else crew.cancel()
    assert (run.status, len(crew.model.requests)) == (status, 1)


def test_a_managers_second_try_knows_what_its_members_did(crew, again):
    rest = "agent filer { tools = [note] }" + MAIN
    crew.replying(script(ToolCall("filer", {"task": "File"}), NOTE, "filed", "done"))
    assert crew.run(program(f"{again}; agents = [filer]; max_turns = 1", rest)).output == "done"
    prompt = crew.model.requests[-1].prompt
    assert '- filer {"task":"File"} gave: filed' in prompt
    assert '- note {"text":"a"} gave: a' in prompt


def test_a_managers_constraints_hold(crew, again):
    rest = "agent filer {}" + MAIN
    crew.replying(script("no", "no", ToolCall("filer", {"task": "File"}), "filed", "done"))
    text = program(f"{again}; agents = [filer]; required = [filer]", rest, "agents = [filer]")
    assert crew.run(text).output == "done"
    assert "Constraint" in crew.model.requests[-1].prompt


@pytest.mark.parametrize("style", [*SECOND_TRIES, 'strategy = "reflact"'])
def test_a_session_keeps_a_clean_history(crew, style):
    main = """flow main() -> list[str] {
      clerk("One", session="s")
      clerk("Two", session="s")
      return [it.text for it in history("s")]
    }"""
    keeps_work = "reflact" in style
    failing = [BROKEN] if keeps_work else [BROKEN] * 3
    crew.replying(script(NOTE, "1", *failing, NOTE, "2"))
    tools = "tools = [note, broken]"
    run = crew.run(program(f"{style}; {tools}; max_turns = 3", main, tools))
    failure = ["", "ValueError: cannot handle a"] if keeps_work else []
    assert run.output == ["One", "", "a", "1", "Two", *failure, "", "a", "2"]
    assert "One" in str(crew.model.requests[-1].messages)


def test_an_answer_that_a_guardrail_sends_back_does_not_forget_the_work(crew, again):
    rest = 'guardrail polite { on = "output"; deny = "rude"; on_fail = "retry" }' + MAIN
    crew.replying(script(NOTE, "rude", "kind"))
    run = crew.run(program(f"{again}; tools = [note]; guardrails = [polite]", rest))
    assert run.output == "kind"
    assert "gave: a" in last(crew.model.requests[-1])


@pytest.mark.parametrize("strategy", ["respact", "reflact"])
def test_a_manager_with_a_typed_answer(crew, strategy):
    rest = "flow filer(task: str) -> str { return broken(task) }\n" + SCORED
    crew.replying(script(ToolCall("filer", {"task": "File"}), '{"points": 1}'))
    run = crew.run(program(f'strategy = "{strategy}"; agents = [filer]', rest))
    assert run.output == {"points": 1}
    assert len(critiques(crew)) == (strategy == "reflact")
    assert ("ask_person" in crew.model.requests[0].tools) == (strategy == "respact")


# The fallback agent


def test_it_takes_over_from_a_team(crew):
    rest = """
    flow first(task: str) -> str { return note("a") }
    flow second(task: str) -> str { return broken("b") }"""
    team = 'team = "sequential"; agents = [first, second]; fallback_agent = senior'
    assert crew.replying(script("done")).run(program(team, rest + MAIN)).output == "done"
    assert "gave: a" in crew.asked("senior")[0].prompt


def test_a_conversation_that_was_handed_on_stays_there(crew):
    rest = """
    agent front {}
    agent billing {}
    flow main() -> list[str] { return [clerk("One", session="s"), clerk("Two", session="s")] }"""

    def reply(request):
        return ToolCall(request.tools[0], {}) if request.agent == "front" else request.agent

    team = 'team = "handoff"; agents = [front, billing]; fallback_agent = senior'
    assert crew.replying(reply).run(program(team, rest)).output == ["billing", "billing"]
    assert len(crew.asked("front")) == 1


def test_it_takes_over_from_a_planner(crew):
    crew.replying(lambda request: "done" if request.agent == "senior" else "no plan")
    clerk = 'strategy = "plan_execute"; tools = [note]; fallback_agent = senior'
    assert crew.run(program(clerk)).output == "done"


def test_it_does_not_take_over_from_a_refusal(crew):
    rest = "flow first(task: str) -> str { return note(task) with approve=True }" + MAIN
    crew.replying(script()).run(
        program('team = "sequential"; agents = [first]; fallback_agent = senior', rest)
    )
    assert crew.answer("File", False).error.kind == "Rejected"


def test_it_comes_after_the_last_attempt_and_may_have_its_own(crew):
    rest = "flow desk(task: str) -> str { return task }" + MAIN
    clerk = 'strategy = "reflexion"; judge = False; max_attempts = 2; fallback_agent = senior'
    senior = "tools = [note]; max_turns = 1; fallback_agent = desk"
    output = crew.replying(script("a", "b", NOTE)).run(program(clerk, rest, senior)).output
    assert all(it in output for it in ("over from clerk", "over from senior", "gave: a"))


@pytest.mark.parametrize(
    ("clerk", "senior", "message"),
    [
        ("fallback_agent = clerk", "", "clerk -> clerk"),
        ("fallback_agent = senior", "fallback_agent = clerk", "clerk -> senior -> clerk"),
        ("fallback_agent = senoir", "", "did you mean `senior`"),
        ("max_attempts = 2", "", 'is for `strategy = "reflexion"`'),
        ('strategy = "reflact"; max_critiques = 0', "", "max_critiques"),
        ('strategy = "reflexion"; judge = anser == ""', "", "did you mean `answer`"),
        ('strategy = "reflexion"; judge = answer.points > 1', "", "points"),
    ],
)
def test_mistakes(crew, clerk, senior, message):
    with pytest.raises(flowc.CompileError, match=message) as caught:
        crew.compile(program(clerk, MAIN, senior))
    assert len(caught.value.diagnostics) == 1
