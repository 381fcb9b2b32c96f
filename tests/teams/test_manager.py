import pytest

import flowc
from flowc import events
from flowc.governance import Allow, Ask, Block, Replace, Rewrite, after
from flowc.testing import ToolCall
from tests.teams.managing import endings, last_heard, script, tasks_of, team, to


def test_a_member_is_a_tool_with_one_argument_beside_the_manager_s_own(crew):
    crew.replying(script(lead=[[to("a"), ToolCall("note", {"text": "noted"})], "done"]))
    members = 'agent a { role = "Digger" }\nflow b(text: str) -> int { return 1 }'
    assert crew.run(team('tools = [note]; role = "Chief"', members)).output == "done"
    first, second = crew.asked("lead")
    assert (first.tools, first.system) == (["note", "a", "b"], "Your role: Chief")
    for offered in first.raw["tools"][1:]:
        assert list(offered["parameters"]["properties"]) == ["task"]
    assert second.tool_results == ["a did go", "noted"]
    assert crew.asked("a")[0].system == "Your role: Digger"


def test_a_flow_and_a_team_are_members_with_constraints_of_their_own(crew):
    members = """
        agent c { }
        agent a { agents = [c]; max_delegations = 2 }
        flow b(task: str) -> list[str] { return [task] }
    """
    crew.replying(
        script(lead=[to("a"), to("a"), to("b"), to("b"), "done"], a=[[to("c")] * 2, "ok"])
    )
    crew.run(team("max_delegations = 3; required = [a, b]", members))
    *allowed, refused = crew.asked("lead")[-1].tool_results
    assert allowed == ["ok", "ok", '["go"]']
    assert refused.startswith("Constraint: ")
    assert len(crew.asked("c")) == 4


@pytest.mark.parametrize(
    ("cap", "admitted"),
    [
        ('max_calls = {"a": 2}', ["1", "2", "4"]),
        ('max_calls = {"a": 0}', ["4"]),
        ("max_delegations = 2", ["1", "2"]),
        ('max_delegations = 2; max_calls = {"a": 1}', ["1", "4"]),
    ],
)
def test_caps_hold_within_one_turn(crew, cap, admitted):
    crew.replying(script(lead=[[to("a", "1"), to("a", "2"), to("a", "3"), to("b", "4")], "done"]))
    assert crew.run(team(cap)).output == "done"
    assert tasks_of(crew, "a") + tasks_of(crew, "b") == admitted
    refusals = [it for it in crew.asked("lead")[-1].tool_results if it.startswith("Constraint: ")]
    assert len(refusals) == 4 - len(admitted)


def test_a_stage_opens_once_all_before_it_have_answered(crew):
    turns = [[to("a", "fail"), to("b", "1")], to("b", "2"), [to("a"), to("b", "3")], to("b", "4")]
    crew.replying(script(lead=[*turns, to("a", "again"), "done"]))
    crew.run(team('stages = [[a], [b]]; max_calls = {"b": 1}; max_delegations = 4'))
    assert tasks_of(crew, "b") == ["4"]
    assert tasks_of(crew, "a") == ["fail", "go", "again"]
    assert crew.asked("lead")[1].tool_results[1].endswith("until these have answered: a")


def test_a_failure_counts_toward_a_cap_but_bad_arguments_do_not(crew):
    crew.replying(script(lead=[ToolCall("a", {}), to("a", "fail"), to("a"), "done"]))
    crew.run(team("max_delegations = 1"))
    assert endings(crew) == [("a", "fail", "failed"), ("a", "go", "refused")]


def test_each_call_of_a_manager_keeps_its_own_count(crew):
    crew.replying(script(lead=[[to("a"), to("a")], "done"]))
    call = 'map n in [1, 2] { yield lead("Go") }\nreturn lead("Go", max_delegations=len("12"))'
    crew.run(team("max_delegations = 1", call="answers = " + call))
    assert len(crew.asked("a")) == 4


def test_caps_may_be_worked_out_as_the_flow_runs(crew):
    crew.replying(script(lead=[[to("a"), to("a"), to("b"), to("b")], "done"]))
    crew.run(team("", call='n = len(note("x"))\nreturn lead("Go", max_calls={"a": n})'))
    assert (len(crew.asked("a")), len(crew.asked("b"))) == (1, 2)


def test_a_manager_is_told_once_of_a_required_member(crew):
    run = crew.replying(script(lead=[to("a"), "early", to("b", "fail"), "early"])).run(
        team("required = [a, b]")
    )
    assert (run.error.kind, run.error.message) == (
        "Constraint",
        "lead finished without an answer from b",
    )
    assert crew.asked("lead")[2].messages[-1]["text"].endswith("an answer from: b.")
    assert len(crew.asked("lead")) == 4


def test_a_call_may_bring_constraints_of_its_own(crew):
    run = crew.replying(script(lead=["early"])).run(
        team("", call='return lead("Go", required=[b])')
    )
    assert run.error.message.endswith("from b")


