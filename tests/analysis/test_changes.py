"""One edit is one change, or few, whether or not the source of both sides is at hand."""

import pytest

import flowc
from flowc.compiler.analysis.changes import changes

DECLARATIONS = [
    "type Order { id: str; total: int }",
    "tool double(n: int) -> int",
    "tool send(to: str) -> Order",
    "tool pay(amount: int) -> str {\n  approve = amount > 100\n}",
    'agent clerk { instructions = "Be brief."; tools = [pay]; max_turns = 4 }',
    'flow other() -> str { return clerk("Bye") with max_turns=2 }',
    """flow main(xs: list[int]) -> str {
  for x in xs {
    if x > 3 {
      y = double(x) with retry=2, timeout=5s, fallback=0
      send("big")
    }
  }
  loop with max=3 { z = double(2) with review=True } until z > 2
  r = map x in xs with limit=2 { yield double(x) }
  try { send("a") } catch e { approve("Go on after {e.kind}?") }
  return clerk("Hi there {r}")
}""",
]
SOURCE = "\n".join(DECLARATIONS)


@pytest.fixture(params=["lowered", "core"])
def compare(request):
    def compare(new, old=SOURCE):
        return changes(*(flowc.loads(text).stage(request.param) for text in (old, new)))

    return compare


def edited(before, after):
    assert SOURCE.count(before) == 1
    return SOURCE.replace(before, after)


def test_comments_layout_and_the_order_of_declarations_are_no_change(compare):
    assert compare("# A note\n\n" + "\n\n\n".join(reversed(DECLARATIONS))) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("> 100", "> 500", ("changed", "call of pay", "approve", "amount > 100", "amount > 500")),
        ("  approve = amount > 100\n", "", ("removed", "call of pay", "approve")),
        ("x > 3", "x > 4", ("changed", "if", "condition", "x > 3", "x > 4")),
        ("retry=2, ", "", ("removed", "call of double", "retry")),
        ("5s", "6s", ("changed", "call of double", "timeout", "5", "6")),
        ("fallback=0", "fallback=1", ("changed", "call of double", "fallback", "0", "1")),
        (" with review=True", "", ("removed", "call of double", "review")),
        ("z > 2", "z >= 2", ("changed", "loop", "until", "z > 2", "z >= 2")),
        ("limit=2", "limit=3", ("changed", "map", "limit", "2", "3")),
        ('send("a")', 'send("b")', ("changed", "call of send", "argument to", "a", "b")),
        ("Hi there", "Hello", ("changed", "call of clerk", "prompt", "Hi there {r}", "Hello {r}")),
        ("  for x", "  double(9)\n  for x", ("added", "step", None, None, "double(n=9)")),
        ('      send("big")\n', "", ("removed", "step", None, 'send(to="big")')),
        ("total: int", "total: float", ("changed", "type Order", "field total", "int", "float")),
        (
            "id: str; total: int",
            "total: int; id: str",
            ("changed", "type Order", "order of fields"),
        ),
        ("other()", "other(_n: int = 1)", ("added", "flow other", "parameter _n", None, "int = 1")),
        (
            '      send("big")\n    }',
            '    }\n    send("big")',
            ("changed", "if", "next step otherwise"),
        ),
    ],
)
def test_one_edit_is_one_change(compare, before, after, expected):
    [change] = dict.fromkeys(each[:5] for each in compare(edited(before, after)))
    assert change[: len(expected)] == expected


def test_instructions_are_compared_as_text(compare):
    found = compare(edited("Be brief.", "Be kind."))
    assert {(it.old, it.new, it.is_text) for it in found} == {("Be brief.", "Be kind.", True)}


def test_steps_that_swap_places_have_moved(compare):
    program = "tool a()\ntool b()\nflow main() {{ {} }}"
    [change] = compare(program.format("b(); a()"), program.format("a(); b()"))
    assert change.action == "moved"


def test_a_step_that_leaves_a_loop_is_seen_beside_another_edit(compare):
    old = "tool a(n: int)\nflow main() { a(0); for i in [1] { a(i); a(2) }; a(3) }"
    new = "tool a(n: int)\nflow main() { a(9); for i in [1] { a(i) }; a(2); a(3) }"
    assert "next step afterwards" in {change.aspect for change in compare(new, old)}


@pytest.mark.parametrize(("old", "new"), [("1", "True"), ("1", "1.0"), ('"1"', "1")])
def test_values_that_python_calls_equal_are_told_apart(compare, old, new):
    program = "flow main() -> Any {{ return {} }}"
    [change] = compare(program.format(new), program.format(old))
    assert (change.subject, change.old, change.new) == ("return", old, new)


def test_a_policy_is_compared(compare):
    program = SOURCE + "\npolicy safe { flows = [other]; never = [send] }"
    old, new = program, program.replace("never = [send]", "max_model_calls = 1000")
    assert {change[:3] for change in compare(new, old)} == {
        ("removed", "policy safe", "never_tools"),
        ("added", "policy safe", "max_model_calls"),
    }


def test_a_difference_that_has_no_words_is_still_a_change():
    module = flowc.loads(SOURCE).ir
    graph = module.graphs["other"].but(role="body")
    assert changes(module, module.but(graphs=module.graphs | {"other": graph}))


def test_a_flow_with_options_is_compared_step_by_step(compare):
    old = edited("list[int]) -> str {", "list[int]) -> str with timeout=1d {")
    (change,) = compare(old.replace('"big"', '"large"'), old)
    assert (change.subject, change.old, change.new) == ("call of send", "big", "large")


def test_a_flows_first_option_is_one_change(compare):
    (change,) = compare(edited("list[int]) -> str {", "list[int]) -> str with timeout=5s {"))
    assert change[:5] == ("added", "flow main", "timeout", None, "5")


@pytest.mark.parametrize(
    "other", [("Be brief.", "Be kind."), ("[pay]", "[pay, send]"), ('"big"', '"large"')]
)
@pytest.mark.parametrize("edit", [("max_turns = 4", "max_turns = 77"), ('"first"', '"77"')])
def test_one_edit_does_not_hide_another(compare, edit, other):
    talks = 'clerk("A", session="first")\nclerk("B", session="second")\n'
    old = edited("for x in xs {", talks + "for x in xs {")
    assert any("77" in str(it.new) for it in compare(old.replace(*edit).replace(*other), old))
