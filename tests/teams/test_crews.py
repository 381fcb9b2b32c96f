"""The `sequential`, `parallel` and `router` teams, and what holds for any team with a conductor."""

import pytest

import flowc
from flowc.stdlib.agents.needs import models_needed
from flowc.testing import ToolCall

MEMBERS = """
type Verdict { ok: bool }
agent a { role = "Does the first thing" }
agent b { doc = "Does the second thing" }
agent judge { role = "Judges" }
flow shout(text: str, mark: str = "!") -> str { return text.upper() + mark }
flow boom(text: str) -> str { return broken("boom") }
"""
KINDS = ["sequential", "parallel", "router"]


def team(kind, properties="", call='crew("Go")', members="a, b", returns="Any", more=""):
    return f"""{MEMBERS}{more}
    agent crew {{
      team = "{kind}"
      agents = [{members}]
      {properties}
    }}
    flow main() -> {returns} {{ return {call} }}
    """


def saying(**replies):
    """Each agent gives its next reply, then its last for ever, or else its own name."""
    scripts = {"crew": ['"b"']} | {k: v if isinstance(v, list) else [v] for k, v in replies.items()}

    def reply(request):
        script = scripts.get(request.agent, [f"from {request.agent}"])
        return script.pop(0) if len(script) > 1 else script[0]

    return reply


@pytest.fixture
def crew(crew):
    return crew.replying(saying())


def askers(crew):
    return [request.agent for request in crew.model.requests]


def refusal(crew, text):
    with pytest.raises(flowc.CompileError) as caught:
        crew.compile(text)
    (error,) = caught.value.diagnostics
    return error.message


# Sequential


def test_each_member_gets_the_task_and_every_earlier_answer(crew):
    assert crew.run(team("sequential", members="a, b, judge")).output == "from judge"
    first, second = (f'\n\n<answer from="{it}">\nfrom {it}\n</answer>' for it in "ab")
    assert [it.prompt for it in crew.model.requests] == ["Go", f"Go{first}", f"Go{first}{second}"]


@pytest.mark.parametrize("gate", ['member != "b"', "fine", "fine(answer)"])
def test_a_gate_stops_at_the_answer_that_it_refuses(crew, gate):
    fine = 'flow fine(text: str) -> bool { return text != "from b" }'
    run = crew.run(team("sequential", f"gate = {gate}", members="a, b, shout", more=fine))
    assert run.output == "from b"


def test_an_agent_as_gate_sees_the_work_and_is_not_asked_after_the_last_member(crew):
    crew.replying(saying(judge="true")).run(team("sequential", "gate = judge"))
    assert askers(crew) == ["a", "judge", "b"]
    assert "from a" in crew.asked("judge")[0].prompt


def test_an_early_stop_must_still_give_the_type_that_is_wanted(crew):
    text = team("sequential", "gate = False", returns="Verdict")
    error = crew.run(text).error
    assert error.kind == "Constraint"
    assert "stopped it at `a`" in error.message


def test_an_early_answer_of_the_wanted_type_is_the_teams(crew):
    screen = "agent screen { output = Verdict }"
    text = team(
        "sequential", "gate = answer.ok", members="screen, b", returns="Verdict", more=screen
    )
    assert crew.replying(saying(screen='{"ok": false}')).run(text).output == {"ok": False}


# Parallel


def test_answers_are_joined_in_the_members_order_and_asked_at_once(crew):
    late = 'flow late(task: str) -> str { return slow("late", 1.5) }'
    run = crew.run(team("parallel", members="late, a, b", more=late))
    assert run.output == "## late\n\nlate\n\n## a\n\nfrom a\n\n## b\n\nfrom b"
    assert crew.loop.elapsed < 2


@pytest.mark.parametrize(
    "text",
    [
        team("parallel", "limit = 1"),
        team("parallel", call='crew("Go", limit=1)'),
        team("parallel", members="a, lone", more="agent lone { sequential = True }"),
    ],
)
def test_members_can_be_made_to_wait_for_each_other(crew, text):
    assert crew.run(text).status == "completed"
    assert crew.loop.elapsed >= 2


