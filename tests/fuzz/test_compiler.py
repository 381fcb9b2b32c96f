"""Whatever the source, the compiler gives a diagnostic, or IR that prints, loads again and runs."""

import re

import pytest
from hypothesis import note
from hypothesis import strategies as st

import flowc
from flowc.compiler.ir.loading import load_module
from flowc.dsl.parse_tree import MAX_DEPTH
from tests.fuzz.fuzzing import (
    CHANCES,
    EVERYTHING,
    EXAMPLES,
    IN_THE_DOCS,
    assert_prints,
    fuzz,
    no_hang,
    status_of,
)

TOKEN = re.compile(r'#.*|^(?:from|import) .*|"[^"\n{]*"|\w+|[-=!<>+*]=|->|\s+|.', re.MULTILINE)
"""An import is one token, so that no damage makes it name some other module."""
VALUES = [
    *("0", "-1", "1.5", "1e308", "9223372036854775807", "0s", "None", "True", '""', '"{"', "[]"),
    *("{}", "[[]]", '{"a": 1}', "main", "main()", "str", "len", "(1 / 0)", "(1, 2)", "uuid()"),
    *("list[int]", "Any", "_", "end", "(lambda x: x)", "[x for x in []]", r'r"(?=a)"', '"a{9}"'),
]
STATEMENTS = [
    *("break", "continue", "return", "yield 1", "goto end", 'fail "x"', "assert False", "do { }"),
    *("parallel { }", "x = race { }", "machine { }", "loop with max=1 { }", "match 1 { }"),
]


def kind_of(token):
    if token.isspace() or token.startswith(("#", "from ", "import ")):
        return None
    return "word" if token[0].isalnum() or (token[0] == '"' and token[1:]) else "mark"


def damaged(text, chance):
    """Mostly swaps like for like, so that most of the results get past the parser."""
    for _ in range(chance.randint(1, 2)):
        tokens = TOKEN.findall(text)
        at = chance.choice([index for index, token in enumerate(tokens) if kind_of(token)])
        alike = [token for token in tokens if kind_of(token) == kind_of(tokens[at])]
        lines = text.split("\n")
        line, other = chance.randrange(len(lines)), chance.choice(lines)
        way = chance.choice(["swap", "value", "value", "drop", "cut line", "copy line", "add line"])
        if way.endswith("line"):
            added = other if way == "copy line" else chance.choice(STATEMENTS)
            lines[line : line + 1] = [] if way == "cut line" else [lines[line], added]
            text = "\n".join(lines)
        else:
            tokens[at] = chance.choice({"swap": alike, "value": VALUES, "drop": [""]}[way])
            text = "".join(tokens)
    return text


def compiled(text, folder="."):
    """The flow, or else None after a readable diagnostic."""
    try:
        flow = flowc.loads(text, folder=folder)
    except flowc.CompileError as error:
        diagnostics = error.diagnostics
    else:
        assert_prints(flow)
        assert load_module(flow.ir.model_dump_json()).hash() == flow.ir.hash()
        return flow
    assert any(diagnostic.severity == "error" for diagnostic in diagnostics)
    assert all(str(diagnostic).replace("\n", "").isprintable() for diagnostic in diagnostics)
    return None


def test_the_material_compiles_before_it_is_damaged():
    assert status_of(compiled(EVERYTHING)) == "completed"
    assert all(flowc.loads(text, folder=folder).ir.flows for text, folder in EXAMPLES)
    assert len(EXAMPLES) > 5 < len(IN_THE_DOCS)


@fuzz(200, st.sampled_from(EXAMPLES + IN_THE_DOCS), CHANCES)
def test_a_damaged_example(example, chance):
    note(text := damaged(example[0], chance))
    with no_hang():
        compiled(text, folder=example[1])


@fuzz(120, CHANCES)
def test_a_damaged_program_that_still_compiles_runs(chance):
    note(text := damaged(EVERYTHING, chance))
    with no_hang():
        if flow := compiled(text):
            assert status_of(flow) in ("completed", "failed", "waiting", "refused")


SLOT_PIECES = [
    *"{{{}}}:!'\"\\ \n.,<^#0é",
    *("n", "text", "xs", "xs[0]", ".2f", ">9", "99999999999", "{n}", "{n:", "c", "%", "=", "!r"),
    *("\\n", "\\u00e9", "\\ud800", "\\N{DASH}", '"a": ', "len(", ")", " if n else ", "uuid()"),
]


@fuzz(200, st.lists(st.sampled_from(SLOT_PIECES), max_size=7), st.sampled_from(['"', "'", '"""']))
def test_a_template(pieces, quote):
    header = 'flow main(n: int = 55296, text: str = "{{n}}", xs: Any = [1.5]) -> Any'
    note(text := f"{header} {{\n  return {quote}{''.join(pieces)}{quote}\n}}")
    with no_hang():
        if flow := compiled(text):
            assert status_of(flow) in ("completed", "failed")


