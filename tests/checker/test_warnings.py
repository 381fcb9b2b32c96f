"""A line that ends in `#? CODE word...` must be warned of so, and no other line may be."""

import json
import re

import pytest

import flowc
from tests.checker.checking import checked, errors_in

TOOLS = """
tool fetch(what: str) -> str
tool log(line: Any)
"""


def assert_warnings_as_marked(text, **options):
    marks = [
        (number, *found[1].split())
        for number, line in enumerate(text.split("\n"), 1)
        for found in re.finditer(r"#\?([^#]*)", line)
    ]
    warnings = flowc.loads(text + TOOLS, **options).warnings
    shown = "\n".join(map(str, warnings))
    assert [(it.span.line, it.code) for it in warnings] == [mark[:2] for mark in marks], shown
    for warning, (_, _, *words) in zip(warnings, marks, strict=True):
        assert all(word in f"{warning.message} {warning.help}" for word in words), shown


def in_main(body):
    return f"flow main(x: str, n: int) -> Any {{\nlog([x, n])\n{body}\n}}"


@pytest.mark.parametrize(
    "body",
    [
        'page = fetch("a")  #? W0104 `page` drop',
        'ok = approve("Go?")  #? W0104 `ok`\nlog(1)',
        'verdict: bool = ask("Is it?")  #? W0104 `_verdict`',
        "total = 0  #? W0104\nfor i in range(3) { total += i }",
        "y = 1  #? W0104\ny = 2",
        'fetch_ = fetch("a")  #? W0104\nreturn {"fetch_": 1}.fetch_',
        'what = 1  #? W0104\nreturn fetch(what="a")',
        "ys = map i in [1] { yield i }  #? W0104 `ys`",
        "return map i in [1] {\ny = i  #? W0104\nyield i\n}",
        '_page = fetch("a")\n_ = fetch("b")',
        'y = 1\nreturn "{y}"',
        "a, b = [1, 2]\nreturn a",
        "for i in range(3) { log(1) }",
        "try { log(1) } catch e { log(2) }",
        "loop tries with max=2 { log(1) }",
        "done = map i in [1] { log(i) }",
        'first = race { fetch("a"); fetch("b") }',
        'order = fetch("a") with undo=log(order)',
        'parallel {\na = fetch("a")\nlog(1) with after=[a]\n}',
        'pause = 2\nreturn fetch("a") with timeout=pause',
        "y = 0\nloop with max=2 { log(y); y = 1 }",
        "y = 1\nreturn sorted([1], key=lambda it: it + y)",
        "y = 1\nmachine with max=2 { state a { goto end if y; goto a } }",
    ],
)
def test_variables(body):
    assert_warnings_as_marked(in_main(body))


@pytest.mark.parametrize(
    "text",
    [
        "flow main(a: int, b: int) -> int { return a }  #? W0104 `b` `main`",
        "flow main(_b: int) -> int { return 1 }",
        "flow main(b: int) { }",
        "flow main(b: int) -> int with timeout=b { return 1 }",
        "flow main(reason: str) -> int with approve=True { return 1 }",
        "flow handler(task: str) -> str { return 'no' }\nagent a { tools = [handler] }",
        "flow f(b: int) -> int { return 1 }  #? W0104\ntest 'a' { mock(f, 2); assert f(1) == 2 }",
        "flow main() { }\ntest 'a' {\nresult = main()  #? W0104\n}",
        "RATE = 1\ntype T = str\nagent a { }\nflow other() { }\nflow main() { }",
        "from std import calculator  #? W0104 `calculator` imported\nflow main() { }",
        "from std import calculator as sums  #? W0104 `sums`\nflow main() { }",
        "from std import calculator as calculator\nflow main() { }",
        "from std import calculator as _sums\nflow main() { }",
        "from std import calculator\nagent a { tools = [calculator] }",
        "from std import calculator\ntest 'a' { mock(calculator, 1) }",
    ],
)
def test_parameters_imports_and_declarations(text):
    assert_warnings_as_marked(text)


def test_a_file_may_import_for_the_sake_of_others(tmp_path):
    gathering = 'from "types.flow" import T'
    (tmp_path / "types.flow").write_text("type T = str")
    (tmp_path / "all.flow").write_text(f"{gathering}\nflow f(task: str) -> int {{ return 1 }}")
    assert checked(gathering, tmp_path).warnings == ()
    assert_warnings_as_marked(
        'from "all.flow" import T\nflow main() -> T { return "" }', folder=tmp_path
    )


