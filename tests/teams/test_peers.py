import pytest

from flowc.governance import Allow, Block
from tests.teams.managing import endings, last_heard, script, team, to


@pytest.mark.parametrize("strategy", ["react", "reflact", "reflexion"])
def test_a_member_may_ask_its_peers_but_not_itself_or_a_stranger(crew, strategy):
    crew.replying(script(lead=[to("a"), "done"], a=[[to("a"), to("c"), to("b")], "ok"]))
    members = f'agent a {{ strategy = "{strategy}" }}\nagent b {{ }}\nagent c {{ }}'
    run = crew.run(team("peers = True", members))
    assert crew.asked("a")[-1].tool_results == [
        "there is no tool a. The tools are: b",
        "there is no tool c. The tools are: b",
        "b did go",
    ]
    assert [(it.sender, it.member, it.status, it.error) for it in run.delegations] == [
        ("lead", "a", "completed", None),
        ("a", "a", "refused", "Constraint: a cannot delegate to itself"),
        ("a", "c", "refused", "Constraint: a cannot delegate to c, who is not in its team"),
        ("a", "b", "completed", None),
    ]


def test_a_task_is_passed_on_three_times_at_most(crew):
    crew.replying(script(lead=[to("a"), to("a"), "done"], a=[to("b"), "ok"], b=[to("a"), "ok"]))
    assert crew.run(team("peers = True")).output == "done"
    chain = [("a", "refused"), *((name, "completed") for name in "baba")]
    assert [(member, status) for member, _, status in endings(crew)] == chain * 2


def test_a_member_has_no_peers_outside_its_team(crew):
    crew.replying(script(lead=["done"]))
    crew.run(team("peers = True", call='lead("Go")\nreturn a("Alone")'))
    assert crew.asked("a")[0].tools == []


def test_peers_in_another_kind_of_team_answer_one_another_in_text(crew):
    def reply(request):
        if request.agent == "a" and request.turn == 1:
            return to("b", "help")
        return "some words" if request.prompt == "help" or request.agent == "a" else [1]

    run = crew.replying(reply).run(team('team = "sequential"; peers = True', type="list[int]"))
    assert (run.output, last_heard(crew, "a")) == ([1], "some words")


def test_a_team_within_a_team_has_its_own_peers(crew):
    members = "agent b { }\nagent c { }\nagent d { }\nagent a { agents = [c, d]; peers = True }"
    crew.replying(script(lead=[to("b"), "done"], b=[to("a"), "ok"], a=[to("c"), "ok"]))
    crew.run(team("peers = True", members))
    assert (crew.asked("a")[0].tools, crew.asked("c")[0].tools) == (["b", "c", "d"], ["d"])


def test_governors_are_asked_about_peers(crew):
    crew.settings["governors"] = [lambda call: Block("no") if call.callee == "b" else Allow()]
    crew.replying(script(lead=[to("a"), "done"], a=[to("b"), "ok"])).run(team("peers = True"))
    assert endings(crew) == [("b", "go", "refused"), ("a", "go", "completed")]
