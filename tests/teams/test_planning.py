import json

import pytest

import flowc
from flowc.cli.wording.questions import wording
from flowc.governance import Allow, Block
from flowc.testing import ToolCall
from tests.support.world import Crashed

PLANNER = 'agent doer {{ strategy = "plan_execute"; tools = [note, slow, broken]; {} }}\n'


def step(id, use=None, after=(), **arguments):
    return {"id": id, "task": id, "use": use, "arguments": arguments or None, "after": list(after)}


def program(properties="", call='doer("Go")', returns="str"):
    return PLANNER.format(properties) + f"flow main() -> {returns} {{ return {call} }}"


def planning(*plans, otherwise=lambda request: "done"):
    left = list(plans)
    return lambda it: {"plan": left.pop(0)} if "write a plan" in it.prompt else otherwise(it)


def plan_requests(crew):
    return [it.prompt for it in crew.model.requests if "write a plan" in it.prompt]


def errors_of(crew, text):
    with pytest.raises(flowc.CompileError) as caught:
        crew.compile(text)
    return [it.message for it in caught.value.diagnostics]


def test_a_step_waits_for_nothing_but_its_own_dependencies(crew):
    plan = [
        step("last", "note", ["short"], text="last"),
        step("long", "slow", text="long", seconds=60),
        step("short", "slow", text="short", seconds=5),
    ]
    crew.replying(planning(plan, otherwise=lambda _: [1, 2]))
    assert crew.run(program(returns="list[int]")).output == [1, 2]
    assert (crew.ledger, crew.times) == (["short", "last", "long"], pytest.approx([6, 6, 61]))


@pytest.mark.parametrize("holding", ["limit = 1", "tools"])
def test_a_limit_or_a_sequential_tool_keeps_steps_apart(crew, holding):
    plan = [
        step(id, "slow", after, text=id, seconds=5) for id, after in ("ab", ("b", ""), ("c", ""))
    ]
    text = program("limit = 1")
    if holding == "tools":
        plan[1]["use"], crew.tools["alone"] = "alone", crew.slow
        text = program().replace("broken]", "alone]")
        text += "\ntool alone(text: str, seconds: float) -> str { sequential = True }"
    crew.replying(planning(plan)).run(text)
    assert crew.ledger[0] == "b"
    assert crew.times == pytest.approx([6, 11, 16 if holding != "tools" else 11])


def test_a_step_has_its_own_context_and_only_the_tool_that_it_names(crew):
    def work(request):
        if not request.prompt.startswith("file"):
            return "done"
        stray = ToolCall("slow", {"text": "stray", "seconds": 0})
        return stray if request.turn == 1 else {"notes": "filed", "done": True}

    plan = [step("a", "note", text="apples"), step("b", "note", text="beans")]
    crew.replying(planning([*plan, step("file", "note", ["a"])], otherwise=work)).run(program())
    first, second, final = crew.model.requests[1:]
    assert [tool["name"] for tool in first.raw["tools"]] == ["note"]
    assert "apples" in first.prompt
    assert "beans" not in first.prompt
    assert "there is no tool slow" in second.messages[-1]["text"]
    assert crew.ledger == ["apples", "beans"]
    assert all(notes in final.prompt for notes in ("apples", "beans", "filed"))


BAD_PLANS = {
    "2 steps have the id `a`": [step("a"), step("a")],
    "after `b`, which is the id of no step": [step("a", after="b")],
    "one another: `b` after `c` after `b`": [
        step("a", None, "b"),
        step("b", None, "c"),
        step("c", None, "b"),
    ],
    "one another: `a` after `a`": [step("a", after="a")],
    "at `text`: expected str, got 7": [step("a", "note", text=7)],
    "unknown field `txt`": [step("a", "note", txt="x")],
    "nothing to `use` them with": [step("a", text="x")],
    "has 21 steps, and may have at most 20": [step(str(id)) for id in range(21)],
}


