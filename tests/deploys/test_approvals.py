"""An approval never comes to cover an action that the person did not see."""

from contextlib import closing

import pytest

from flowc import Refused
from flowc.governance import Allow, Ask
from flowc.testing import ToolCall
from tests.deploys.deploy import QuickDeploy
from tests.support.world import RUN

ASK = 'approve("Refund 5?")'
HOLD = 'wait("go")'
AFTER = 'note("after")'
CONFIRM = f"flow confirm() -> bool {{ return {ASK} }}\n"

# Each has a HOLD between the question and the action, so it is tried both open and answered.
GUARDS = {
    "if": f'if {ASK} {{ {HOLD}; note("5") }}',
    "a variable": f'ok = {ASK}; {HOLD}; if ok {{ note("5") }}',
    "a copy": f'ok = {ASK}; go = 0; if ok {{ go = 1 }}; {HOLD}; if go {{ note("5") }}',
    "an argument": f'ok = {ASK}; {HOLD}; note("5" if ok else "")',
    "a return": f'if not {ASK} {{ return 0 }}; {HOLD}; note("5")',
    "a fail": f'if not {ASK} {{ fail "no" }}; {HOLD}; note("5")',
    "an assert": f'assert {ASK}; {HOLD}; note("5")',
    "a continue": f'for i in [1] {{ if not {ASK} {{ continue }}; {HOLD}; note("5") }}',
    "a loop": f'loop with max=3 {{ }} until {ASK}; {HOLD}; note("5")',
    "a machine": f"machine with max=9 {{ state a {{ goto b if {ASK}; goto a }}\n"
    f'state b {{ {HOLD}; note("5"); goto end }} }}',
    "a try": f'try {{ if not {ASK} {{ return 0 }} }} catch e {{ return 1 }}; {HOLD}; note("5")',
    "a catch": f'try {{ assert not {ASK} }} catch e {{ {HOLD}; note("5") }}',
    "a block": f'if {ASK} {{ do with retry=1 {{ {HOLD}; note("5") }} }}',
    "a fallback": f'if {ASK} {{ {HOLD}; broken("x") with fallback=note("5") }}',
    "an undo beside it": f'note("a") with undo=note("b"); if {ASK} {{ {HOLD}; note("5") }}',
    "a branch": f'parallel {{ ok = {ASK}; do {{ {HOLD}; if ok {{ note("5") }} }} }}',
    "after a branch": f'parallel {{ ok = {ASK}; note("x") }}; {HOLD}; if ok {{ note("5") }}',
    "in a map": f'r = map i in [1] {{ if {ASK} {{ {HOLD}; note("5") }}; yield i }}',
    "after a map": f'r = map i in [1] {{ yield {ASK} }}; {HOLD}; if all(r) {{ note("5") }}',
    "a map under it": f'if {ASK} {{ r = map i in ["5"] {{ {HOLD}; yield note(i) }} }}',
    "a race": f'ok = race {{ {ASK}; wait("no") }}; {HOLD}; if ok {{ note("5") }}',
    "a value from before": f'n = "5"; if {ASK} {{ {HOLD}; note(n) }}',
    "a value from after": f'ok = {ASK}; {HOLD}; n = "5"; if ok {{ note(n) }}',
    "a review": f'review("Refund 5?"); {HOLD}; note("5")',
    "a yes or no input": f'ok: bool = input("Refund 5?"); {HOLD}; if ok {{ note("5") }}',
    "a flow that asks": f'{CONFIRM}flow main() {{ if confirm() {{ {HOLD}; note("5") }} }}',
    "a flow that fails": f"flow sure() {{ assert {ASK} }}\n"
    f'flow main() {{ sure(); {HOLD}; note("5") }}',
    "a flow that checks": "flow need(ok: bool) { assert ok }\n"
    f'flow main() {{ need({ASK}); {HOLD}; note("5") }}',
    "a flow that acts": f'flow act() {{ {HOLD}; note("5") }}\n'
    f"flow main() {{ if {ASK} {{ act() }} }}",
    "a flow that gives the amount": f'flow sum_() -> str {{ if {ASK} {{ {HOLD}; return "5" }}\n'
    'return "" }\nflow main() { note(sum_()) }',
    "a flow with approve=": f'flow act(why: str) {{ {HOLD}; note("5") }}\n'
    'flow main() { act("Refund 5?") with approve=True }',
}


@pytest.fixture
def deploy():
    with closing(QuickDeploy()) as deploy:
        yield deploy


