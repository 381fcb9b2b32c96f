import json
import sys

import pytest

from flowc.compiler.ir.expressions import Check, Extract, Fits
from flowc.compiler.ir.semantics import limits
from flowc.compiler.ir.semantics.evaluate import build, evaluate
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.patterns import compile_pattern
from flowc.compiler.ir.semantics.scope import Scope
from flowc.compiler.ir.semantics.targets import build_binder
from flowc.compiler.ir.types import INT
from tests.semantics.python_syntax import expr, target


def run(source, **variables):
    return evaluate(expr(source), {}, variables)


def kind_raised_by(source, **variables):
    try:
        run(source, **variables)
    except Exception as error:
        return error.kind if isinstance(error, Fault) else type(error).__name__
    return None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("range(3)", [0, 1, 2]),
        ("enumerate('ab', start=1)", [[1, "a"], [2, "b"]]),
        ("zip([1, 2], 'abc')", [[1, "a"], [2, "b"]]),
        ("reversed({'a': 1, 'b': 2})", ["b", "a"]),
        ("{'a': 1}.items()", [["a", 1]]),
        ("{'a': 1}.keys() + {'a': 1}.values()", ["a", 1]),
        ("'a=b'.partition('=')", ["a", "=", "b"]),
        ("'abc'.startswith(('x', 'a'))", True),
        ("'%s-%03d' % ('a', 7)", "a-007"),
        ("{}.get('k', (x for x in [1]))", [1]),
        ("sum([[1], [2]], [])", [1, 2]),
        ("dict([['a', 1]], b=2)", {"a": 1, "b": 2}),
        ("round(5, -10**9)", 0),
    ],
)
def test_tuples_views_and_iterators_are_lists(source, expected):
    assert run(source) == expected


def test_text_is_itself_and_anything_else_is_compact_json():
    value = [1, True, None, "é", {"a": 0.5}]
    assert run("str(v)", v=value) == run("f'{v}'", v=value) == '[1,true,null,"é",{"a":0.5}]'
    assert run("f'{s} {p:.2f} {t:>5} {t:d}'", s="{p}", p=3.14159, t=True) == "{p} 3.14  true 1"


def test_floats_are_summed_left_to_right_on_every_python():
    assert run("sum([0.1] * 10)") == 0.9999999999999999


def test_any_and_all_stop_at_the_answer():
    assert run("any(1 / x for x in [1, 0])") is True
    assert run("all(1 / x > 1 for x in [1, 0])") is False


@pytest.mark.parametrize(
    "source",
    [
        "2 ** 63",
        "1 << 64",
        "abs(-2 ** 62 * 2)",
        "-2 ** 62 * 2 // -1",
        "sum([2 ** 62, 2 ** 62])",
        "int('9' * 30)",
        "floor(1e300)",
        "enumerate('ab', 2 ** 62 - 1 + 2 ** 62)",
        "1e308 * 10",
        "1e308 / 1e-308",
        "float('nan')",
        "(-8) ** 0.5",
        "{1: 2}",
        "{x: x for x in [1]}",
        "dict([[1, 2]])",
        "f'{55296:c}'",
        "'%c' % 55296",
    ],
)
def test_a_result_that_json_cannot_hold_is_invalid(source):
    assert kind_raised_by(source) == "Invalid"


@pytest.mark.parametrize(
    "source",
    [
        "'x' * 10 ** 10",
        "10 ** 10 * [0]",
        "[[0] * 10 ** 4] * 10 ** 6",
        "range(10 ** 12)",
        "range(-2 ** 62 * 2, 2 ** 62)",
        "9 ** 9 ** 9",
        "1 << 10 ** 9",
        "'a'.ljust(10 ** 10)",
        "'1'.zfill(10 ** 10)",
        "'\\t'.expandtabs(10 ** 9)",
        "f'{1:10000000000}'",
        "f'{1.5:.2000000000f}'",
        "'%10000000000d' % 1",
        "'%(a)s' * 10 ** 4 % {'a': 'x' * 10 ** 6}",
        "('x' * 10 ** 5).replace('x', 'y' * 10 ** 5)",
        "('x' * 10 ** 5).join(['y'] * 10 ** 5)",
        "list('x' * 10 ** 7)",
        "(',' * 10 ** 7).split(',')",
        "['x' * 10 ** 7 for _ in range(10 ** 4)]",
        "[any(x == 0 for x in xs) for xs in [range(10 ** 5)] for _ in xs]",
        "sorted(range(10 ** 4), key=lambda _: 'x' * 10 ** 7)",
    ],
)
def test_a_huge_result_is_refused(source):
    assert kind_raised_by(source) == "Limit"


