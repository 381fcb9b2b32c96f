import json

import pytest

import flowc


def panel(properties, team="round_robin", returns="Any", more=""):
    return f"""{more}
    agent pro {{ instructions = "For." }}
    agent con {{ instructions = "Against." }}
    flow clerk(said: str) -> str {{ return "noted" }}
    agent panel {{ agents = [pro, con, clerk], team = "{team}", {properties} }}
    flow main() -> {returns} {{ return panel("Say DONE to end") }}
    """


@pytest.fixture
def talkers(crew):
    return crew.replying(lambda request: f"{request.agent} speaks")


def test_members_speak_in_order_and_see_who_said_what(talkers):
    assert talkers.run(panel("max_turns = 4")).output == "pro speaks"
    last = talkers.asked("pro")[1]
    turns = [json.loads(line) for line in last.prompt.splitlines() if line.startswith("{")]
    assert [tuple(turn.values()) for turn in turns] == [
        ("pro", "pro speaks"),
        ("con", "con speaks"),
        ("clerk", "noted"),
    ]
    assert (last.system, last.prompt.startswith("Say DONE to end")) == ("For.", True)


@pytest.mark.parametrize(
    ("until", "turns"),
    [
        ("turns == 5", 5),
        ('"noted" in transcript[-1].text', 3),
        ('any("DONE" in it.text or it.speaker == "con" for it in transcript)', 2),
        ("enough", 4),
    ],
)
def test_until_is_tested_after_each_turn(talkers, until, turns):
    more = "flow enough(turns: int) -> bool { return turns > 3 }"
    flow = panel(f"until = {until}, merge = len(transcript)", returns="int", more=more)
    assert talkers.run(flow).output == turns


def test_an_agent_may_decide_when_it_ends_and_what_came_of_it(crew):
    def reply(request):
        if request.agent == "chair":
            return "over" if "outcome" in request.prompt else "noted" in request.prompt
        return "Well."

    flow = panel("until = chair, merge = chair", more="agent chair {}")
    assert crew.replying(reply).run(flow).output == "over"
    assert len(crew.asked("chair")) == 4


def test_tokens_are_those_that_the_discussion_has_really_used(talkers):
    flow = panel("until = note(str(tokens)) != '' and turns == 2")
    usage = talkers.run(flow).usage
    first, both = map(int, talkers.ledger)
    assert 0 < first < both == usage.input_tokens + usage.output_tokens


def test_counting_tokens_leaves_the_callers_budget_in_force(talkers):
    flow = panel("until = tokens > 100000, max_total_tokens = 1")
    assert talkers.run(flow).error.kind == "Budget"
    assert len(talkers.model.requests) == 1


def test_the_cap_fails_a_team_whose_condition_never_held(talkers):
    error = talkers.run(panel("until = False, max_turns = 2")).error
    assert (error.kind, error.message) == ("Limit", "the team panel reached its max of 2 turns")


def test_the_cap_may_stop_it_instead(talkers):
    flow = panel('until = False, on_max = "stop", merge = len(transcript)', returns="int")
    assert talkers.run(flow).output == 25


def test_the_teams_own_model_gives_a_typed_outcome(crew):
    crew.replying(lambda request: True if request.agent == "panel" else "Tabs.")
    assert crew.run(panel('max_turns = 2, instructions = "Judge."', returns="bool")).output is True
    (request,) = crew.asked("panel")
    assert (request.prompt.count("Tabs."), request.system[:6]) == (2, "Judge.")


def test_chance_picks_among_all_the_members(talkers):
    flow = panel("max_turns = 60, merge = [it.speaker for it in transcript]", "random", "list[str]")
    speakers = talkers.run(flow).output  # The world replays the journal to the same speakers.
    assert set(speakers) == {"pro", "con", "clerk"}
    assert speakers != ["pro", "con", "clerk"] * 20


def test_a_person_picks_each_speaker_and_ends(talkers):
    talkers.run(panel("", "manual"))
    with pytest.raises(flowc.Refused):
        talkers.answer("Who speaks next", "judge")
    talkers.answer("Say DONE", "con")
    talkers.answer("con: con speaks", "clerk")
    assert talkers.answer("clerk: noted", "end").output == "noted"


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ('until = "DONE"', "`until`"),
        ("until = rounds > 3", "rounds"),
        ("until = transcript[-1].name == 'pro'", "name"),
        ('merge = "join"', "`merge` must be"),
        ("max_transfers = 2", "`max_transfers` is for"),
    ],
)
def test_a_mistake_is_one_error(crew, properties, message):
    with pytest.raises(flowc.CompileError) as raised:
        crew.compile(panel(properties))
    (error,) = raised.value.diagnostics
    assert message in error.message
