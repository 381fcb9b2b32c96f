"""Which flows and tools a policy means, wherever it is written, and what a violation says."""

import json
import re

import pytest

import flowc

TOOLS = "tool refund() -> str\ntool look() -> str\nagent clerk { tools = [look] }\n"


def refusal(compile, *arguments):
    with pytest.raises(flowc.CompileError) as raised:
        compile(*arguments)
    (diagnostic,) = raised.value.diagnostics
    return diagnostic


@pytest.fixture
def load(tmp_path):
    def load(main, **others):
        for name, text in others.items():
            (tmp_path / name.replace("_flow", ".flow").replace("_py", ".py")).write_text(text)
        (tmp_path / "main.flow").write_text(main)
        return flowc.load(tmp_path / "main.flow")

    return load


@pytest.mark.parametrize(
    ("properties", "said"),
    [
        ("gated = [refnd]", "did you mean `refund`?"),
        ("never = [clark]", "did you mean `clerk`?"),
        ("flows = [mian]; gated = [refund]", "did you mean `main`?"),
        ("gatd = [refund]", "did you mean `gated`?"),
        ("gated = refund", "must be a list"),
        ("flows = []; gated = [refund]", "at least one name"),
        ("gated = [clerk]", "is an agent, not a tool"),
        ('gated = ["refund"]', "by its name alone"),
        ('never = ["refund"]', "without quotes"),
        ("order = [refund]", "at least two names"),
        ("order = [refund, refund]", "after itself"),
        ("max_model_calls = -1", "max_model_calls"),
        ("flows = [main]", "says nothing"),
    ],
)
def test_a_mistake_in_a_policy(properties, said):
    found = refusal(flowc.loads, f"{TOOLS}policy p {{ {properties} }}\nflow main() {{ look() }}")
    assert said in f"{found.message} {found.help}"


def test_a_violation_gives_the_path_line_by_line():
    text = """tool refund() -> str
policy safe { gated = [refund] }
flow main(vip: bool) {
  ok = approve("Refund?")
  if vip {
    ok = True
  }
  if ok {
    pay()
  }
}
flow pay() { refund() }
"""
    found = refusal(flowc.loads, text)
    assert (found.code, found.span.line) == ("E0600", 12)
    assert [" ".join(line.split()) for line in found.help.splitlines()[1:-2]] == [
        "a run starts in `main`",
        "<text>:4 a person is asked, and may say no",
        "<text>:5 `vip` is true",
        "<text>:6 `ok` becomes True",
        "<text>:8 `ok` is true",
        "<text>:9 the flow `pay` is called",
        "<text>:12 `refund` is called",
    ]


def test_a_helper_is_a_way_in_unless_the_policy_names_its_flows():
    flows = 'flow main() { if approve("?") { pay() } }\nflow pay() { refund() }\n'
    found = refusal(flowc.loads, TOOLS + flows + "policy p { gated = [refund] }")
    assert "write `flows = [main]`" in found.help
    assert flowc.loads(TOOLS + flows + "policy p { flows = [main]; gated = [refund] }").ir.policies


def test_a_policy_of_an_imported_file_covers_the_importer(load):
    library = "tool refund() -> str\npolicy safe { gated = [refund] }"
    main = 'from "bank.flow" import refund as pay\nflow main() { pay() }'
    assert refusal(lambda: load(main, bank_flow=library)).code == "E0600"
    load(main.replace("pay() }", "pay() with approve=True }"))


def test_a_named_flow_of_another_file_is_proved_under_its_own_options(load):
    library = "tool refund()\npolicy p { flows = [pay]; gated = [refund] }\nflow pay() { refund() }"
    main = 'from "bank.flow" import pay\nflow main() { if approve("?") { pay() } }'
    found = refusal(lambda: load(main, bank_flow=library))
    assert found.span.source.name.endswith("bank.flow")
    flow = load(main, bank_flow=library.replace("pay() {", "pay() with approve=True {"))
    assert list(flow.ir.flows) == ["main"]


@pytest.mark.parametrize(
    "other",
    [
        "from till import refund as pay",
        "from counter import give_back as pay",
        'tool pay() -> str { python = "till:refund" }',
    ],
)
def test_one_function_under_two_names_is_one_tool(load, other):
    modules = {
        "till_py": "def refund() -> str:\n    return 'paid'\n",
        "counter_py": "from till import refund as give_back\n",
    }
    main = f"from till import refund\n{other}\npolicy p {{ never = [refund] }}\n"
    assert refusal(lambda: load(main + "flow main() { pay() }", **modules)).code == "E0601"


def test_compiled_ir_is_proved_as_it_is_read(tmp_path):
    text = TOOLS + "policy p { gated = [refund] }\nflow main() { look() }"
    module = flowc.loads(text + "\nflow other() { refund() with approve=True }").ir.model_dump()
    path = tmp_path / "main.json"
    path.write_text(json.dumps(module))
    assert 'policy p with gated=["refund"]' in flowc.load(path).text()
    module["policies"]["p"]["gated"].append("look")
    path.write_text(json.dumps(module))
    assert refusal(flowc.load, path).span.line == 5


def test_a_policy_in_python_covers_the_flows_that_it_is_given_to():
    def refund() -> str:
        return "paid"

    safe = flowc.Policy("safe", gated=[refund], never=[{"name": "x/big"}])
    retried = flowc.tool(refund, retry=1)

    @flowc.flow
    def pay(f):
        retried()

    @flowc.flow(policies=[safe])
    def careful(f):
        with f.if_(f.approve("?")):
            pay()

    @flowc.flow(policies=[safe])
    def careless(f):
        pay()

    assert careful.ir.policies["safe"].flows == ("careful",)
    assert "retried()" in str(refusal(lambda: careless.ir))
    with pytest.raises(TypeError, match="takes a list"):
        flowc.flow(policies=safe)


@pytest.mark.parametrize("rule", ["gated = [look]", "never = [look]", "order = [refund, look]"])
def test_what_an_agent_does_is_reported_at_its_call(rule):
    text = f"""{TOOLS}agent boss {{ tools = [clerk] }}
    policy p {{ {rule} }}
    flow main() {{
      boss("Go")
    }}"""
    assert refusal(flowc.loads, text).span.line == 7


@pytest.mark.parametrize("at_once", [False, True])
def test_too_many_model_calls_are_shown_call_by_call(at_once):
    calls = 'a = clerk("Go")\nb = clerk("Go on")'
    body = f"parallel {{ {calls} }}" if at_once else calls
    text = f"{TOOLS}policy p {{ max_model_calls = 1 }}\nflow main() {{\n{body}\n}}"
    found = refusal(flowc.loads, text)
    shares = re.findall(r":(\d+) +`clerk` can make (\d+) of them", found.help)
    assert [line for line, _ in shares] == (["6"] if at_once else ["6", "7"])
    assert f"can make {2 * int(shares[0][1])} model requests" in found.message
    assert ("other branches" in found.help) == at_once
