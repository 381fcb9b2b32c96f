"""Teams and strategies in Python are the programs that their `.flow` twins are."""

from typing import get_args

import pytest

import flowc
from flowc.building import keywords
from flowc.compiler.checker import rules
from flowc.compiler.checker.coordination import styles

A, B = flowc.Agent("a", role="A"), flowc.Agent("b", role="B")

TWINS = {
    "agents = [a, b]": {},
    "agents = [a, b]; required = [b]; stages = [[a], [b]]": {"required": [B], "stages": [[A], [B]]},
    'agents = [a, b]; team = "router"; router = a': {"team": "router", "router": A},
    'agents = [a, b]; team = "swarm"; transitions = [[a, b]]': {
        "team": "swarm",
        "transitions": [(A, B)],
    },
    'agents = [a, b]; team = "round_robin"; until = len(transcript) > 2 or turns == 9': {
        "team": "round_robin",
        "until": lambda f, turns, transcript: f.or_(f.len(transcript) > 2, turns == 9),
    },
    'agents = [a, b]; team = "parallel"; merge = a("Merge {answers} for {task}").strip()': {
        "team": "parallel",
        "merge": lambda answers, task: A(f"Merge {answers} for {task}").strip(),
    },
}


@pytest.mark.parametrize("written", TWINS)
@pytest.mark.parametrize("at_call", [False, True])
def test_twins_have_one_hash(written, at_call):
    declared, given = ("", ", " + written.replace(";", ",")) if at_call else (written, "")
    twin = flowc.loads(f"""
        agent a {{ role = "A" }}
        agent b {{ role = "B" }}
        agent lead {{ {declared} }}
        flow main(task: str) -> str {{ return lead(task{given}) }}
    """)
    properties = {"agents": [A, B], **TWINS[written]}
    lead = flowc.Agent("lead", **{} if at_call else properties)

    @flowc.flow
    def main(f, task: str) -> str:
        return lead(task, **properties if at_call else {})

    assert main.ir.hash() == twin.ir.hash()


def test_a_lambda_that_reads_an_unknown_variable_is_told_the_right_one():
    lead = flowc.Agent("lead", agents=[A, B], team="round_robin", until=lambda turn: turn > 2)
    with pytest.raises(flowc.CompileError, match="did you mean `turns`"):
        lead.run("Go")


def test_the_keywords_are_the_checkers_properties():
    of_any = {*rules.AGENT, *styles.properties()} - {"output"}  # That one has overloads.
    assert keywords.Declared.__annotations__.keys() == {*of_any, *rules.OFFERED, *rules.STEP}
    assert keywords.Request.__annotations__.keys() == {*of_any, *rules.ASK} - {"prompt", "output"}


def test_the_teams_and_strategies_are_the_checkers():
    choices = styles._choices()
    assert set(get_args(keywords.Team)) == choices["team"].keys()
    assert set(get_args(keywords.Strategy)) == choices["strategy"].keys()
