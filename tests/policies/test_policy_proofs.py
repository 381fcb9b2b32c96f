"""What each property of a policy accepts, and what it refuses."""

import pytest

import flowc

PRELUDE = """
tool refund(amount: int = 1) -> str
tool look() -> str
tool verify() -> str
tool is_known() -> bool
"""
GATED = "policy safe { flows = [main]; gated = [refund] }"
ORDER = "policy safe { flows = [main]; order = [verify, refund] }"


def codes(policy, body, declarations=""):
    header = "flow main(n: int, xs: list[int], m: str)"
    try:
        flowc.loads(f"{PRELUDE}\n{policy}\n{declarations}\n{header} {{\n{body}\n}}")
    except flowc.CompileError as error:
        return sorted({each.code for each in error.diagnostics})
    return []


CLERK = "agent clerk { tools = [refund] }\n"
CONFIRM = 'flow confirm() -> bool { return approve("?") }\n'
ASKING_AGAIN = """flow again(k: int) -> bool {
  if approve("?") { return True }
  if k > 0 { return again(k - 1) }
  return False
}"""


@pytest.mark.parametrize(
    ("body", "declarations"),
    [
        ("look()", ""),
        ("refund() with approve=True", ""),
        ("refund() with approve=True, retry=2, timeout=5, fallback='no', max_cost=1", ""),
        ("refund() with approve=True, once=True, timeout=5", ""),
        ("do with approve=True { look(); refund() }", ""),
        ('if approve("?") { refund() }', ""),
        ('ok = approve("?")\nif not ok { return }\nrefund()', ""),
        ('ok = approve("?")\nif ok == False { fail "no" }\nrefund()', ""),
        ('no = not approve("?")\nif not no { refund() }', ""),
        ('assert approve("?")\nrefund()', ""),
        ('if n > 1 and approve("?") { refund() }', ""),
        ('ok = n > 1 and approve("?")\nif ok { refund() }', ""),
        ('ok = xs and approve("?")\nif ok and n > 1 { refund() }', ""),
        ('if approve("?") or approve("sure?") { refund() }', ""),
        ('r = refund() if approve("?") else ""', ""),
        ('approve("?") and refund()', ""),
        ('ok = approve("?") with timeout=5, fallback=False\nif ok { refund() }', ""),
        ('d = {"ok": approve("?")}\nif d.ok { refund() }', ""),
        ('big = n > 9\nif big { assert approve("?") }\nif big { refund() }', ""),
        ('ok = False\ntry { ok = approve("?") } catch { pass }\nif ok { refund() }', ""),
        ('try { if not approve("?") { return } } finally { look() }\nrefund()', ""),
        ('loop with max=3 { ok = approve("?") } until ok\nrefund()', ""),
        ('for x in xs { if not approve("?") { continue }; refund(x) }', ""),
        ('assert approve("?")\nr = map x in xs { yield refund(x) }', ""),
        ('parallel { ok = approve("?"); look() }\nif ok { refund() }', ""),
        ('parallel { ok = approve("?"); if ok { refund() } }', ""),
        ('ok = race { approve("Ada?"), approve("Bo?") }\nif ok { refund() }', ""),
        (
            'machine with max=9 { state a { ok = approve("?"); goto b if ok; return }\n'
            "state b { refund(); return } }",
            "",
        ),
        ('assert approve("?")\nlook() with undo=refund()\nlook()', ""),
        ("refund(review(n))", ""),
        ("look() with review=True\nrefund()", ""),
        ("if confirm() { refund() }", CONFIRM),
        ("if again(3) { refund() }", ASKING_AGAIN),
        ('pay(approve("?"))', "flow pay(ok: bool) { if ok { refund() } }"),
        ("pay()", "flow pay() with approve=True { refund() }"),
        ('if approve("?") { clerk("go") }', CLERK),
        ('clerk("go") with approve=True', CLERK),
        ('a("go")', 'agent a { tools = [pay] }\nflow pay() { if approve("?") { refund() } }'),
    ],
)
def test_a_call_behind_a_yes_is_gated(body, declarations):
    assert codes(GATED, body, declarations) == []