def test_resuming_asks_the_manager_again(crew):
    assert crew.replying(script(lead=["early"])).run(team("required = [a]")).status == "failed"
    assert crew.replying(script(lead=["early", to("a"), "done"])).resume().output == "done"


def test_no_reminder_goes_past_the_last_turn(crew):
    run = crew.replying(script(lead=[to("b"), "done"])).run(team("required = [a]; max_turns = 2"))
    assert (run.error.kind, len(crew.asked("lead"))) == ("Constraint", 2)


@pytest.mark.parametrize(("first", "is_told"), [("a", False), ("b", True)])
def test_a_manager_is_reminded_while_it_still_has_tools(crew, first, is_told):
    crew.replying(script(lead=[to(first), to("a"), "done"]))
    assert crew.run(team("required = [a]; max_turns = 3")).output == "done"
    heard = [asked.messages[-1]["text"] for asked in crew.asked("lead")]
    assert [it.endswith("an answer from: a.") for it in heard] == [False, is_told, False]


def test_a_task_for_a_stranger_is_a_refusal_and_another_unknown_tool_is_not(crew):
    crew.replying(script(lead=[[to("c", 7), ToolCall("d", {})], to("a"), "done"]))
    crew.run(team("max_delegations = 1"))
    assert endings(crew) == [("c", "7", "refused"), ("a", "go", "completed")]


@pytest.mark.parametrize("options", ["", "with timeout=9, retry=2", "with max_total_tokens=99"])
@pytest.mark.parametrize("style", ["", "peers = True"])
def test_governors_are_asked_about_a_flow_that_is_a_member(crew, style, options):
    verdicts = {"1": Block("no"), "2": Ask("sure?"), "3": Rewrite({"prompt": "three"})}

    def governor(call):
        is_b = (call.kind, call.callee) == ("agent", "b")
        return verdicts[call.arguments["prompt"]] if is_b else Allow()

    crew.settings["governors"] = [governor]
    b = f'flow b(text: str, end: str = "!") -> str {options} {{ return note(text + end) }}'
    crew.replying(script(lead=[[to("b", task) for task in "123"], "done"]))
    crew.run(team(f"max_delegations = 1; {style}", "agent a { }\n" + b))
    assert crew.answer("sure?", False).output == "done"
    assert [status for *_, status in endings(crew)] == ["refused", "refused", "completed"]
    assert crew.ledger == ["three!"]


def test_governors_are_asked_about_a_flow_in_any_team(crew):
    crew.settings["governors"] = [lambda call: Block("no") if call.callee == "b" else Allow()]
    members = "agent a { }\nflow b(task: str) -> str { return note(task) }"
    run = crew.replying(script()).run(
        team('team = "sequential"', members, 'b("1")\nreturn lead("Go")')
    )
    assert (run.error.kind, crew.ledger) == ("Blocked", ["1"])


def test_a_typed_answer_is_the_manager_s_alone(crew):
    crew.replying(script(lead=["[1]", to("a"), "no list", "[2]"]))
    assert crew.run(team("required = [a]", type="list[int]")).output == [2]
    assert crew.asked("a")[0].raw["output"] is None


def test_a_delegation_that_a_governor_refuses_frees_its_place(crew):
    def governor(call):
        return {"1": Block("no"), "2": Ask("sure?")}.get(call.arguments.get("prompt"), Allow())

    crew.settings["governors"] = [governor]
    crew.replying(script(lead=[[to("a", task) for task in "1234"], "done"]))
    crew.run(team("max_delegations = 1"))
    assert crew.answer("sure?", False).output == "done"
    assert sorted(endings(crew)) == [
        ("a", task, "completed" if task == "3" else "refused") for task in "1234"
    ]


def test_a_member_that_is_stopped_after_it_began_has_used_its_place(crew):
    members = "agent a { }\nflow b(task: str) -> str { return note(task) with approve=True }"
    crew.settings["hooks"] = [after("agent")(lambda call, _: Block("no") if call.agent else None)]
    crew.replying(script(lead=[[to("a"), to("b", "pay")], to("a", "more"), "done"]))
    crew.run(team("max_delegations = 2", members))
    crew.answer("pay", False)
    assert [status for *_, status in endings(crew)] == ["failed", "failed", "refused"]


def test_the_record_of_a_delegation_outlives_its_process(crew):
    brief = {"priority": "high", "scope": "Only bees", "metadata": {"ticket": "7"}}
    crew.replying(script(lead=[to("a", "count", **brief), "done"], a=["forty"]))
    (running,) = crew.run(
        team("briefs = True", "agent a { approve = True }\nagent b { }")
    ).delegations
    crew.pass_time(60)
    crew.answer("count", True)

    (ended,) = crew.get().delegations
    request = {"sender": "lead", "member": "a", "task": "count", **brief}
    assert running == events.Delegation(ended.id, **request, status="running")
    assert ended == events.Delegation(
        running.id, **request, status="completed", output="forty", seconds=pytest.approx(61)
    )
    told = [(type(it), it.agent, it.delegation) for it in crew.events if hasattr(it, "delegation")]
    assert told == [
        (events.DelegationStarted, "lead", running),
        (events.DelegationCompleted, "lead", ended),
    ]
    assert tasks_of(crew, "a") == [
        'count\n\nPriority: high\n\nScope: Only bees\n\nMetadata: {"ticket":"7"}'
    ]


