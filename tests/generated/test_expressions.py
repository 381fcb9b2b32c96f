"""Nested, well-typed expressions go through the whole compiler, and give what Python gives.

tests/semantics has the ill-typed ones, which the checker would refuse.
"""

import json
import math
import re
import warnings
from string import Template

from hypothesis import given
from hypothesis import strategies as st

import flowc
from flowc.compiler.ir.semantics.functions import FUNCTIONS
from flowc.compiler.ir.semantics.methods import METHODS
from tests.support.soak import examples

PARAMETERS = "n: int, x: float, s: str, ns: list[int], ws: list[str], d: dict[str, int]"
INPUTS = {"n": 3, "x": -2.5, "s": " Ab\tß c\n", "ns": [3, 1, 2], "ws": ["b", "A"], "d": {"a": 1}}
LEAVES = {
    "int": ["n", "0", "1", "2", "7", "-4"],
    "float": ["x", "0.5", "2.0"],
    "bool": ["True", "False"],
    "str": ["s", "''", "'a'", "'12'", "'b a'"],
    "ints": ["ns", "[5, 5]"],
    "strs": ["ws"],
    "dict": ["d"],
}


def each(shape, words):
    return [shape.replace("@", word) for word in words.split()]


# Each reads the same in both languages, so tuples and iterators are made lists, and only an int is
# put in a string. `$int` is any expression of that type.
SHAPES = {
    "int": [
        *each("$int @ $int", "+ - * // % | & ^"),
        *each("$int @ (n - 1)", "** << >>"),
        *each("@$int", "- + ~"),
        *each("$int @ $int", "and or"),
        *each("@($float)", "int round floor ceil"),
        *each("@($ints)", "len sum min max"),
        *each("$str.@($str)", "count find index rfind rindex"),
        *each("$ints.@($int)", "count index"),
        *("abs($int)", "int($str)", "len($str)", "$ints[$int]", "$dict[$str]", "min($int, $int)"),
        *("$dict.get($str, $int)", "($int if $bool else $int)", "max($ints, default=$int)"),
        *("sum(i * $int for i in $ints)", "min($ints, key=lambda i: i % $int)"),
    ],
    "float": [
        *each("$float @ $float", "+ - * / // %"),
        *each("@($float)", "abs sqrt log"),
        *("float($int)", "($int / $int)", "$float ** 2", "round($float, n)", "float($str)"),
    ],
    "bool": [
        *each("($int @ $int)", "== != < <= > >="),
        *each("($str @ $str)", "== < in"),
        *each("($bool @ $bool)", "and or"),
        *each("@(i > $int for i in $ints)", "any all"),
        *each("$str.@($str)", "startswith endswith"),
        *each("$str.is@()", "alnum alpha ascii decimal digit identifier lower numeric"),
        *each("$str.is@()", "printable space title upper"),
        *("(not $bool)", "bool($str)", "($int < $float <= $int)", "($int not in $ints)"),
        *("($str in $dict)", "($dict.get($str) is None)", "($dict.get($str) is not None)"),
        *("($ints < $ints)", "matches('[ab]$$', $str)", "isinstance($dict.get($str), int)"),
    ],
    "str": [
        *each("$str.@()", "capitalize casefold lower swapcase title upper strip expandtabs"),
        *each("$str.@($str)", "lstrip rstrip removeprefix removesuffix"),
        *each("$str.@($int % 9)", "center ljust rjust zfill"),
        *("($str + $str)", "($str * ($int % 3))", "$str[$int]", "$str[$int:$int]", "$str[::$int]"),
        *("$str.join($strs)", "$str.replace($str, $str)", "str($int)", "$strs[$int]"),
        *("($str or $str)", "f'{n:03d}|{x:.2f}|{s}'"),
    ],
    "ints": [
        *each("list(@($ints))", "reversed sorted"),
        *("[$int, $int]", "[*$ints, $int]", "($ints + $ints)", "$ints[$int:]", "$ints.copy()"),
        *("list(range($int % 5))", "list(range($int % 9, -2, $int))", "list($dict.values())"),
        *("[i + $int for i in $ints if $bool]", "[i * j for i in $ints for j in $ints]"),
        *("[i - j for i, j in zip($ints, $ints)]", "[i * j for i, j in enumerate($ints, $int)]"),
        *("sorted($ints, key=lambda n: -n, reverse=$bool)", "parse_json(str(list($ints)))"),
    ],
    "strs": [
        *each("$str.@($str)", "split rsplit"),
        *each("list($str.@($str))", "partition rpartition"),
        *("$str.split()", "$str.splitlines()", "list($dict.keys())", "list($str)", "[$str]"),
    ],
    "dict": [
        *("{$str: $int}", "($dict | $dict)", "{**$dict, 'k': $int}", "dict($dict)", "$dict.copy()"),
        *("{w: $int for w in $strs}", "{k + k: v for k, v in $dict.items()}"),
        *("dict(zip($strs, $ints))", "dict.fromkeys($strs, $int)"),
    ],
}
NOT_IN_PYTHON = {"tokens", "groups_by_size", "groups_by_tokens", "public_error"}
NOT_IN_PYTHON |= {"plan_problems", "strings_in", "with_strings"}
PYTHON = {
    **{name: getattr(math, name) for name in ("sqrt", "log", "floor", "ceil")},
    "parse_json": json.loads,
    "matches": lambda pattern, text: bool(re.search(pattern, text)),
}


def written(result, shape, random, depth):
    class Operands:
        def __getitem__(self, type):
            if depth == 0 or random.random() < 0.3:
                return random.choice(LEAVES[type])
            operand = written(type, random.choice(SHAPES[type]), random, depth - 1)
            is_arithmetic = type == result and type in ("int", "float")
            return operand if is_arithmetic else f"({operand})"  # The first tests precedence.

    return Template(shape).substitute(Operands())


def in_python(source):
    try:
        with warnings.catch_warnings(action="ignore"):
            return ["value", eval(source, PYTHON | INPUTS)]
    except Exception as error:
        return ["error", type(error).__name__]


def attempt(source):
    return f"try {{ all_ += [['value', {source}]] }} catch e {{ all_ += [['error', e.kind]] }}"


@examples(4)
@given(st.randoms(use_true_random=True))
def test_every_operator_function_and_method_gives_pythons_result_or_kind_of_error(random):
    sources = [written(type, shape, random, 2) for type in SHAPES for shape in SHAPES[type]]
    body = "\n".join(["all_: list[Any] = []", *map(attempt, sources), "return all_"])
    with flowc.Engine(None) as engine:
        ours = engine.run(
            flowc.loads(f"flow main({PARAMETERS}) -> Any {{ {body} }}"), INPUTS
        ).output
    for source, outcome in zip(sources, ours, strict=True):
        if outcome != ["error", "Invalid"]:  # Python would go on with a number that JSON lacks.
            assert repr(outcome) == repr(in_python(source)), source
    assert sum(kind == "value" for kind, _ in ours) > len(ours) / 2


def test_the_shapes_use_every_function_and_method():
    shapes = " ".join(shape for shapes in SHAPES.values() for shape in shapes)
    assert FUNCTIONS.keys() - set(re.findall(r"(?<![.\w])(\w+)\(", shapes)) <= NOT_IN_PYTHON
    for type, slot in {"str": "str", "list": "ints", "dict": "dict"}.items():
        assert METHODS[type].keys() <= set(re.findall(rf"\${slot}\.(\w+)\(", shapes))