@pytest.mark.parametrize(
    ("body", "declarations"),
    [
        ("refund()", ""),
        ("refund() with approve = n > 100", ""),
        ("look() with approve=True\nrefund()", ""),
        ("look() with approve=True, fallback=refund()", ""),
        ("look() with approve=True, undo=refund()", ""),
        (
            "k = 0\nmachine with max=9 {\n"
            "state a { refund() with approve = k == 0; k = 1; goto a } }",
            "",
        ),
        ('approve("?")\nrefund()', ""),
        ('if not approve("?") { refund() }', ""),
        ('if approve("?") { look() } else { refund() }', ""),
        ('ok = approve("?")\nif n > 1 { ok = True }\nif ok { refund() }', ""),
        ('ok = approve("?")\nfor x in xs { ok = x > 1 }\nif ok { refund() }', ""),
        ('ok = approve("?")\nok, k = [n > 1, 2]\nif ok { refund() }', ""),
        ('ok = approve("?")\ndo with retry=1 { ok = is_known() }\nif ok { refund() }', ""),
        ('ok = approve("?")\nparallel { ok = is_known(); look() }\nif ok { refund() }', ""),
        ('if n > 1 or approve("?") { refund() }', ""),
        ('ok = approve("?") with timeout=5, fallback=True\nif ok { refund() }', ""),
        ('try { assert approve("?") } catch { pass }\nrefund()', ""),
        ('try { assert approve("?") } finally { refund() }', ""),
        ("try { review(n) } catch { pass }\nrefund()", ""),
        ("look() with review = n > 1\nrefund()", ""),
        ('for x in xs { assert approve("?") }\nrefund()', ""),
        ('loop with max=2, on_max="stop" { ok = approve("?") } until ok\nrefund()', ""),
        ('parallel { assert approve("?"); refund() }', ""),
        ('ok = race { approve("?"), is_known() }\nif ok { refund() }', ""),
        ('ok: bool = input("?")\nif ok { refund() }', ""),
        ("confirm()\nrefund()", CONFIRM),
        ("if again(3) { refund() }", ASKING_AGAIN.replace("k - 1)", "k - 1) or k == 2")),
        ("down(n)", "flow down(k: int) { if k > 0 { down(k - 1); refund() } }"),
        ('pay(approve("?"))\npay(n > 1)', "flow pay(ok: bool) { if ok { refund() } }"),
        ("pay() with approve=False", "flow pay() with approve=True { refund() }"),
        ('clerk("go")', CLERK),
        ('ask("go") with tools=[clerk]', CLERK),
        ('a("go")', 'agent a { strategy = "plan_execute"; review_plan = True; tools = [refund] }'),
        (
            "look() with guardrails=[g]",
            'guardrail g { on = "output"; check = sly }\n'
            "flow sly(text: str) -> bool { return refund() != text }",
        ),
    ],
)
def test_a_call_that_a_no_does_not_stop_is_not_gated(body, declarations):
    assert codes(GATED, body, declarations) == ["E0600"]


HOLDERS = [
    *(
        f'agent a {{ strategy = "{name}"; tools = [clerk] }}'
        for name in ("react", "respact", "reflact", "reflexion", "plan_execute", "dynamic")
    ),
    *(
        f'agent a {{ team = "{name}"; agents = [other, clerk] }}'
        for name in ("manager", "sequential", "parallel", "router", "handoff", "swarm")
    ),
    'agent a { team = "triage"; agents = [other, clerk]\n'
    'routes = [{"name": "a", "target": clerk}, {"name": "b", "target": other}]\n'
    'default = "b" }',
    'agent a { team = "round_robin"; agents = [other, clerk] }',
    'agent a { team = "sequential"; agents = [other, clerk]; peers = True }',
]


@pytest.mark.parametrize("holder", HOLDERS)
def test_no_team_or_strategy_hides_a_tool_or_an_agent(holder):
    team = f'{holder}\nagent other {{ doc = "x" }}\nagent clerk {{ doc = "y"; tools = [pay] }}\n'
    for option, found in (("", ["E0600"]), ("approve = True", [])):
        tool = f"tool pay() -> str {{ {option} }}"
        assert codes("policy p { gated = [pay] }", 'a("go")', team + tool) == found
    assert codes("policy p { never = [clerk] }", 'a("go")', team + tool) == ["E0601"]


@pytest.mark.parametrize(
    ("body", "holds"),
    [
        ("verify()\nrefund()", True),
        ("verify() with retry=2, timeout=5\nr = map x in xs { yield refund(x) }", True),
        ("parallel { verify(); look() }\nrefund()", True),
        ('parallel with on_error="continue" { verify(); look() }\nrefund()', True),
        ("parallel { v = verify(); refund(len(v)) }", True),
        ("try { verify() } catch { return }\nrefund()", True),
        ("v = race { verify(), verify() }\nrefund()", True),
        ("verify() with undo=refund()", True),
        ('verify()\nask("go") with tools=[refund]', True),
        ("refund()\nverify()", False),
        ("if n > 1 { verify() }\nrefund()", False),
        ('verify() with fallback="unknown"\nrefund()', False),
        ("try { verify() } catch { pass }\nrefund()", False),
        ("parallel { verify(); refund() }", False),
        ("r = map x in xs { yield verify() }\nrefund()", False),
        ("v = race { verify(), look() }\nrefund()", False),
        ("look() with undo=refund()\nverify()", False),
        ('ask("go") with tools=[verify, refund]', False),
    ],
)
def test_order(body, holds):
    assert codes(ORDER, body) == ([] if holds else ["E0603"])