@pytest.mark.parametrize("problem", BAD_PLANS)
def test_a_problem_goes_back_to_the_planner_or_stops_the_compiler(crew, problem):
    crew.replying(planning(BAD_PLANS[problem], [step("a", "note", text="good")])).run(program())
    assert problem in plan_requests(crew)[1]
    assert crew.ledger == ["good"]
    (error,) = errors_of(crew, program(f"plan = {BAD_PLANS[problem]}"))
    assert problem in error


def test_a_plan_cannot_name_a_tool_that_is_not_the_agents(crew):
    stray = [step("a", "flaky", text="x", failures=0)]
    run = crew.replying(lambda _: {"plan": stray}).run(program("repairs = 1"))
    assert (run.error.kind, crew.ledger, len(crew.model.requests)) == ("InvalidOutput", [], 2)
    (error,) = errors_of(crew, program(call=f'doer("Go", plan={stray})'))
    assert "uses `flaky`, which is not one of the tools or members" in error


def test_a_planner_has_only_so_many_tries(crew):
    run = crew.replying(lambda _: {"plan": [step("a", after="a")]}).run(program("repairs = 1"))
    assert run.error.kind == "InvalidOutput"
    assert "in 2 tries: these steps wait" in run.error.message


@pytest.mark.parametrize(
    ("plan", "outcome"),
    [
        ([{"id": "a", "task": "t", "use": "note", "arguments": {"text": "x"}}], "done"),
        ([step("a", "crash", text="x")], "uses `crash`"),
        ([{"id": "a"}], "missing field `task`"),
    ],
)
def test_a_supplied_plan_skips_the_planner_but_not_the_checks(crew, plan, outcome):
    text = PLANNER.format("") + 'flow main(p: Any) -> str { return doer("Go", plan=p) }'
    run = crew.replying(planning()).run(text, {"p": plan})
    if outcome == "done":
        assert (run.output, crew.ledger) == ("done", ["x"])
    else:
        assert (run.error.kind, crew.ledger) == ("Invalid", [])
        assert outcome in run.error.message


FAILING = [
    step("kept", "slow", text="kept", seconds=9),
    step("bad", "broken", text="bad"),
    step("never", "note", ["bad"], text="never"),
]


def test_a_failure_replans_what_remains(crew):
    rest = [step("other", "note", ["kept"], text="other")]
    run = crew.replying(planning(FAILING, [FAILING[0], *rest], rest)).run(program())
    assert (run.output, crew.ledger) == ("done", ["bad", "kept", "other"])
    _, replan, repair = plan_requests(crew)
    assert all(it in replan for it in ('"notes":"kept"', "cannot handle bad", '"id":"never"'))
    assert "step `kept` has finished already" in repair


def test_replans_are_capped_and_resuming_repeats_no_finished_step(crew):
    run = crew.replying(planning(FAILING, [FAILING[1]])).run(program("replans = 1"))
    assert run.error.kind == "Limit"
    assert "step `bad` failed, and no replan is left (replans=1): ValueError" in run.error.message
    crew.resume()
    assert crew.ledger.count("kept") == 1


def test_a_step_fails_when_its_model_says_so(crew):
    report = {"notes": "no such file", "done": False}
    crew.replying(planning([step("a", "note")], otherwise=lambda _: report))
    assert "no such file" in crew.run(program("replans = 0")).error.message


def test_an_edit_is_checked_and_a_replan_is_shown_again(crew):
    crew.replying(planning([step("a", "note", text="a")], [step("b", "note", text="b")]))
    (question,) = crew.run(program("review_plan = True")).waiting
    assert question.shows == {"plan": [step("a", "note", text="a")]}
    assert wording(question)[0] == "Review this plan"
    assert question.problem_with({"edit": {"plan": [step("a", "crash")]}})
    (question,) = crew.answer("plan", {"edit": {"plan": [step("a", "note", text=1)]}}).waiting
    assert "expected str" in question.shows["problems"][0]
    assert "cannot run as it is" in wording(question)[0]
    assert crew.answer("plan", True).waiting[0].shows == question.shows
    (question,) = crew.answer("plan", {"edit": {"plan": [FAILING[1]]}}).waiting
    assert (question.shows["plan"][0]["id"], crew.ledger) == ("b", ["bad"])
    assert (crew.answer("plan", True).output, crew.ledger) == ("done", ["bad", "b"])