@fuzz(
    150, st.binary(max_size=40), st.integers(0, len(EVERYTHING)), st.sampled_from(["flow", "json"])
)
def test_a_file_with_stray_bytes(tmp_path_factory, stray, at, suffix):
    path = tmp_path_factory.getbasetemp() / f"stray.{suffix}"
    path.write_bytes(EVERYTHING.encode()[:at] + b"\xff" + stray)
    with no_hang(), pytest.raises((flowc.CompileError, flowc.Refused), match=r"UTF-8|not JSON"):
        flowc.load(path)


def nested(opening, middle, closing, levels):
    return opening * levels + middle + closing * levels


DEEPEST = MAX_DEPTH - 8
DEEP = {
    "lists": "return " + nested("[", "n", "]", DEEPEST),
    "dicts": "return " + nested('{"a": ', "n", "}", DEEPEST // 2),
    "constants": "return " + nested("[", "1", "]", DEEPEST),
    "sums": "return n" + " + n" * DEEPEST,
    "comparisons": "return " + nested("(any_ == ", "n", ")", DEEPEST // 2),
    "calls": "return " + nested("abs(", "n", ")", DEEPEST // 2),
    "choices": "return " + "0 if n < 0 else " * DEEPEST + "n",
    "comprehensions": "return " + nested("[", "n", " for _ in [1]]", DEEPEST // 2),
    "clauses": "return [n" + " for _ in [1]" * DEEPEST + "]",
    "elifs": "if n < 0 { }" + " elif n < 0 { }" * DEEPEST + "\nreturn n",
    "blocks": nested("do {", "n = 2", "}", DEEPEST // 2) + "\nreturn n",
    "tries": nested("try {", "n = 2", "} finally { }", DEEPEST // 2) + "\nreturn n",
    "loops": nested("for _ in [1] {", "n = 2", "}", DEEPEST // 2) + "\nreturn n",
    "types": f"x: {nested('list[', 'int', ']', DEEPEST)} = any_\nreturn x",
}


@pytest.mark.parametrize("shape", DEEP)
def test_the_deepest_source_gets_through_every_stage(shape):
    with no_hang():
        flow = flowc.loads(f"flow main(n: int = 1, any_: Any = []) -> Any {{\n{DEEP[shape]}\n}}")
        assert_prints(flow)
        assert load_module(flow.ir.model_dump_json()).hash() == flow.ir.hash()
        assert status_of(flow) == "completed"


def chain(first, link, length=1500):
    return "\n".join([first, *(link.format(n=n, m=n - 1) for n in range(1, length))])


LONG = {
    "clauses": "flow main() -> Any { return [1" + " for _ in [1]" * 2000 + "] }",
    "constants": chain("C0 = 1", "C{n} = [C{m}]") + "\nflow main() -> Any { return C1499 }",
    "constants, last first": "\n".join(reversed(chain("C0 = 1", "C{n} = C{m}").split("\n"))),
    "doubled constants": chain("C0 = 1", "C{n} = [C{m}, C{m}]", 60)
    + "\nflow main() -> Any { return C59 }",
    "aliases": chain("type T0 = int", "type T{n} = list[T{m}]")
    + "\nflow main(x: T1499 = []) -> Any { return x }",
    "records": chain("type T0 { a: int }", "type T{n} {{ a: T{m} | None; b: T{m} | None }}", 400)
    + "\nflow main(x: T399 | None = None) -> Any { return x }",
    "inferred types": chain("flow main() -> Any { x0 = uuid()", "x{n} = [x{m}]")
    + "\nreturn x1499 }",
    "doubled types": chain(
        "flow main() -> Any { x0 = uuid()", 'x{n} = {{"a": x{m}, "b": x{m}}}', 60
    )
    + "\nreturn len(x59) }",
}


@pytest.mark.parametrize("shape", LONG)
def test_depth_that_is_spread_over_many_lines(shape):
    with no_hang():
        if flow := compiled(LONG[shape]):
            assert status_of(flow) in ("completed", "failed", "refused")


@pytest.mark.parametrize(
    "source",
    [
        'flow main(a: str = "λ") -> bool { return matches(PATTERN, a) }',
        'type T { a: str with pattern=PATTERN }\nflow main() -> T { return T(a="λ") }',
    ],
)
def test_the_compiler_takes_the_patterns_that_a_run_does(source):
    assert status_of(compiled(source.replace("PATTERN", r'r"\p{Greek}\z"'))) == "completed"
    with pytest.raises(flowc.CompileError, match="not a valid pattern: look-around"):
        flowc.loads(source.replace("PATTERN", '"(?=a)"'))