@pytest.mark.parametrize("source", ["x + x", "f'{x}{x}'", "''.join([x, x])"])
def test_doubling_a_string_meets_the_limit(source):
    assert kind_raised_by(source, x="x" * (limits.MAX_CHARS // 2 + 1)) == "Limit"


@pytest.mark.parametrize("source", ["xs + [0]", "sum([xs, xs], [])"])
def test_growing_a_list_meets_the_limit(source):
    assert kind_raised_by(source, xs=[0] * limits.MAX_ITEMS) == "Limit"


def test_nested_clauses_meet_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ITEMS", 50)
    assert kind_raised_by("[0 for a in range(9) for b in range(9)]") == "Limit"


@pytest.mark.parametrize(
    "source",
    ["''.__class__", "'{0}'.format(1)", "''.encode()", "''.__len__()", "[].append(1)", "(1).real"],
)
def test_python_objects_are_out_of_reach(source):
    assert kind_raised_by(source) == "AttributeError"


@pytest.mark.parametrize("source", ["dict(key=lambda x: x)", "[lambda x: x]", "[] is []"])
def test_neither_functions_nor_identities_are_values(source):
    assert kind_raised_by(source) == "TypeError"


def test_a_missing_field_is_a_key_error_that_lists_the_others():
    with pytest.raises(KeyError) as raised:
        run("x.items", x={"a": 1, "b": 2})
    assert str(raised.value) == "there is no field `items`; the value has `a`, `b`"
    assert raised.value.kind == "KeyError"


def test_inner_variables_stay_inside():
    scope = Scope()
    scope.update(x=5, xs=[2, 1])
    source = "[[x for x in xs], sorted(xs, key=lambda x: x), any(y for y in xs), x]"
    assert build(expr(source), {})(scope) == [[2, 1], [1, 2], True, 5]
    assert scope == {"x": 5, "xs": [2, 1]}


@pytest.mark.parametrize(
    "source",
    ["xs + [1]", "sum([[1]], xs)", "any(x for x in xs)", "[len(y) for y in [xs]]", "sorted(xs)"],
)
def test_a_closure_neither_changes_a_value_nor_keeps_it(source):
    scope = Scope()
    scope["xs"] = [2, 1]
    closure = build(expr(source), {})
    owners = sys.getrefcount(scope["xs"])
    closure(scope)
    remaining = sys.getrefcount(scope["xs"])
    assert (scope["xs"], remaining) == ([2, 1], owners)


def test_unpacking_assigns_everything_or_nothing():
    bind, scope = build_binder(target("a, (b, c)")), Scope()
    with pytest.raises(ValueError, match=r"not enough values to unpack \(expected 2, got 1\)"):
        bind(scope, [1, [2]])
    with pytest.raises(TypeError):
        bind(scope, [1, 2])
    assert scope == {}
    bind(scope, [1, "xy"])
    assert scope == {"a": 1, "b": "x", "c": "y"}


def test_a_cell_is_assigned_where_it_is_declared():
    outer = Scope()
    outer["@spent"] = 0
    build_binder("@spent")(inner := Scope(outer), 3)
    assert (outer, inner) == ({"@spent": 3}, {})


def test_types_are_checked_tested_and_extracted():
    assert evaluate(Fits(value=expr("True"), type=INT), {}) is False
    assert evaluate(Extract(text=expr("'It is 7.'"), type=INT), {}) == {"value": 7}
    with pytest.raises(Fault, match='`n`: expected int, got "7"'):
        evaluate(Check(value=expr("'7'"), type=INT, subject="`n`"), {})


def test_tokens_grow_with_the_density_of_the_script():
    assert [run("tokens(t * 8)", t=letter) for letter in ("", "a", "я", "世")] == [0, 2, 4, 8]
    assert run("tokens([1, 2])") == run("tokens('[1,2]')")


def test_groups_keep_their_order_and_an_oversized_item_goes_alone():
    assert run("groups_by_size(range(5), 2)") == [[0, 1], [2, 3], [4]]
    big = "x" * 40
    groups = run("groups_by_tokens(xs, 2)", xs=["a", "b", "c", big, "", "d"])
    assert groups == [["a", "b"], ["c"], [big], ["", "d"]]
    assert kind_raised_by("groups_by_size([1], 0)") == "ValueError"


def test_a_caught_error_hides_the_engines_notes():
    inner = {"kind": "A", "message": "m", "step": "s", "file": "f", "line": 1, "violation": None}
    error = inner | {"causes": [1], "errors": [inner | {"transient": True}]}
    assert run("public_error(e)", e=error) == inner | {"errors": [inner | {"errors": []}]}


def test_patterns_are_searched_for_and_bad_text_is_a_value_error():
    assert run(r"[matches('\\d', 'a1'), matches('^1', 'a1')]") == [True, False]
    for source in ("matches('(', '')", "parse_json('{')", "parse_json('9' * 20)"):
        assert kind_raised_by(source) == "ValueError"


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [(r"^a$", "a\n", False), (r"(?i)É\b", "café", True), (r"\p{Greek}", "λ", True), ("", "", True)],
)
def test_patterns_are_rusts(pattern, text, found):
    assert run("matches(p, t)", p=pattern, t=text) is found


def test_a_pattern_that_would_backtrack_is_refused_with_the_reason():
    with pytest.raises(ValueError, match=r'bad pattern "a\(\?=b\)": look-around'):
        run("matches('a(?=b)', 'ab')")


@pytest.mark.parametrize(
    ("pattern", "size"),
    [(r"a\.[b-z]", 3), (r"\d{3}-\d{2,4}", 8), (r"x(ab{10}){5,}", 56), (r"[{(]\x{100}", 2)],
)
def test_the_size_of_a_pattern_has_its_repeats_written_out(pattern, size):
    assert compile_pattern(pattern).size == size


def test_a_value_weighs_the_same_whether_or_not_its_parts_are_shared():
    shared = [[{"key": ["text", 1]}] * 50] * 50 + [["other"]]
    apart = json.loads(json.dumps(shared))
    total = limits.weight(apart)
    assert limits.weight(shared, most=total) == total == 2500 * 71 + 52 * 16 + 5
    with pytest.raises(Fault, match="too large"):
        limits.weight(shared, most=total - 1)


def test_work_well_above_real_use_is_allowed():
    assert run("len([x for x in xs if -x in xs])", xs=list(range(3000))) == 1
    assert run("any(a == b for a in xs for b in xs)", xs=list(range(10**5))) is True