def test_a_list_gets_an_item_from_each_member(crew):
    crew.replying(saying(a='{"ok": true}', b='{"ok": false}'))
    run = crew.run(team("parallel", 'merge = "join"', returns="list[Verdict]"))
    assert run.output == [{"ok": True}, {"ok": False}]


@pytest.mark.parametrize(
    ("merge", "output"),
    [
        ("count", "2"),
        ("named", "Go: a, b"),
        ("dict(zip(members, answers))", '{"a": "from a", "b": "from b"}'),
    ],
)
def test_a_function_or_an_expression_merges(crew, merge, output):
    more = """
    flow count(texts: list[str]) -> int { return len(texts) }
    flow named(members: list[str], task: str) -> str { return task + ": " + ", ".join(members) }
    """
    got = crew.run(team("parallel", f"merge = {merge}", more=more)).output
    assert got.replace(" ", "") == output.replace(" ", "")


def test_an_agent_merges_into_the_type_that_is_wanted(crew):
    crew.replying(saying(judge='{"ok": true}'))
    assert crew.run(team("parallel", "merge = judge", returns="Verdict")).output == {"ok": True}
    assert '<answer from="b">\nfrom b' in crew.asked("judge")[0].prompt


def test_a_failed_member_fails_the_team(crew):
    assert crew.run(team("parallel", members="a, boom")).error.kind == "ValueError"


def test_a_failed_member_can_be_skipped_with_a_warning(crew):
    run = crew.run(team("parallel", 'on_error = "skip", merge = members[0]', members="boom, a"))
    assert run.output == "a"
    assert crew.warnings == ["`crew` went on without `boom`: ValueError: cannot handle boom"]


@pytest.mark.parametrize(("members", "cap"), [("boom", ""), ("a, boom", ", max_failures = 0")])
def test_too_many_failures_cannot_be_skipped(crew, members, cap):
    assert crew.run(team("parallel", f'on_error = "skip"{cap}', members=members)).error.kind == (
        "Parallel"
    )


# Router


@pytest.mark.parametrize(("properties", "picker"), [("", "crew"), ("router = judge", "judge")])
def test_a_model_is_sent_the_names_again_after_an_unknown_pick(crew, properties, picker):
    run = crew.replying(saying(**{picker: ['"bb"', '"b"']})).run(team("router", properties))
    assert (run.output, askers(crew)) == ("from b", [picker, picker, "b"])
    first, second = crew.asked(picker)
    assert "- a: Does the first thing\n- b: Does the second thing" in first.prompt
    assert '"a"' in second.messages[-1]["text"]
    assert crew.asked("b")[0].prompt == "Go"


def test_a_pick_is_never_guessed(crew):
    run = crew.replying(saying(crew='"bb"')).run(team("router", "repairs = 1"))
    assert (run.error.kind, askers(crew)) == ("InvalidOutput", ["crew", "crew"])


def test_a_function_picks_without_a_model(crew):
    pick = 'flow pick(task: str) -> str { return "shout" }'
    assert crew.run(team("router", "router = pick", members="a, shout", more=pick)).output == "GO!"
    assert not askers(crew)


def test_a_functions_unknown_pick_is_an_error_that_lists_the_members(crew):
    message = crew.run(team("router", "router = task")).error.message
    assert all(part in message for part in ("`router`", '"a"', '"b"', "Go"))
    assert not askers(crew)


def test_a_router_sees_what_a_follow_up_follows(crew):
    crew.run(team("router", call='[crew("Go", session="s"), crew("More", session="s")]'))
    assert '<earlier from="assistant">\nfrom b' in crew.asked("crew")[1].prompt


# Any of them


@pytest.mark.parametrize("kind", ["sequential", "router"])
def test_the_member_that_answers_is_asked_for_the_callers_type(crew, kind):
    crew.replying(saying(b=["no", '{"ok": true}']))
    assert crew.run(team(kind, returns="Verdict")).output == {"ok": True}


