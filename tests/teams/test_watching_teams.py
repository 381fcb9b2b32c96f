"""What people see of a team at work: streamed text, paths and totals."""

import pytest

import flowc
from flowc.cli.wording.timeline import timeline
from flowc.engine.events import TextStreamed
from flowc.stdlib.teams.paths import paths_shown_as
from flowc.testing import ToolCall
from tests.support.world import RUN

ATTEMPT = ["attempt/started", "request", "attempt/completed"]
TEAMS = {
    "manager": (
        "",
        ["desk/request", *(f"desk/calls[0]/a/{it}" for it in ATTEMPT), "desk/request#2"],
    ),
    "sequential": ("", ["desk/a/request"]),
    "parallel": ("", ["desk/a/request"]),
    "router": ('router = "a"', ["desk/a/request"]),
    "handoff": ("", ["desk/a/request"]),
    "round_robin": ("until = tokens > 0 and turns == 2", ["desk/a/request", "desk/a#2/request"]),
    "triage": ("default = a, escalate_to = []", ["desk/routed", "desk/a/request"]),
}


def desk(kind, options=""):
    return f"""
    guardrail discreet {{ on = "output"; deny = "secret" }}
    agent a {{}}
    agent desk {{ team = "{kind}", agents = [a], {TEAMS[kind][0]} }}
    flow main() -> str {{ return desk("Go") {options} }}
    """


@pytest.fixture
def team(crew):
    def reply(request):
        opens = request.agent == "desk" and len(crew.asked("desk")) == 1
        return ToolCall("a", {"task": "Go"}) if opens else "a secret"

    return crew.replying(reply)


def streamed(crew):
    return "".join(event.text for event in crew.events if isinstance(event, TextStreamed))


@pytest.mark.parametrize("kind", TEAMS)
def test_no_member_streams_what_the_teams_guardrail_has_yet_to_screen(team, kind):
    run = team.run(desk(kind, "with guardrails=[discreet]"))
    assert (run.error.kind, streamed(team)) == ("Guardrail", "")
    assert run.by_step["desk"].usage.model_calls == len(team.model.requests)


@pytest.mark.parametrize("kind", TEAMS)
def test_with_no_guardrail_members_stream_and_each_is_shown_by_its_name(team, kind):
    run = team.run(desk(kind))
    assert "a secret" in streamed(team)
    assert [it for it, total in run.by_step.items() if total.usage.model_calls] == [
        "desk",
        "member:a",
    ]
    with team.engine() as engine:
        assert [row[1] for row in timeline(engine.history(RUN))] == TEAMS[kind][1]


def test_a_run_forks_at_a_path_as_it_is_shown(tmp_path):
    model = flowc.testing.FunctionModel(lambda request: "Well.")
    with flowc.Engine(tmp_path / "runs.db", model=model) as engine:
        engine.run(flowc.loads(desk("round_robin")), id=RUN)
        assert engine.fork(RUN, "desk/a#2/request").output == "Well."
    assert len(model.requests) == 3


def test_a_path_in_full_means_itself_and_a_members_means_its_call():
    paths = ["desk/conduct/a/a/request", "desk/a/request"]
    assert paths_shown_as("desk/a/request", paths) == ["desk/a/request"]
    assert paths_shown_as("desk/a", paths[:1]) == ["desk/conduct/a/a"]