def test_a_rejected_plan_runs_nothing(crew):
    crew.replying(planning([step("a", "note", text="a")])).run(program("review_plan = True"))
    run = crew.answer("plan", {"reject": "too risky"})
    assert (run.error.kind, crew.ledger) == ("Rejected", [])
    assert "too risky" in run.error.message


def test_bound_arguments_are_hidden_and_fixed(crew):
    def work(request):
        if not request.prompt.startswith("b"):
            return "done"
        call = ToolCall("note", {"text": "theirs"})
        return call if request.turn == 1 else {"notes": "", "done": True}

    crew.replying(planning([step("a", "note", text="theirs"), step("b", "note")], otherwise=work))
    run = crew.run(program("review_plan = True", 'doer("Go", bind={"text": "ours"})'))
    assert '"text"' not in plan_requests(crew)[0]
    assert "theirs" not in json.dumps(run.waiting[0].shows)
    crew.answer("plan", True)
    assert crew.ledger == ["ours", "ours"]


GUARDED = """
tool pay(text: str) -> str {{ {} }}
agent doer {{ strategy = "{}"; tools = [pay]; {} }}
flow main() -> str {{ return doer("Go") {} }}
"""
PAYING = [step("a", "pay", text="paid")]


def test_a_tool_keeps_its_approval_and_its_once(crew):
    crew.tools["pay"] = crew.crash
    text = GUARDED.format("approve = True; once = True", "plan_execute", f"plan = {PAYING}", "")
    assert crew.replying(planning()).run(text).waiting[0].kind == "call"
    with pytest.raises(Crashed):
        crew.answer("pay", True)
    assert (crew.resume().waiting[0].kind, crew.ledger) == ("once", ["paid"])


def test_steps_share_the_callers_scopes(crew):
    crew.tools["pay"] = crew.note
    properties = f"plan = {PAYING}; replans = 0"
    text = GUARDED.format('scopes = ["money"]', "plan_execute", properties, "")
    assert "Denied" in crew.replying(planning()).run(text).error.message
    assert crew.ledger == []


def test_a_spent_budget_is_not_replanned(crew):
    crew.replying(planning([step("a"), step("b", after="a")]))
    run = crew.run(program(call='doer("Go") with max_total_tokens=5'))
    assert (run.error.kind, len(crew.model.requests)) == ("Budget", 1)


TEAM = """
agent writer {{}}
agent editor {{}}
agent boss {{ agents = [writer, editor]; strategy = "{}"; {} }}
flow main() -> str {{ return boss("Go") }}
"""


def test_a_managers_constraints_hold_across_its_plans(crew):
    plans = [step("a", "writer")], [step(id, "writer") for id in "ab"] + [step("c", "editor", "ab")]
    crew.replying(
        planning(*plans, [step("c", "editor", "a")], otherwise=lambda it: f"by {it.agent}")
    )
    run = crew.run(TEAM.format("plan_execute", 'required = [editor]; max_calls = {"writer": 1}'))
    assert run.output == "by boss"
    _, repair, replan = plan_requests(crew)
    assert "no step uses `editor`, which is required" in repair
    assert "max_calls: 1" in replan
    assert len(crew.asked("writer")) == 1
    assert "by writer" in crew.asked("editor")[0].prompt


@pytest.mark.parametrize("strategy", ["plan_execute", "dynamic"])
@pytest.mark.parametrize("setting", ["background_tasks = True", 'tool_choice = "required"'])
def test_a_property_that_would_be_ignored_is_refused(crew, strategy, setting):
    (error,) = errors_of(crew, TEAM.format(strategy, setting))
    assert f"has no use for `{setting.split()[0]}`" in error


DYNAMIC = """
tool pick(task: str, calls: list[Any], tools: list[Any]) -> Any {{}}
agent chooser {{}}
agent doer {{ strategy = "dynamic"; tools = [note]; {} }}
flow main() -> int {{ return doer("Go") }}
"""
NOTE = {"use": "note", "arguments": {"text": "noted"}}


def in_turn(*replies):
    left = list(replies)
    return lambda _: left.pop(0)


