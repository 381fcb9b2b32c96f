"""Mocks of a team, of its members, and of what it asks its own model."""

import pytest

import flowc

TEAMS = {
    "sequential": "",
    "parallel": "merge = b",
    "router": "",
    "handoff": "",
    "swarm": "",
    "round_robin": "",
    "random": "",
    "manual": "",
    "triage": 'default = "a"',
}


def file_with(kind, body):
    return f"""
    type Verdict {{ ok: bool }}
    agent a {{ role = "First" }}
    agent b {{ role = "Second" }}
    agent crew {{ team = "{kind}"; agents = [a, b]; {TEAMS[kind]} }}
    test "it" {{ {body} }}
    """


@pytest.mark.parametrize("kind", TEAMS)
def test_a_mock_of_a_team_is_its_whole_answer(outcome, kind):
    body = """
    mock(crew, "done", Verdict(ok=True))
    assert crew("Go") == "done"
    verdict: Verdict = crew("Judge")
    assert verdict.ok and calls(crew) == ["Go", "Judge"]
    """
    assert outcome(file_with(kind, body)) is None


def test_ask_stands_for_the_teams_own_model(outcome):
    body = 'mock(ask, "b"); mock(b, "done"); assert crew("Go") == "done" and calls(b) == ["Go"]'
    assert outcome(file_with("router", body)) is None


def test_a_team_can_be_made_to_fail(outcome):
    body = 'mock(crew, failure("down")); said = crew("Go") with fallback="no"; assert said == "no"'
    assert outcome(file_with("parallel", body)) is None


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            'crew("Go")',
            'write `mock(ask, VALUE)` before the call, with a value of type `"a" | "b"`',
        ),
        ('mock(ask, "a"); crew("Go")', '`a` is asked "Go", and nothing mocks it'),
        ('mock(crew, "yes"); v: Verdict = crew("Go")', "the reply of `crew`"),
        ('mock(crew, tool_call(a("Go"))); crew("Go")', "the team `crew` calls no tools"),
    ],
)
def test_a_mistake_says_what_to_mock(outcome, body, said):
    assert said in outcome(file_with("router", body)).message


@pytest.mark.parametrize(
    ("kind", "taker", "help"), [("swarm", "a", "also has `transfer_to_b`"), ("router", "b", "bees")]
)
def test_a_mock_makes_only_the_transfers_that_its_agent_has(kind, taker, help):
    with pytest.raises(flowc.CompileError, match=help):
        flowc.loads(file_with(kind, f"mock(a, tool_call(transfer_to_{taker}()))"))