@pytest.mark.parametrize("is_answered", [False, True])
@pytest.mark.parametrize("text", GUARDS.values(), ids=GUARDS)
def test_a_guarded_action_cannot_change(deploy, text, is_answered):
    deploy.start(text if "flow main" in text else f"{text}\nreturn 2")
    if is_answered:
        deploy.answer("Refund 5?", True)
    assert "would cover something else" in deploy.migrate('"5"', '"500"')
    if 'note("5")' in text:
        assert "would cover something else" in deploy.migrate('note("5")', 'slow("5", 0)')
    assert deploy.migrate(text, f"\n\n{text}") is None

    if not is_answered:
        deploy.answer("Refund 5?", True)
    assert deploy.signal("go").status == "completed"
    assert deploy.ledger[-1] == "5"


PLAIN = f'n = 1; ok = {ASK}; {HOLD}; if ok and n < 2 {{ note("5") }} else {{ slow("no", 0) }}\n'


@pytest.mark.parametrize("is_answered", [False, True])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("if ok", "if not ok"),
        ("ok and", "ok or"),
        ("ok and ", ""),
        ("n < 2", "n < 200"),
        ("n = 1", "n = 0"),
        ('note("5")', 'note("5"); note("more")'),
        ('note("5")', 'for i in [1, 2] { note("5") }'),
        ('note("5")', ""),
        ('note("5") } else { slow("no", 0)', 'slow("no", 0) } else { note("5")'),
        ("if ok", "ok = True; if ok"),
        ("return 0", 'if ok { crash("new") }; return 0'),
        ("Refund 5?", "Refund 500?"),
    ],
)
def test_nor_can_what_it_guards(deploy, old, new, is_answered):
    deploy.start(f"{PLAIN}return 0")
    if is_answered:
        deploy.answer("Refund", True)
    assert deploy.migrate(old, new)


def test_an_ignored_answer_cannot_come_to_guard(deploy):
    deploy.start(f'ok = {ASK}; {HOLD}; note("5"); return 0')
    deploy.answer("Refund", True)
    assert "would come to depend on it" in deploy.migrate('note("5")', 'if ok { note("5") }')


def test_two_approvals_cannot_trade_actions(deploy):
    deploy.start(
        f'a = {ASK}; b = approve("B"); if a {{ note("a") }}; if b {{ note("b") }}; return 0'
    )
    deploy.answer("Refund", True)
    assert deploy.migrate('if a { note("a") }; if b', 'if b { note("a") }; if a')


def test_a_tool_cannot_be_pointed_elsewhere(deploy):
    tool = 'tool pay(n: int) -> Any { command = ["echo", "{n}"] }\n'
    deploy.start(f"{tool}flow main() {{ if {ASK} {{ pay(5) }} }}")
    assert "`pay`" in deploy.migrate('"{n}"', '"{n}00"')


@pytest.mark.parametrize(
    "text",
    [
        f'if {ASK} {{ note("5") with retry=2 }}',
        f'if {ASK} {{ note("5") with undo=note("back") }}',
        f'for i in [1] {{ if {ASK} {{ note("5") }} }}',
        f'r = map i in [1] {{ if {ASK} {{ note("5") }}; yield i }}',
        f'try {{ if {ASK} {{ note("5") }} }} catch e {{ }}',
        f'ok = {ASK} with timeout=1h, fallback=False; if ok {{ note("5") }}',
        'note("5") with approve=True, retry=1',
    ],
)
def test_a_step_that_it_does_not_guard_can_be_added(deploy, text):
    deploy.start(f"{text}\nreturn 0")
    assert deploy.migrate("return 0", 'slow("after", 0); return 0') is None
    assert deploy.answer("5", True).status == "completed"
    assert deploy.ledger == ["5", "after"]


def test_an_approval_that_is_spent_holds_nothing_back(deploy):
    deploy.start(f'if {ASK} {{ note("5") }}; {HOLD}; slow("a", 0); return 0')
    deploy.answer("Refund", True)
    assert "note(" in deploy.migrate('"5"', '"500"')
    assert deploy.migrate('"a"', '"b"') is None


def test_a_call_that_is_shown_keeps_its_arguments_and_its_fallback(deploy):
    deploy.start('note("5") with approve=True, fallback=slow("0", 0); return 0')
    assert "terms" in deploy.migrate('"5"', '"500"')
    assert "would cover" in deploy.migrate('"0"', '"500"')
    assert deploy.migrate("approve=True, ", "")


def test_a_finished_prompt_that_feeds_a_guarded_action_can_be_reworded(deploy):
    deploy.start('d = ask("Draft"); if approve(d) { note(d) }; return 0')
    assert deploy.migrate("Draft", "Draft well") is None
    deploy.answer("Draft", True)
    assert deploy.ledger == ["re: Draft"]


def delegating(request):
    if request.turn > 1:
        return "done"
    if request.agent == "lead":
        return ToolCall("clerk", {"task": "pay"})
    return ToolCall("pay", {"n": "5"})