def test_a_check_that_gives_false_has_not_succeeded():
    policy = "policy p { order = [is_known, refund] }"
    assert codes(policy, "if is_known() { refund() }") == []
    assert codes(policy, "is_known()\nrefund()") == ["E0603"]


def test_each_link_of_an_order_is_proved():
    policy = "policy p { order = [look, verify, refund] }"
    assert codes(policy, "look(); verify(); refund()") == []
    assert codes(policy, "verify(); look(); refund()") == ["E0603"]


def test_never_is_not_excused_by_a_yes():
    assert codes("policy p { never = [refund] }", "look()") == []
    assert codes("policy p { never = [refund] }", "refund() with approve=True") == ["E0601"]


MODELS = """
model big { name = "x/big"; fallback = ["x/small"] }
model cheap { name = "x/small"; fallback = [big] }
agent plain { doc = "Has no model." }
agent boss { model = "x/small"; agents = [plain] }
"""


@pytest.mark.parametrize("banned", ["big", '"x/big"'])
@pytest.mark.parametrize(
    ("body", "holds"),
    [
        ('plain("go") with model="x/small"', True),
        ('plain("go") with model="x/small" if n else "x/tiny"', True),
        ('boss("go")', True),
        ('boss("go") with model=big', False),
        ('plain("go") with model=cheap', False),
        ('plain("go") with model="x/small" if n else "x/big"', False),
        ('plain("go") with model=m', False),
        ('plain("go")', False),
    ],
)
def test_never_a_model(banned, body, holds):
    assert codes(f"policy p {{ never = [{banned}] }}", body, MODELS) == ([] if holds else ["E0601"])


ONCE = 'ask("go") with retry=0, repairs=0, model="x/y"'


@pytest.mark.parametrize(
    ("most", "body", "holds"),
    [
        (0, "look()", True),
        (0, ONCE, False),
        (100, f"{ONCE}\n{ONCE}", True),
        (1, f"{ONCE}\n{ONCE}", False),
        (10**6, f"for x in xs {{ {ONCE} }}", False),
    ],
)
def test_max_model_calls(most, body, holds):
    assert codes(f"policy p {{ max_model_calls = {most} }}", body) == ([] if holds else ["E0602"])


def test_untrusted_text_is_an_error_only_under_a_policy():
    tools = "tool read() -> str { untrusted = True }\ntool wipe() { sensitive = True }"
    body = "ask(read()) with tools=[wipe]"
    assert codes("", body, tools) == []
    assert codes("policy p { contain_untrusted = True }", body, tools) == ["E0604"]


def test_a_long_chain_of_flows_needs_no_deep_stack():
    chain = "\n".join(f"flow f{k}() {{ f{k + 1}() }}" for k in range(1200))
    assert codes(GATED, "f0()", f"{chain}\nflow f1200() {{ refund() }}") == ["E0600"]


def test_a_yes_is_followed_through_a_large_graph():
    filler = "\n".join(f"v{k} = 1\nif n > {k} {{ v{k} = 2; look() }}" for k in range(150))
    body = f'ok = approve("?")\n{filler}\nif ok {{ refund() }}'
    assert codes(GATED, body) == []
    assert codes(GATED, body.replace("v70 = 2", "ok = True")) == ["E0600"]


@pytest.mark.parametrize("returns", ["Verdict", "bool | None", "Verdict | str"])
def test_false_is_no_success_however_the_type_is_written(returns):
    policy = "policy p { order = [vet, refund] }"
    tool = f"type Verdict = bool\ntool vet() -> {returns}"
    assert codes(policy, "vet()\nrefund()", tool) == ["E0603"]
    assert codes(policy, "if vet() { refund() }", tool) == []


@pytest.mark.parametrize(("function", "found"), [("all", []), ("any", ["E0600"])])
def test_a_list_of_answers(function, found):
    assert codes(GATED, f'if {function}([is_known(), approve("?")]) {{ refund() }}') == found
