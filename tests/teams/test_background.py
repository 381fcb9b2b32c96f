import pytest

from flowc.testing import ToolCall
from tests.teams.managing import endings, last_heard, script, tasks_of, team, to

DETACHED = "background_tasks = True"


def work(seconds):
    return ToolCall("slow", {"text": "own work", "seconds": seconds})


def test_a_result_is_put_before_the_manager_at_its_next_turn(crew):
    crew.replying(script(lead=[to("a", "dawdle", wait=False), work(5), work(200), work(1), "done"]))
    assert crew.run(team(f"{DETACHED}; tools = [slow]")).output == "done"
    report = "Background task 1, which you set a, is done:\na did dawdle"
    heard = [[it["text"] for it in asked.messages].count(report) for asked in crew.asked("lead")]
    assert heard == [0, 0, 0, 1, 1]


def test_an_answer_waits_for_the_work_that_is_out(crew):
    tasks = [to("a", "dawdle", wait=False), to("b", "fail", wait=False)]
    crew.replying(script(lead=[tasks, [0], [1]]))
    assert crew.run(team(f"{DETACHED}; required = [a]", type="list[int]")).output == [1]
    assert [it["text"] for it in crew.asked("lead")[-1].messages[-2:]] == [
        "Background task 2, which you set b, failed: ValueError: no luck",
        "Background task 1, which you set a, is done:\na did dawdle",
    ]


def test_the_last_turn_sees_all_the_work(crew):
    crew.replying(script(lead=[to("a", "dawdle", wait=False), "done"]))
    assert crew.run(team(f"{DETACHED}; max_turns = 2")).output == "done"
    assert (len(crew.asked("lead")), last_heard(crew)[-12:]) == (2, "a did dawdle")


def test_constraints_hold_for_work_that_is_out(crew):
    first = [to("a", "dawdle", wait=False), to("a", "more", wait=False)]
    crew.replying(
        script(lead=[first, [to("a", "more"), to("b", "early")], "wait", to("b"), "done"])
    )
    crew.run(team(f'{DETACHED}; max_calls = {{"a": 1}}; stages = [[a], [b]]'))
    assert [status for *_, status in endings(crew)] == ["refused"] * 3 + ["completed"] * 2
    assert tasks_of(crew, "b") == ["go"]


def test_work_that_a_person_refuses_frees_its_place(crew):
    crew.replying(script(lead=[to("a", "risky", wait=False), "wait", to("b"), "done"]))
    crew.run(team(f"{DETACHED}; max_delegations = 1", "agent a { approve = True }\nagent b { }"))
    assert crew.answer("risky", False).output == "done"
    assert endings(crew) == [("a", "risky", "refused"), ("b", "go", "completed")]


@pytest.mark.parametrize(
    ("then", "option", "kind"),
    [(KeyError("x"), "", "KeyError"), ("done", "timeout = 9", "Timeout")],
)
def test_the_manager_s_failure_cancels_its_work(crew, then, option, kind):
    crew.replying(script(lead=[to("a", "dawdle", wait=False), then]))
    assert crew.run(team(f"{DETACHED}; {option}")).error.kind == kind
    assert endings(crew) == [("a", "dawdle", "cancelled")]
    assert crew.loop.elapsed < 100


def test_cancelling_the_run_cancels_its_work(crew):
    crew.replying(script(lead=[to("a", wait=False), "done"]))
    crew.run(team(DETACHED, "agent a { approve = True }\nagent b { }"))
    run = crew.cancel()
    assert (run.status, run.waiting, endings(crew)) == ("cancelled", [], [("a", "go", "cancelled")])


def test_a_session_keeps_the_reports(crew):
    crew.replying(script(lead=[to("a", "dawdle", wait=False), "early", "done"]))
    call = 'lead("Go", session="s")\nreturn [it.text for it in history("s")][-2:]'
    assert crew.run(team(DETACHED, call=call, type="Any")).output == [
        "Background task 1, which you set a, is done:\na did dawdle",
        "done",
    ]


def test_a_member_that_runs_alone_is_always_waited_for(crew):
    crew.replying(script(lead=["done"]))
    crew.run(team(DETACHED, "agent a { sequential = True }\nagent b { }"))
    offered = crew.asked("lead")[0].raw["tools"]
    assert [list(it["parameters"]["properties"]) for it in offered] == [["task"], ["task", "wait"]]


@pytest.mark.parametrize("seconds", [1, 200])
def test_resuming_a_failed_manager_keeps_or_takes_up_its_work(crew, seconds):
    first = [to("a", "dawdle", wait=False), to("b", wait=False), work(seconds)]
    crew.replying(script(lead=[first, KeyError("x")]))
    assert crew.run(team(f"{DETACHED}; tools = [slow]; max_delegations = 2")).status == "failed"
    run = crew.replying(script(lead=["done"])).resume()
    assert (run.output, crew.ledger, tasks_of(crew, "b")) == ("done", ["own work"], [])
    assert tasks_of(crew, "a") == (["dawdle"] if seconds < 100 else [])
    assert [it.status for it in run.delegations] == ["completed"] * 2


def test_resuming_after_a_breach_asks_the_manager_again(crew):
    crew.replying(script(lead=[to("b", "dawdle", wait=False), "early"]))
    assert crew.run(team(f"{DETACHED}; required = [a]")).error.kind == "Constraint"
    crew.replying(script(lead=["", "", "", to("a", wait=False), "done"]))
    assert (crew.resume().output, tasks_of(crew, "b")) == ("done", [])
