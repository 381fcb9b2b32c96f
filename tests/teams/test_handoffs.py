import pytest

import flowc
from flowc.stdlib.sessions.histories import checked_history
from flowc.testing import ToolCall

MEMBERS = """
agent front { instructions = "Greet." }
agent billing { instructions = "Bill.", tools = [note], doc = "Handles money." }
agent tech { instructions = "Mend." }
"""


def to(member):
    return ToolCall(f"transfer_to_{member}", {})


def desk(properties='team = "handoff"', body='return desk("Help")', members=MEMBERS):
    return f"""{members}
    agent desk {{ agents = [front, billing, tech], {properties} }}
    flow main() -> Any {{ {body} }}
    """


def script(crew, **replies):
    """Each agent gives its replies in order, and then its name."""
    return crew.replying(lambda it: (replies.get(it.agent) or [it.agent]).pop(0))


def speakers(crew):
    return [request.agent for request in crew.model.requests]


def assert_valid(messages):
    keys = ("role", "text", "calls", "id", "name", "failed")
    said = [{k: v for k, v in it.items() if k in keys} for it in messages if it["role"] != "system"]
    assert checked_history(said) == said


def test_the_member_sees_the_whole_conversation_with_its_own_prompt_and_tools(crew):
    assert script(crew, front=[to("billing")]).run(desk()).output == "billing"
    front, billing = crew.model.requests
    assert front.tools == ["transfer_to_billing", "transfer_to_tech"]
    assert "Handles money." in front.raw["tools"][0]["description"]
    assert (billing.system, billing.tools) == ("Bill.", ["note", "transfer_to_front"])
    assert [it["role"] for it in billing.messages] == ["system", "user", "assistant", "tool"]
    assert (billing.prompt, billing.is_first) == ("Help", True)


def test_in_a_swarm_anyone_may_pass_to_anyone(crew):
    script(crew, front=[to("billing")], billing=[to("tech")])
    assert crew.run(desk('team = "swarm"')).output == "tech"


def test_a_transfer_that_is_not_allowed_goes_back_to_the_model(crew):
    script(crew, front=[to("tech"), to("billing")], billing=[to("tech")])
    run = crew.run(desk('team = "swarm", transitions = [[front, billing], [billing, tech]]'))
    assert (run.output, speakers(crew)) == ("tech", ["front", "front", "billing", "tech"])
    assert "there is no tool transfer_to_tech" in crew.asked("front")[1].tool_results[0]
    assert crew.asked("tech")[0].tools == []


def test_the_conversation_stays_with_the_member_in_another_run(crew):
    script(crew, front=[to("billing")], billing=[ToolCall("note", {"text": "paid"})])
    flow = crew.compile(desk(body='return desk("Help", session="ada")'))

    async def say():
        async with crew.engine() as engine:
            return (await engine.arun(flow)).output

    assert [crew.loop.run(say()), crew.loop.run(say())] == ["billing", "billing"]
    assert speakers(crew) == ["front", "billing", "billing", "billing"]
    assert crew.model.requests[-1].tool_results[1] == "paid"
    assert_valid(crew.model.requests[-1].messages)


def test_a_history_says_who_has_the_conversation_and_other_calls_start_afresh(crew):
    body = """desk("Help", session="ada")
    return [desk("More", history=history("ada")), desk("Hi", session="bob"), desk("Hi")]"""
    run = script(crew, front=[to("tech")]).run(desk(body=body))
    assert run.output == ["tech", "front", "front"]


def test_the_first_of_two_transfers_counts_and_other_calls_beside_it_run(crew):
    calls = [to("tech"), ToolCall("note", {"text": "seen"}), to("billing")]
    members = MEMBERS.replace('"Greet."', '"Greet.", tools = [note]')
    body = 'return [desk("Help", session="ada"), desk("More", session="ada")]'
    run = script(crew, front=[calls]).run(desk(body=body, members=members))
    assert (run.output, crew.ledger) == (["tech", "tech"], ["seen"])
    for request in crew.asked("tech"):
        assert [it["failed"] for it in request.messages if it["role"] == "tool"] == [0, 0, 1]
        assert_valid(request.messages)


def test_past_the_cap_a_transfer_is_refused_and_the_member_answers(crew):
    script(crew, front=[to("tech"), to("tech")], tech=[to("front")])
    assert crew.run(desk('team = "handoff", max_transfers = 2')).output == "front"
    assert "no more transfers" in crew.model.requests[-1].tool_results[-1]


def test_members_that_only_ever_transfer_come_to_an_end(crew):
    crew.replying(lambda it: to("tech" if it.agent == "front" else "front") if it.tools else "Oh")
    assert crew.run(desk()).output == "Oh"
    assert len(speakers(crew)) == 10 + 25


def test_a_member_keeps_its_guardrails_options_and_output(crew):
    members = r"""
    type Bill { sum: int }
    guardrail small { on = "output", deny = "999", on_fail = "retry" }
    agent front { output = Bill, guardrails = [small], review = True, fallback = Bill(sum=0) }
    agent billing { output = Bill, guardrails = [small], temperature = 0.5, review = True }
    agent tech {}
    """
    script(crew, front=[to("billing")], billing=["no idea", {"sum": 999}, {"sum": 5}])
    (question,) = crew.run(desk(members=members)).waiting
    assert question.shows == {"sum": 5}
    assert crew.answer("sum", True).output == '{"sum":5}'
    assert [it.raw["temperature"] for it in crew.asked("billing")] == [0.5] * 3


def test_an_input_guardrail_of_the_member_screens_the_prompt(crew):
    members = MEMBERS.replace('"Mend."', '"Mend.", guardrails = [calm]')
    members += 'guardrail calm { on = "input", deny = "Help" }'
    run = script(crew, front=[to("tech")]).run(desk(members=members))
    assert (run.error.kind, speakers(crew)) == ("Guardrail", ["front"])