@pytest.mark.parametrize("decider", ["doer", "chooser"])
def test_a_model_picks_calls_and_is_corrected(crew, decider):
    picks = {"use": "crash"}, {"use": "note"}, NOTE, {"answer": "seven"}, {"answer": 7}
    run = crew.replying(in_turn(*picks)).run(
        DYNAMIC.format("decider = chooser" * (decider != "doer"))
    )
    assert (run.output, crew.ledger) == (7, ["noted"])
    assert "missing field `text`" in crew.asked(decider)[2].prompt
    assert '"result":"noted"' in crew.asked(decider)[3].prompt


def test_the_last_turn_of_the_model_can_only_answer(crew):
    assert crew.replying(in_turn(NOTE, 7)).run(DYNAMIC.format("max_turns = 2")).output == 7
    assert "No more calls" in crew.model.requests[1].prompt


def test_the_hosts_function_decides_with_no_model(crew):
    picks, seen = [{"use": "crash"}, {"call": "note"}, NOTE, {"answer": "x"}, {"answer": 7}], []

    async def pick(task, calls, tools):
        seen.append((task, calls, [tool["name"] for tool in tools]))
        return picks[len(calls)]

    crew.tools["pick"] = pick
    assert crew.run(DYNAMIC.format("decider = pick")).output == 7
    task, calls, tools = seen[-1]
    assert (task, tools, crew.ledger) == ("Go", ["note"], ["noted"])
    assert [call["failed"] for call in calls] == [True, True, False, True]
    assert calls[0]["result"] == "there is no tool crash. The tools are: note"
    assert calls[2] == NOTE | {"result": "noted", "failed": False}


def test_a_decider_that_never_answers_meets_its_cap(crew):
    run = crew.run(DYNAMIC.format(f"decider = {NOTE}; max_turns = 3"))
    assert (run.error.kind, crew.ledger) == ("Limit", ["noted", "noted"])


@pytest.mark.parametrize("obeys", [True, False])
def test_a_decider_is_told_once_of_a_required_member(crew, obeys):
    early = {"answer": "done"}
    heeding = [{"use": "editor", "arguments": {"task": "Edit"}}, "edited"] * obeys
    crew.replying(in_turn(early, *heeding, early))
    run = crew.run(TEAM.format("dynamic", "required = [editor]"))
    assert "you must have an answer from: editor" in crew.asked("boss")[1].prompt
    assert run.output == "done" if obeys else run.error.kind == "Constraint"


def test_governors_are_asked_about_the_calls_of_steps(crew):
    def rule(call):
        return Block("no") if call.callee in ("note", "writer") else Allow()

    crew.settings["governors"] = [rule]
    crew.replying(planning([step("a", "note", text="a"), step("b", "writer")], []))
    assert crew.run(TEAM.format("plan_execute", "tools = [note]")).output == "done"
    assert (crew.ledger, crew.asked("writer")) == ([], [])
    assert all(f"rule blocked {it}" in plan_requests(crew)[1] for it in ("note", "writer"))


def test_a_long_chain_written_backwards_runs_in_order(crew):
    ids = [str(number) for number in range(70)]
    plan = [step(id, "note", ids[:at][-1:], text=id) for at, id in enumerate(ids)]
    crew.replying(planning(plan[::-1])).run(program("max_steps = 70"))
    assert crew.ledger == ids


@pytest.mark.parametrize("strategy", ["plan_execute", "dynamic"])
def test_an_agent_with_no_tools_goes_on_from_its_session(crew, strategy):
    crew.replying(planning([step("a")], [])).run(f"""
        agent doer {{ strategy = "{strategy}" }}
        flow main() -> str {{ doer("First", session="s"); return doer("Second", session="s") }}
    """)
    assert [it["text"] for it in crew.model.requests[-1].messages[:-1]] == ["First", "done"]


def test_a_fallback_agent_takes_over_from_a_failed_plan(crew):
    crew.replying(planning([FAILING[1]], otherwise=lambda it: it.agent))
    text = program("replans = 0; fallback_agent = spare") + "\nagent spare {}"
    assert crew.run(text).output == "spare"
