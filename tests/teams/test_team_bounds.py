"""No team or strategy does more than its bounds allow, whatever its model says."""

import random
from functools import cache

import pytest

import flowc
from flowc.compiler.analysis.bounds import bounds_of
from flowc.testing import ToolCall
from tests.support.world import TOOLS
from tests.teams.test_every_style import CASES

CALLS_PER_TURN = 2
STAMINA = 80
"""Requests. Peers who always delegate would make millions."""
MOST_ANSWERS = 5


@cache
def compiled(source):
    flow = flowc.loads(source + TOOLS)
    return flow, bounds_of(flow.stage("core"), "main")


def play(crew, flow, answers):
    async def play():
        async with crew.engine() as engine:
            run = await engine.arun(flow)
            for _ in range(MOST_ANSWERS):
                for question in run.waiting[:1]:
                    given = [it for key, it in answers.items() if key in str(question.shows)]
                    if given or question.kind == "call":
                        run = await engine.aanswer(run.id, question.id, [*given, True][0])
            return run

    return crew.loop.run(play())


def adversary(case, moves):
    dice, made = random.Random(0), []

    def reply(request):
        made.append(request)
        move = dice.choice(moves)
        if len(made) > STAMINA:
            return ValueError("spent")
        if move == "fail":
            return ConnectionError("down")
        if move == "call" and request.tools:
            return [_call(request, dice) for _ in range(CALLS_PER_TURN)]
        return case.reply(request) if move == "comply" else "unusable"

    return reply


def _call(request, dice):
    name = dice.choice(list(request.tools))
    if name.startswith("transfer_to"):
        return ToolCall(name, {})
    return ToolCall(name, {"text" if name in ("note", "pay") else "task": "more"})


@pytest.mark.parametrize(
    "moves", ["comply", "fail", "call", "misfit", "comply comply fail call misfit"]
)
@pytest.mark.parametrize("name", CASES)
def test_it_keeps_within_its_bounds(name, moves, crew):
    case = CASES[name]
    flow, bounds = compiled(case.flow)
    run = play(crew.replying(adversary(case, moves.split())), flow, case.answers)
    unknowns = {"calls_per_turn": CALLS_PER_TURN}
    assert len(crew.model.requests) <= bounds.model_calls.at(unknowns)
    assert len(crew.ledger) <= bounds.tool_calls.at(unknowns)
    assert moves != "comply" or run.output == case.output


@pytest.mark.parametrize(
    ("team", "calls"),
    [
        ("team = 'sequential'", 2),
        ("team = 'round_robin'; max_turns = 5", 5),
    ],
)
def test_a_team_reaches_its_bound(team, calls, crew):
    flow, bounds = compiled(f"""
        flow a(task: str) -> str {{ return note(task) }}
        flow b(task: str) -> str {{ return note(task) }}
        agent team {{ agents = [a, b]; {team} }}
        flow main() -> str {{ return team("Talk") }}""")
    play(crew, flow, {})
    assert len(crew.ledger) == bounds.tool_calls.constant == calls


@pytest.mark.parametrize(
    ("limit", "calls"),
    [
        ("max_delegations = 3", 3),
        ("max_calls_per_turn = 1", 4),
        ("max_calls = {'a': 1, 'b': 2}", 3),
        ("strategy = 'reflexion'; max_attempts = 2; max_calls_per_turn = 1", 10),
    ],
)
def test_a_manager_reaches_its_bound(limit, calls, crew):
    flow, bounds = compiled(f"""
        flow a(task: str) -> str {{ return note(task) }}
        flow b(task: str) -> str {{ return note(task) }}
        agent lead {{ agents = [a, b]; max_turns = 5; {limit} }}
        flow main() -> str {{ return lead("Work") }}""")
    both = [ToolCall(name, {"task": "more"}) for name in "ab"]
    play(crew.replying(lambda request: both if request.tools else "done"), flow, {})
    assert len(crew.ledger) == bounds.tool_calls.constant == calls