def test_a_policy_is_used_and_uses_what_it_names(tmp_path):
    (tmp_path / "rules.flow").write_text("policy thrift { max_model_calls = 0 }")
    (tmp_path / "house.flow").write_text('from "rules.flow" import thrift\nRATE = 1')
    text = """from std import calculator
        from "rules.flow" import thrift
        from "house.flow" import RATE
        policy care { never = [calculator] }
        flow main() { }"""
    assert_warnings_as_marked(text, folder=tmp_path)


def test_the_bodies_of_an_imported_file_are_looked_at(tmp_path):
    (tmp_path / "lib.flow").write_text("flow f() { if 1 { y = 2 } }")
    warnings = checked('from "lib.flow" import f\nflow main() { f() }', tmp_path).warnings
    assert [(it.span.source.name, it.code) for it in warnings] == [
        ("lib.flow", "W0105"),
        ("lib.flow", "W0104"),
    ]


def test_an_import_may_be_for_an_agent_file(tmp_path):
    agent = {"tools": ["calculator"], "role": "Mind the { calculator }"}
    (tmp_path / "crew.json").write_text(json.dumps({"version": 1, "agents": {"clerk": agent}}))
    text = """from std import calculator
        from "crew.json" import clerk
        flow main() -> str { return clerk("Add") }"""
    assert_warnings_as_marked(text, folder=tmp_path)


@pytest.mark.parametrize(
    "body",
    [
        'if "x" { log(1) }  #? W0105 true',
        "if n { log(1) } elif [] { log(2) }  #? W0105 false",
        'if "Is {x} urgent?" { log(1) }  #? W0105 `ask`',
        'if x == "a" or "b" { log(1) }  #? W0105 true in',
        'return x == "a" or "b"  #? W0105 in',
        "if n != 1 or 2 { log(1) }  #? W0105 not",
        "if n and not None { log(1) }  #? W0105 false",
        "if 1 == 2 { log(1) }  #? W0105 same",
        "loop with max=2 { log(1) } until True  #? W0105 true",
        "machine with max=2 { state a { goto end if 1; goto a } }  #? W0105",
        "return 1 if 0 else 2  #? W0105 false",
        'return [i for i in [1] if "i"]  #? W0105',
        'assert (n > 1, "too few")  #? W0105 brackets',
        'return x or "none"',
        'return n == 1 and "one" or "many"',
        'if (x or "a") == "a" { log(1) }',
        'if "{x}" { log(1) }',
        "if [*range(n)] { log(1) }",
        "if n { assert False }\nassert 1 < 2",
    ],
)
def test_conditions(body):
    assert_warnings_as_marked(in_main(body))


def test_a_named_constant_is_a_switch():
    assert_warnings_as_marked("DEBUG = False\n" + in_main("if DEBUG or not DEBUG { log(1) }"))


@pytest.mark.parametrize(
    "body",
    [
        'return "Dear { x }"  #? W0106 `{x}` `{{',
        'return "{n}: { x} and { n:.2f }"  #? W0106 `{x}` #? W0106 `{n:.2f}`',
        'y = {"a": 1}\nlog(y)\nreturn "{ y.a }"  #? W0106 `{y.a}`',
        'return """\n  One\n  { x }  #? W0106\n"""',
        'return ["{ i }" for i in [1]]  #? W0106',
        'for i in [1, 2] { x = x + "{ i }" }  #? W0106',
        'return "{ other }"',
        'return "{ fetch }"',
        'y = "{ y }"\nreturn y',
        'log([i for i in [1]])\nreturn "{ i }"',
        'return "{{ x }}"',
        'return r"{ x }"',
        'return "a" r"{ x }"',
        """return '{"a": { x }}'""",
        'return "query { user { x } }"',
        'return "{ x, n }"',
    ],
)
def test_spaced_slots(body):
    assert_warnings_as_marked(in_main(body))


def test_a_spaced_slot_is_marked_where_it_stands():
    text = 'TEAM = "ops"\nagent a { role = "One of { TEAM }." }'
    [warning] = checked(text).warnings
    span = warning.span
    assert text.split("\n")[1][span.column - 1 : span.end_column - 1] == "{ TEAM }"


def test_a_name_in_a_spaced_slot_is_not_called_unused_too():
    assert_warnings_as_marked('flow main(x: str) -> str { return "{ x }" }  #? W0106')


def test_errors_come_without_warnings():
    errors = errors_in("flow main(a: int) { total = 1; if 1 { return totl } }")
    assert [error.code for error in errors] == ["E0100"]


def test_a_builder_has_none_of_these():
    debug = False

    @flowc.flow
    def main(f, name: str, spare: int) -> str:
        f.ask("Unread { name }")
        with f.if_(debug):
            f.sleep(1)
        return name

    assert main.warnings == ()