@pytest.mark.parametrize("kind", KINDS)
def test_a_team_is_told_what_it_remembers(crew, kind):
    notes = 'memory notes { kind = "short_term" }'
    crew.run(team(kind, "memory = [notes]", '[crew("Bees sting"), crew("Do bees?")]', more=notes))
    assert ["from b" in it.prompt for it in crew.asked("b")] == [False, True]


@pytest.mark.parametrize("kind", KINDS)
def test_a_session_keeps_only_the_teams_own_exchanges_and_members_see_them(crew, kind):
    calls = '[crew("Go", session="s"), crew("More", session="s"), history("s")]'
    first, second, kept = crew.run(team(kind, call=calls)).output
    assert [it["text"] for it in kept] == ["Go", first, "More", second]
    assert [it["text"] for it in crew.asked("b")[1].messages[:2]] == ["Go", first]


@pytest.mark.parametrize("kind", KINDS)
def test_context_and_expect_reach_the_members_of_a_team_within(crew, kind):
    outer = 'agent outer { team = "sequential", agents = [crew] }'
    crew.run(team(kind, call='outer("Go", expect="a poem", context=["bees"])', more=outer))
    prompt = crew.asked("b")[0].prompt
    assert (prompt.count("a poem"), prompt.count("bees")) == (1, 1)


