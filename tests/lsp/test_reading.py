"""Hover, definitions and completion."""

import pytest

from flowc.compiler.checker import rules
from flowc.compiler.checker.calling import waits
from flowc.dsl.grammar import grammar
from flowc.lsp import completing
from flowc.lsp.built_ins import BUILT_INS

HELPER = '''
from dataclasses import dataclass

@dataclass
class Page:
    """What was fetched."""
    title: str

def fetch(url: str) -> Page:
    """Gets a <b>page</b>."""
'''
PRELUDE = """from helper import fetch, Page
from std import calculator
from "lib.flow" import greet as hello
# Someone who has signed up.
type User {
  name: str with doc="As they wrote it."
  age: int
}
agent writer {
  role = "A poet"
  tools = [calculator]
}
"""
MACHINE = "machine with max=3 {\n    state draft { goto %s }\n    state done { goto end }\n  }"


@pytest.fixture
def body(editor):
    editor.write("helper.py", HELPER)
    editor.write("lib.flow", '\nflow greet(who: str) -> str {\n  "Says hello."\n  return who\n}\n')
    return lambda text: editor.type(
        f"{PRELUDE}flow main(user: User, n: int | None) {{\n  {text}\n}}\n"
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a‸ges = [user.age]", ["ages: list[int]"]),
        ("if n is not None { return ‸n }", ["n: int\n"]),
        ('return "Dear {user.na‸me}"', ["name: str", "As they wrote it."]),
        ('hel‸lo("x")', ["flow hello(who: str) -> str", "Says hello."]),
        ('hello(w‸ho="x")', ["who: str"]),
        ('fe‸tch("x")', ["tool fetch(url: str) -> Page", r"Gets a \<b>page\</b>."]),
        (
            "u: Us‸er = user",
            ["type User {\n  name: str\n  age: int\n}", "Someone who has signed up."],
        ),
        ('wri‸ter("x")', ["agent writer", "A poet"]),
        ('fetch("x") with ret‸ry=2', ["retry: int"]),
        ('app‸rove("x")', ["approve(prompt) -> bool", "yes or no"]),
        ('return "{le‸n(user.name)}"', ["len(...)", "As in Python."]),
        ('}\ntest "t" {\n  mock(a‸sk, "x")', ["ask(prompt)"]),
        ("no‸w()\n}\nflow now() {", ["flow now()"]),
        ("x = = 1\n  return us‸er", ["user: User"]),
        ("if n == {\n    return us‸er\n  }", ["user: User"]),
    ],
)
def test_hover(body, text, shown):
    hover = body(text).hover()
    assert all(part in hover for part in shown), hover


@pytest.mark.parametrize(
    ("text", "file", "line"),
    [
        ("x = 1\n  x = 2\n  return ‸x", "main.flow", "x = 1"),
        ("x = 1\n  return [‸x for x in [2]]", "main.flow", "x in [2]]"),
        ('return "{us‸er}"', "main.flow", "user: User, n: int | None) {"),
        ("return user.a‸ge", "main.flow", "age: int"),
        (MACHINE % "do‸ne", "main.flow", "done { goto end }"),
        ('hel‸lo("x")', "lib.flow", "greet(who: str) -> str {"),
        ('hello(wh‸o="x")', "lib.flow", "who: str) -> str {"),
        ('fet‸ch("x")', "helper.py", "def fetch(url: str) -> Page:"),
        ('fetch("x").ti‸tle', "helper.py", "class Page:"),
        ('ask("x", tools=[wri‸ter])', "main.flow", "writer {"),
    ],
)
def test_definition(body, text, file, line):
    assert body(text).definition() == (file, line)


def test_definition_of_what_a_string_or_std_names(body, editor):
    assert body('calcu‸lator("1")').definition()[0] == "arithmetic.py"
    editor.type('tool get(url: str) {\n  python = "helper:fe‸tch"\n}')
    assert editor.definition() == ("helper.py", "def fetch(url: str) -> Page:")
    assert editor.type('from "li‸b.flow" import greet').definition()[0] == "lib.flow"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("return user.‸", {"name", "age"}),
        ("return user.na‸", {"name", "age"}),
        ('return "Dear {user.‸}"', {"name", "age"}),
        ('return "Dear {user.‸"', {"name", "age"}),
        ('return hello("Dear {user.‸', {"name", "age"}),
        ('return """\n    Dear {user.‸}\n  """', {"name", "age"}),
        ("if user.‸", {"name", "age"}),
        ("x = = 1\n  return [u.‸ for u in [user]]", {"name", "age"}),
        ('return fetch("x").‸', {"title"}),
        ('fetch("x") with ‸', set(rules.STEP)),
        ('fetch("x") with retry=1, ‸', set(rules.STEP) - {"retry"}),
        ("loop with ‸", set(rules.CAP)),
        ("ys = map x in [1] with ‸ {\n    yield x\n  }", set(rules.MAP)),
        (MACHINE % "‸", {"draft", "done", "end"}),
        ("# user.‸", set()),
        ('return "user.‸"', set()),
    ],
)
def test_exactly_these_are_offered(body, text, words):
    assert set(body(text).completions()) == words


@pytest.mark.parametrize(
    ("text", "some", "none"),
    [
        ("‸", "user hello if machine len ask", "flow retry mock"),
        ('}\ntest "t" {\n  mo‸', "mock calls assert main", "user"),
        ("total = 1\n  return to‸", "total user True", "machine"),
        ("hello(‸)", "who user", "retry"),
        ('writer("x", ‸', "expect context", "who"),
        ("return User(age=1, ‸)", "name", "who"),
        ("x: ‸ = 1", "User Page str", "hello user"),
        ("user.name.‸", "upper split", "age"),
        ("for x ‸", "in", "user"),
        ("}\nagent critic {\n  ‸", "role tools max_turns", "user base_url"),
        ("}\nagent critic {\n  tools = [‸]", "fetch hello", "User"),
        ("}\nmodel fast {\n  na‸", "name base_url", "role"),
        ("}\nfl‸\nflow other() {", "flow agent policy", "return"),
        ('}\nfrom "lib.flow" import ‸\nflow other() {', "greet", "user"),
        ("}\nfrom std import ‸\nflow other() {", "web_search", "greet"),
    ],
)
def test_among_those_offered(body, text, some, none):
    words = set(body(text).completions())
    assert words >= set(some.split())
    assert not words & set(none.split())


def test_a_completion_shows_its_type(body):
    assert body("return user.‸").completions() == {"name": "str", "age": "int"}
    assert body("return ‸").completions()["uuid"] == "uuid() -> str"


def test_every_built_in_step_is_described_with_its_parameters():
    for name, step in waits.BUILT_IN.items():
        assert all(parameter in BUILT_INS[name].header for parameter in step.parameters.fields)


def test_every_keyword_of_the_grammar_can_be_offered():
    lists = [
        completing.DECLARATIONS,
        completing.STATEMENTS,
        completing.VALUES,
        completing.CONNECTIVES,
    ]
    keywords = {it.pattern.value for it in grammar().terminals if it.pattern.value.isidentifier()}
    assert keywords - set(" ".join(lists).split()) == set()
