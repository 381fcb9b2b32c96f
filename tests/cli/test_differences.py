import pytest

OLD = '''from kit import double
tool pay(to: str, amount: int) -> str {
  python = "kit:send"
  approve = amount > 100
}
agent clerk {
  instructions = """
    Be brief.
    Never promise a refund.
  """
}
flow main(amount: int) -> str {
  pay("ann", double(amount))
  return pay("bob", amount)
}
flow chat() -> str { return clerk("Hi") }
'''


@pytest.fixture
def diff(flowc, write):
    def diff(before, after, *options, old="old.flow"):
        assert before in OLD
        write(OLD, "old.flow")
        write(OLD.replace(before, after), "new.flow")
        return flowc("diff", old, "new.flow", *options)

    return diff


def test_a_comment_is_no_change(diff, folder):
    ending = diff("flow main", "# Pays.\n\nflow   main")
    assert (ending.status, ending.out) == (0, "No change of meaning.\n")
    assert not (folder / ".flowc").exists()


def test_an_edit_to_a_declaration_is_one_line_at_that_declaration(diff):
    ending = diff("> 100", "> 500")
    assert ending.status == 1
    assert ending.out == (
        "~ new.flow:4  call of pay: approve changed from amount > 100 to amount > 500\n"
    )


def test_an_edit_to_a_model_is_at_that_model(flowc, write):
    program = """model small {{
          name = "groq/x"
          temperature = {}
        }}
        agent clerk {{ model = small }}
        flow main() -> str {{ return clerk(clerk("Hi")) }}"""
    write(program.format(0), "old.flow")
    write(program.format(1), "new.flow")
    assert flowc("diff", "old.flow", "new.flow").out == (
        "~ new.flow:3  call of clerk: model.temperature changed from 0 to 1\n"
    )


def test_a_prompt_is_shown_as_a_text_diff(diff):
    assert diff("Never promise", "Promise").out.splitlines() == [
        "~ new.flow:7  call of clerk: instructions changed",
        "      Be brief.",
        "    - Never promise a refund.",
        "    + Promise a refund.",
    ]


def test_what_becomes_reachable_is_named(diff):
    report = diff("agent clerk {", 'agent clerk { tools = [pay]; model = "groq/x"', "--json").json
    gained = {it["subject"] for it in report["consequences"] if it["action"] == "added"}
    assert gained == {"tool pay", "model groq/x", "secret GROQ_API_KEY", "host api.groq.com"}
    assert {it["flow"] for it in report["consequences"]} == {"chat"}
    assert report["same"] is False


def test_changed_bounds_are_named(diff):
    ending = diff('pay("bob", amount)', 'pay("bob", amount) with retry=2')
    assert "tool calls, at most: 5  (was 3)" in ending.out


def test_a_password_in_an_address_is_not_shown(flowc, write):
    program = """model m {{ name = "openai/x"; base_url = "https://me:{}@box.test" }}
        flow main() -> str {{ return ask("Hi", model=m) }}"""
    write(program.format("hunter2"), "old.flow")
    write(program.format("hunter3"), "new.flow")
    for options in ([], ["--json"]):
        ending = flowc("diff", "old.flow", "new.flow", *options)
        assert ending.status == 1
        assert "base_url" in ending.out
        assert "hunter" not in ending.out


def test_compiled_ir_stands_for_its_source(diff, flowc):
    diff("", "")
    flowc("compile", "old.flow", "-o", "old.json")
    assert diff("", "", old="old.json").status == 0
    assert "approve removed" in diff("  approve = amount > 100\n", "", old="old.json").out


def test_a_run_stands_for_its_graph_and_says_whether_it_could_move(diff, flowc):
    diff("", "")
    assert flowc("run", "old.flow", "amount=90", "--id", "r1").status == 3
    report = diff('"bob"', '"cy"', "--json", old="r1").json
    assert [(it["old"], it["new"]) for it in report["changes"]] == [("bob", "cy")]
    assert report["runs"] == [{"id": "r1", "movable": True, "reason": None}]
    assert "r1  cannot: " in diff('"ann"', '"eve"').out


@pytest.mark.parametrize(
    ("old", "cause"), [("gone.flow", "cannot read"), ("r9", "no run of that id")]
)
def test_a_missing_version_is_refused(diff, folder, old, cause):
    ending = diff("", "", old=old)
    assert (ending.status, ending.out) == (2, "")
    assert cause in ending.err
    assert not (folder / ".flowc").exists()
