"""What a Python programmer writes without thinking, run to its result."""

import pytest

import flowc
from tests.checker.checking import assert_errors_as_marked, checked, errors_in, in_flow

MODULE = """
import enum, functools
from flowc import Context

class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"

class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2

def name_of(size: Size, level: Level) -> str: return size.name + level.name
def scale(n: int, by: int = 2, context: Context = None) -> int: return n * by
def anything(**given): return given
def supplied(function): return functools.wraps(function)(lambda n: function(None, n))
@supplied
def decorated(connection, n: int) -> int: return n
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lib.py").write_text(MODULE)
    return tmp_path


def output(text, folder="."):
    with flowc.Engine(None) as engine:
        return engine.run(flowc.loads(text, folder=folder)).output


@pytest.mark.parametrize(
    "expression",
    [
        "[*xs]",
        "[0, *xs, 4, 5, *'ab', *d, *range(2),]",
        "[*xs + xs, 2 * 3]",
        "{**d}",
        "{'a': 0, 'z': 0, **d, **{'b': 5}, 'c': 2 ** 3}",
        "list(dict.fromkeys(['b', 'a', 'b']))",
        "dict.fromkeys(d, 0)",
        pytest.param(f"[{'*xs, 0, ' * 300}]", id="600 parts"),
    ],
)
def test_an_expression_gives_what_python_gives(expression):
    values = {"xs": [1, 2], "d": {"a": 1, "b": 2}}
    text = f"flow main() {{ xs = {values['xs']}; d = {values['d']}; return {expression} }}"
    assert output(text) == eval(expression, values)


def test_an_annotation_reaches_the_calls_in_a_joined_list_or_dict():
    body = (
        "plans: list[Plan] = []\nplans = plans + [ask(text)]\nplans = [*plans, ask(text)]\n"
        "t: Ticket = {**ticket, 'score': ask(text)}"
    )
    assert not errors_in(in_flow(body))


def test_the_members_of_an_enum_are_its_values(folder):
    text = """
    from lib import Size, Level, name_of
    from typing import Any
    flow main(size: Size = Size.LARGE) -> Any {
      match size { case Size.SMALL { level = Level.LOW } case Size.LARGE { level = Level.HIGH } }
      return [name_of(size, level), size == Size.LARGE, Level.HIGH + 1]
    }"""
    assert output(text, folder) == ["LARGEHIGH", True, 3]


def test_mistakes_with_imported_types(folder):
    text = """
    from lib import Size
    from typing import Optional
    flow main(size: Size, n: Optional[int]) {  #! E0106 None
      a = Size.SMAL  #! E0101 `SMALL`
      b = size.value  #! E0101 already
    }"""
    assert_errors_as_marked(text, folder)


def test_a_declared_tool_is_compared_with_its_function(folder):
    text = """
    tool a(n: float) -> float { python = "lib:scale" }
    tool b(x: str) { python = "lib:anything" }
    tool c(n: int) -> int { python = "lib:decorated" }
    tool d(size: str, level: int) -> str { python = "lib:name_of" }
    tool e(m: int) -> int { python = "lib:scale" }  #! E0202 `m` `n`
    tool f(by: int) -> int { python = "lib:scale" }  #! E0203 `n`
    tool g(n: str) -> int { python = "lib:scale" }  #! E0200 `n` `int`
    tool h(n: int) -> str { python = "lib:scale" }  #! E0200 returns
    """
    assert_errors_as_marked(text, folder)


def test_a_repetition_in_a_template_is_warned_of():
    [warning] = checked('flow main(text: str) { matches("[0-9]{3}", text) }').warnings
    assert warning.code == "W0101"


@pytest.mark.parametrize("more", ["", ", approve=False, fallback=None", ", review=flag"])
def test_no_answer_stands_in_for_a_block_that_was_cut_short(more):
    body = f"do with once=True, timeout=1s{more} {{ a = now() }}"
    module = flowc.loads(f"flow main(flag: bool) {{ {body} }}").ir
    ids = [id_ for graph in module.graphs.values() for id_ in graph.states]
    assert any(id_.endswith(".once") for id_ in ids)
    assert not any(id_.endswith(".once.edit") for id_ in ids)


def test_words_from_other_libraries_are_translated():
    text = """
    type Point { x: int }
    agent writer { backstory = "Grew up among bees." }  #! E0104 `background`
    flow dump(point: Point) { return point.model_dump() }  #! E0110 drop
    flow copy(point: Point) { return point.model_copy(update={"x": 1}) }  #! E0110 |
    """
    assert_errors_as_marked(text)


def test_a_long_match_on_numbers_leaves_its_subject_a_number():
    cases = "".join(f"case {number} {{ }}\n" for number in range(100))
    [error] = errors_in(in_flow(f"match n {{\n{cases}case _ {{ }}\n}}\nreturn n.upper()"))
    assert error.message == "`int` has no method `upper`"