CALLS = {
    "an agent": 'clerk("Go")',
    "a manager": 'lead("Go")',
    "a team": 'line("Go")',
    "a map": 'r = map i in [1] { yield lead("Go") }',
}
AGENTS = """
agent clerk { role = "Clerk"; tools = [pay] }
agent lead { agents = [clerk] }
agent line { agents = [clerk]; team = "sequential" }
"""


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    "pay",
    [
        f'flow pay(n: str) -> str {{ if {ASK} {{ {HOLD}; note(n) }}; return "" }}',
        f'flow pay(n: str) -> str with approve=True {{ {HOLD}; note(n); return "" }}',
    ],
)
def test_deep_inside_agents(deploy, call, pay):
    deploy.reply = delegating
    deploy.start(f"{pay}{AGENTS}flow main() -> int {{ {call}\nreturn 0 }}")
    for _ in "open", "answered":
        assert "would cover" in deploy.migrate("note(n)", 'note(n + "00")')
        assert deploy.migrate('"Clerk', '"Clerk!') is None
        if deploy.get().waiting[0].kind != "signal":
            deploy.answer("5", True)
    assert deploy.migrate("return 0", f"{AFTER}; return 0") is None
    assert deploy.signal("go").status == "completed"
    assert deploy.ledger == ["5", "after"]


def test_an_agent_under_an_approval_keeps_its_tools_and_its_task(deploy):
    deploy.start(f'agent a {{ tools = [note] }}\nflow main() {{ if {ASK} {{ a("Pay 5") }} }}')
    assert "would cover" in deploy.migrate("[note]", "[note, crash]")
    assert "would cover" in deploy.migrate("Pay 5", "Pay 500")


def test_a_bound_argument_is_part_of_what_was_shown(deploy):
    deploy.reply = lambda request: ToolCall("pay", {}) if request.turn == 1 else "done"
    deploy.start(
        "flow pay(n: str) -> str with approve=True { return note(n) }\n"
        'agent a { tools = [pay] }\nflow main() { a("Go", bind={"n": "5"}) }'
    )
    assert "terms" in deploy.migrate('"5"', '"500"')


def test_a_governors_question(deploy):
    def careful(call):
        return Ask("sure?") if call.callee == "note" else Allow()

    deploy.settings = {"governors": [careful]}
    deploy.start('d = ask("Draft"); note("5") with fallback=slow("0", 0); return 0')
    assert deploy.migrate('"5"', '"500"')
    assert "would cover" in deploy.migrate('"0"', '"500"')
    assert deploy.migrate("Draft", "Draft well") is None
    assert deploy.migrate("return 0", f"{AFTER}; return 0") is None
    assert deploy.answer("sure?", True).waiting[0].shows["arguments"] == {"text": "after"}


def test_a_resume_does_not_reopen_a_guard_that_the_migration_had_passed(deploy):
    deploy.start(
        f'try {{ if {ASK} {{ flaky("x", 1); note("5") }} }} catch e {{\n{HOLD}; fail e }}\nreturn 0'
    )
    deploy.answer("Refund", True)
    assert deploy.migrate('"5"', '"500"') is None
    assert deploy.signal("go").status == "failed"
    with pytest.raises(Refused, match="before its migration"):
        deploy.resume()


@pytest.mark.parametrize(
    ("types", "is_yes", "answer"),
    [
        ("type D { ok: bool }", "d.ok", {"ok": True}),
        ("type D { v: V; more: list[D] = [] }\ntype V { ok: bool }", "d.v.ok", {"v": {"ok": True}}),
        ('type D { say: "yes" | "no" }', 'd.say == "yes"', {"say": "yes"}),
    ],
)
def test_an_input_that_offers_a_choice_is_an_approval(deploy, types, is_yes, answer):
    body = f'd: D = input("Refund 5?"); {HOLD}; if {is_yes} {{ note("5") }}'
    deploy.start(f"{types}\nflow main() {{ {body} }}")
    assert "the open approval" in deploy.migrate('"5"', '"500"')
    deploy.answer("Refund", answer)
    assert "the answered approval" in deploy.migrate('"5"', '"500"')


def test_nor_does_a_fork_take_an_answer_to_a_guard_that_the_migration_had_passed(deploy):
    deploy.start(
        f'ok = {ASK}; n = note("a"); if ok and n != "a" {{ note("5") }}; g = {HOLD}\nreturn 0'
    )
    deploy.answer("Refund", True)
    assert deploy.migrate('"5"', '"500"') is None
    with pytest.raises(Refused, match=r"was migrated after n.*Fork at ok"):
        deploy.call("afork", RUN, "n")
    assert deploy.call("afork", RUN, "ok").waiting[0].shows == "Refund 5?"
    assert deploy.call("afork", RUN, "g").waiting[0].kind == "signal"
    assert deploy.ledger == ["a"]