def test_attachments_reach_members(crew, tmp_path):
    (picture := tmp_path / "dot.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    text = team("parallel", call='crew("Go", attach=[picture])')
    crew.run(text.replace("main()", "main(picture: Media)"), {"picture": flowc.Media.load(picture)})
    assert [len(it.messages[-1]["media"]) for it in crew.model.requests] == [1, 1]


@pytest.mark.parametrize("outer", ["sequential", "parallel", "manager"])
def test_bind_fixes_the_arguments_of_members_tools_and_flows(crew, outer):
    more = f"""
    agent clerk {{ tools = [note] }}
    agent outer {{ team = "{outer}", agents = [crew] }}
    flow stamp(task: str, text: str = "unbound") -> str {{ return note(text) }}
    """
    call = 'outer("Go", bind={"text": "bound"})'
    crew.replying(
        saying(
            outer=[ToolCall("crew", {"task": "Go"}), "done"],
            clerk=[ToolCall("note", {"text": "mine"}), "done"],
        )
    ).run(team("sequential", call=call, members="clerk, stamp", more=more))
    assert crew.ledger == ["bound", "bound"]


def test_a_guardrails_retry_sets_the_whole_task_again(crew):
    more = """
    guardrail polite { on = "output", deny = "rude", message = "Be polite", on_fail = "retry" }
    flow reply(task: str) -> str { return "sorry" if "Be polite" in note(task) else "rude" }
    """
    run = crew.run(team("sequential", "guardrails = [polite]", members="reply", more=more))
    assert run.output == "sorry"
    assert crew.ledger[1].startswith("Go\n\n<refused_answer>\nrude\n")


def test_an_input_guardrail_comes_before_any_member(crew):
    more = 'guardrail calm { on = "input", deny = "Go" }'
    run = crew.run(team("parallel", "guardrails = [calm]", more=more))
    assert (run.error.kind, askers(crew)) == ("Guardrail", [])


def test_a_member_keeps_its_own_guardrails(crew):
    more = """
    guardrail calm { on = "input", deny = "Go" }
    agent wary { guardrails = [calm] }
    """
    assert crew.run(team("sequential", members="wary", more=more)).error.kind == "Guardrail"


def test_a_manager_can_be_made_to_ask_a_member(crew):
    crew.run(team("manager", 'tool_choice = "a"'))
    assert crew.asked("crew")[0].raw["tool_choice"] == "a"


def test_a_team_waits_for_its_approval(crew):
    assert crew.run(team("sequential", "approve = True")).waiting
    assert not askers(crew)
    assert crew.answer("Go", True).output == "from b"


@pytest.mark.parametrize(
    ("option", "kind", "asked"),
    [("timeout = 1.5", "Timeout", ["a"]), ("max_total_tokens = 1", "Budget", ["a"])],
)
def test_a_teams_limits_cover_its_members_together(crew, option, kind, asked):
    run = crew.run(team("sequential", option, members="a, b, judge"))
    assert (run.error.kind, askers(crew)) == (kind, asked)


def test_members_hold_no_more_scopes_than_their_team(crew):
    more = """
    tool pay(task: str) -> str { scopes = ["pay"] }
    flow payer(task: str) -> str { return pay(task) }
    """
    crew.tools["pay"] = lambda task: crew.ledger.append(task)
    run = crew.run(team("parallel", 'scopes = ["read"]', members="payer", more=more))
    assert ("pay" in run.error.message, crew.ledger) == (True, [])


@pytest.mark.parametrize(
    ("kind", "properties", "needed"),
    [
        ("sequential", "", ["x/own"]),
        ("parallel", "merge = ask", ["x/own", None]),
        ("parallel", 'merge = ask, model = "x/lent"', ["x/lent", "x/own"]),
        ("router", "", ["x/own", None]),
        ("router", 'router = "own"', ["x/own"]),
    ],
)
def test_a_default_model_is_needed_only_where_none_is_named_or_lent(crew, kind, properties, needed):
    text = team(kind, properties, members="own", more='agent own { model = "x/own" }')
    assert models_needed(crew.compile(text).stage("core"), "main") == needed


def test_a_members_own_output_stands_if_the_caller_only_wants_text(crew):
    crew.replying(saying(critic=["fine", '{"ok": true}']))
    text = team("sequential", members="a, critic", more="agent critic { output = Verdict }")
    assert crew.run(text).output == '{"ok":true}'


def test_a_team_that_a_flow_member_calls_again_meets_the_depth_limit(crew):
    again = "flow again(task: str) -> str { return crew(task) }"
    assert crew.run(team("sequential", members="again", more=again)).error.kind == "Limit"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (team("sequential", "tools = [note]"), "has no use for `tools`"),
        (team("parallel", 'instructions = "Be brief"'), "has no use for `instructions`"),
        (team("parallel", "retry = 2"), "has no use for `retry`"),
        (team("sequential", call='crew("Go", temperature=0)'), "has no use for `temperature`"),
        (team("router", "router = judge, repairs = 1"), "has no use for `repairs`"),
        (team("router", "gate = True"), '`gate` is for `team = "sequential"`'),
        (team("sequential", call='crew("Go", gate=True)'), "`gate` needs `agents`"),
        (team("sequential", "gate = shout"), "`gate` must be `bool`"),
        (team("sequential", "gate = nobody"), "nobody"),
        (team("sequential", call='crew("Go", bind={"x": 1})'), "no tool has a parameter `x`"),
        (team("sequential", members="a, shout", returns="Verdict"), "answer of `shout`"),
        (team("parallel", returns="Verdict"), "cannot be joined into a `Verdict`"),
        (team("parallel", 'merge = "judge"'), '`merge` must be "join"'),
        (team("parallel", "max_failures = 1"), 'needs `on_error = "skip"`'),
        (team("parallel", "merge = nothing", call='"never called"'), "nothing"),
        (team("parallel", "merge = nothing", call='[crew("a"), 1 if crew("b") else 2]'), "nothing"),
        (team("router", 'router = "c"'), "`router` must be"),
        (team("router", 'router = "a" if task else "c"'), "`router` must be"),
        (team("router", "router = len(task)"), "`router` must be"),
        (
            team("router", "router = f", more='flow f(t: str) -> "a" | "c" { return "a" }'),
            "`router` must be",
        ),
        (team("manager", call='crew("Go", max_calls={"c": 1})'), "not among the `agents`"),
        (team("manager", 'tool_choice = "c"'), "`tool_choice` cannot be"),
        (team("sequential", members="a, crew"), "itself"),
        (
            team("parallel", members="c", more='agent c { team = "router", agents = [a, crew] }'),
            "itself",
        ),
    ],
)
def test_a_mistake_is_one_compile_error(crew, text, message):
    assert message in refusal(crew, text)