def test_each_attempt_has_an_id_of_its_own_and_an_emit_is_none(crew):
    crew.replying(script(lead=[[to("a"), to("a")], to("a", "fail"), "done"]))
    run = crew.run(team("", call='emit("delegation started", {"began_at": 1})\nreturn lead("Go")'))
    assert [it.error for it in run.delegations] == [None, None, "ValueError: no luck"]
    assert len([it for it in crew.events if isinstance(it, events.Emitted)]) == 1


def test_members_share_the_caller_s_budget(crew):
    crew.replying(script(lead=[to("a"), "done"]))
    run = crew.run(team("", call='return lead("Go") with max_total_tokens=1'))
    assert (run.error.kind, endings(crew)) == ("Budget", [("a", "go", "cancelled")])
    assert not crew.asked("a")


def test_members_share_the_caller_s_scopes_and_bindings(crew):
    members = """
        tool pay() -> str { python = "os:getcwd"; scopes = ["pay"] }
        agent a { tools = [pay, note] }
        agent b { }
    """
    crew.replying(script(lead=[to("a"), "done"], a=[ToolCall("note", {}), "ok"]))
    call = 'return lead("Go", bind={"text": "bound"}) with scopes=[]'
    with crew.engine() as engine:
        crew.loop.run(engine.arun(crew.compile(team("", members, call)), scopes=["pay"]))
    assert (crew.asked("a")[0].tools, crew.ledger) == (["note"], ["bound"])


@pytest.mark.parametrize("style", ["background_tasks = True", 'team = "sequential"'])
def test_a_hook_s_answer_for_a_team_has_the_team_s_type(crew, style):
    replace = after("agent")(lambda call, _: Replace([2]) if call.callee == "lead" else None)
    crew.settings["hooks"] = [replace]
    crew.replying(lambda request: [1])
    assert crew.run(team(style, type="list[int]")).output == [2]


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        (team("required = [note]"), "E0100", "`note`, which is not among"),
        (team("required = [c]"), "E0100", "`c`"),
        (team("required = a"), "E0200", "list of names"),
        (team('max_calls = {"c": 1}'), "E0100", "`c`, which is not among"),
        (team("", call='return lead("Go", max_calls={"c": 1})'), "E0100", "not among"),
        (team("max_delegations = -1"), "E0200", "max_delegations"),
        (team("stages = [a, b]"), "E0200", "list of lists"),
        (team("stages = [[a], [b, a]]"), "E0108", "two stages"),
        (team("tools = [a]"), "E0108", "both a tool and a member"),
        (team("required = [a]", call='return lead("Go", agents=[b])'), "E0100", "not among"),
        (team("", "agent a { agents = [lead] }\nagent b { }"), "E0109", "through `lead`"),
        (team("", "agent a { peers = True }\nagent b { }"), "E0203", "two or more"),
    ],
    ids=lambda it: it if len(it) < 40 else "",
)
def test_a_mistake_gives_one_error(crew, source, code, words):
    with pytest.raises(flowc.CompileError) as raised:
        crew.compile(source)
    (error,) = raised.value.diagnostics
    assert (error.code, words in error.message) == (code, True)


def test_a_member_given_again_as_a_tool_stays_under_its_cap(crew):
    crew.replying(script(lead=[to("a"), "done"]))
    crew.run(team("max_delegations = 0", call='return lead("Go", tools=[a])'))
    assert last_heard(crew).startswith("Constraint: ")


def test_a_member_s_input_guardrail_sees_its_task(crew):
    members = """
        guardrail no_digits { on = "input"; deny = r"\\d" }
        agent a { guardrails = [no_digits]; approve = True }
        agent b { guardrails = [no_digits] }
    """
    crew.replying(script(lead=[[to("a", "pin 1"), to("b", "pin 2")], "done"]))
    crew.run(team("", members))
    crew.answer("pin 1", True)
    assert [it.partition(":")[0] for it in crew.asked("lead")[-1].tool_results] == ["Guardrail"] * 2


@pytest.mark.parametrize("strategy", ["reflact", "reflexion", "respact"])
def test_constraints_hold_under_a_strategy(crew, strategy):
    crew.replying(script(lead=[[to("a"), to("a")], "done"]))
    assert crew.run(team(f'strategy = "{strategy}"; max_delegations = 1')).status == "completed"
    assert [status for *_, status in endings(crew)] == ["completed", "refused"]
