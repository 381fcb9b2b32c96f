import pytest

from flowc.dsl.codes import Code
from flowc.dsl.parse_tree import MAX_DEPTH
from flowc.dsl.source import MAX_CHARACTERS
from tests.dsl.parsing import body, in_flow, refusal

DEEP = {
    "brackets": lambda n: "x = " + "[" * n + "]" * n,
    "sums": lambda n: "x = 1" + " + 1" * n,
    "signs": lambda n: "x = " + "-" * n + "1",
    "fields": lambda n: "x = a" + ".b" * n,
    "choices": lambda n: "x = " + "a if b else " * n + "c",
    "elifs": lambda n: "if a { }" + " elif a { }" * n,
    "blocks": lambda n: "do {" * (n // 2) + "}" * (n // 2),
    "templates": lambda n: "x = " + "'{f(" * (n // 5) + ")}'" * (n // 5),
}


@pytest.mark.parametrize("shape", DEEP)
def test_nesting_near_the_limit_is_accepted(shape):
    assert len(body(DEEP[shape](MAX_DEPTH - 10))) == 1


@pytest.mark.parametrize("levels", [MAX_DEPTH + 5, 100_000])
@pytest.mark.parametrize("shape", DEEP)
def test_nesting_past_the_limit_is_refused(shape, levels):
    assert refusal(in_flow(DEEP[shape](levels))).code == Code.TOO_DEEP


def test_width_is_not_depth():
    (assignment,) = body("x = [" + "a or " * 1000 + "b, " * 1000 + "]")
    assert len(assignment.value.items) == 1000


def test_oversized_text_is_refused():
    assert refusal("#" * (MAX_CHARACTERS + 1)).code == Code.TOO_LARGE