def test_whoever_answers_gives_the_type_that_the_caller_expects(crew):
    script(crew, front=[to("tech")], tech=["[1, 2]"])
    assert crew.run(desk(body='got: list[int] = desk("Help")\nreturn got')).output == [1, 2]


def test_the_teams_guardrail_sends_the_answer_back_to_who_gave_it(crew):
    members = MEMBERS + 'guardrail kind { on = "output", deny = "No", on_fail = "retry" }'
    flow = desk('team = "handoff", guardrails = [kind]', 'return desk("Hi", session="a")', members)
    assert script(crew, front=[to("tech")], tech=["No"]).run(flow).output == "tech"


@pytest.mark.parametrize(
    "own",
    [
        "fallback_agent = tech",
        'strategy = "reflact"',
        'strategy = "respact"',
        "agents = [tech]",
        "timeout = 60, max_total_tokens = 9000",
        "once = True",
    ],
)
def test_a_member_transfers_whatever_else_it_has(crew, own):
    members = MEMBERS.replace('instructions = "Greet."', own)
    assert script(crew, front=[to("billing")]).run(desk(members=members)).output == "billing"
    assert speakers(crew) == ["front", "billing"]


def test_a_flow_receives_the_conversation_as_text(crew):
    members = "agent front {}\nagent billing {}\nflow tech(said: str) -> str { return said }"
    body = 'desk("Hi", session="a")\ndesk("Broken", session="a")\nreturn desk("So?", session="a")'
    run = script(crew, front=["Hello", to("tech")]).run(desk(body=body, members=members))
    assert run.output.startswith("user: Hi\nassistant: Hello\nuser: Broken\n")
    assert run.output.endswith("\nuser: So?")


def test_a_team_within_keeps_its_own_holder(crew):
    members = """agent front {}\nagent billing {}\nagent junior {}\nagent senior {}
    agent tech { agents = [junior, senior], team = "handoff" }"""
    script(crew, front=[to("tech")], junior=[to("senior")])
    crew.run(desk(body='desk("Hi", session="a")\nreturn desk("So?", session="a")', members=members))
    assert speakers(crew) == ["front", "junior", "senior", "senior"]
    assert_valid(crew.model.requests[-1].messages)


def test_another_kind_of_team_receives_the_conversation(crew):
    members = """agent front {}\nagent billing {}\nagent junior {}
    agent tech { agents = [junior], team = "sequential" }"""
    body = 'desk("Hi", session="a")\nreturn desk("So?", session="a")'
    assert script(crew, front=[to("tech")]).run(desk(body=body, members=members)).output == "junior"
    assert crew.model.requests[-1].messages[0]["text"] == "Hi"


def test_the_session_keeps_what_was_done_before_a_failure(crew):
    members = MEMBERS.replace('"Bill."', '"Bill.", output = int, repairs = 0')
    body = 'desk("Pay", session="a") with fallback=""\nreturn desk("Well?", session="a")'
    script(crew, front=[to("billing")], billing=[ToolCall("note", {"text": "paid"}), "hm", "7"])
    assert crew.run(desk(body=body, members=members)).output == "7"
    assert "paid" in crew.model.requests[-1].tool_results


def test_members_share_the_callers_budget(crew):
    flow = desk(body='return desk("Help") with max_total_tokens=1')
    assert script(crew, front=[to("billing")]).run(flow).error.kind == "Budget"
    assert speakers(crew) == ["front"]


def test_members_have_only_the_callers_scopes(crew):
    crew.tools["pay"] = crew.note
    members = MEMBERS.replace("[note]", "[pay]") + 'tool pay(text: str) -> str { scopes = ["pay"] }'
    script(crew, front=[to("billing")], billing=[ToolCall("pay", {"text": "5"})])
    crew.run(desk(body='return desk("Help") with scopes=[]', members=members))
    assert crew.ledger == []
    assert crew.model.requests[-1].tool_results[-1].startswith("Denied")


@pytest.mark.parametrize(
    ("transitions", "members", "message"),
    [
        ("[[front, billing], [front, sales]]", MEMBERS, "`sales` is not a member"),
        ("[[front, front]]", MEMBERS, "cannot transfer to itself"),
        ("[front, tech]", MEMBERS, "a list of pairs"),
        ('{"front": ["tech"]}', MEMBERS, "a list of pairs"),
        ("[[front, tech], [front, tech]]", MEMBERS, "listed twice"),
        ("[[front, tech]]", MEMBERS, "can never reach `billing`"),
        (
            "[[front, tech], [tech, billing]]",
            "agent front {}\nagent billing {}\nflow tech(said: str) -> str { return said }",
            "cannot pass it on",
        ),
        (
            "[[front, tech], [tech, billing]]",
            MEMBERS.replace("note", "transfer_to_tech") + "tool transfer_to_tech() -> str {}",
            "the team needs that name",
        ),
    ],
)
def test_a_mistake_is_one_error(crew, transitions, members, message):
    with pytest.raises(flowc.CompileError) as raised:
        crew.compile(desk(f'team = "handoff", transitions = {transitions}', members=members))
    (error,) = raised.value.diagnostics
    assert message in error.message


def test_a_members_tool_waits_for_approval_after_a_transfer(crew):
    members = MEMBERS.replace("[note]", "[pay]")
    members += "flow pay(sum: str) -> str { return note(sum) with approve=True }"
    script(crew, front=[to("billing")], billing=[ToolCall("pay", {"sum": "five"})])
    assert crew.run(desk(members=members)).waiting
    assert (crew.answer("five", True).output, crew.ledger) == ("billing", ["five"])
