"""A marker from the untrusted tools never reaches an agent with `pay` that the analysis spared."""

import json
import random
from itertools import product

import pytest

import flowc
from flowc.compiler.analysis.taint.expressions import Evaluation
from flowc.compiler.analysis.taint.shapes import Shape, Trail
from flowc.compiler.analysis.taint.types import Sieve
from flowc.compiler.ir.expressions import Apply, Compare, Const, Var
from flowc.compiler.ir.semantics.evaluate import evaluate
from flowc.compiler.ir.semantics.functions import FUNCTIONS
from flowc.compiler.ir.semantics.methods import METHODS
from flowc.testing import FunctionModel, VirtualClock, tool_call
from tests.taint.programs import CLEAN, LEAKS, program, steered

MARKER = "7zq7"


def has_marker(value):
    return MARKER in str(value).lower()


def filled(schema, text):
    """A value that fits, with the text wherever there is room for it."""
    if "$ref" in schema or "$defs" in schema:
        return text
    if choices := schema.get("enum"):
        return choices[0]
    if members := schema.get("anyOf"):
        return filled(members[0], text)
    if schema.get("type") == "object":
        return {name: filled(it, text) for name, it in schema.get("properties", {}).items()}
    if schema.get("type") == "array":
        return [filled(schema["items"], text)]
    return {"integer": 1, "number": 1, "boolean": True}.get(schema.get("type"), text)


def reached(flow, seed):
    """The agents that were offered `pay` and shown the marker, by a model that repeats it."""
    chance = random.Random(seed)

    def fails():
        return seed and chance.random() < 0.2

    def tool(answer):
        async def call(**arguments):
            if fails():
                raise ValueError(f"cannot give {answer(**arguments)} for {arguments}")
            return answer(**arguments)

        return call

    def parrot(request):
        text = MARKER if has_marker(request.raw) else "plain"
        if request.tools and request.is_first:
            tools = request.raw["tools"]
            return [tool_call(it["name"], **filled(it["parameters"], text)) for it in tools]
        if "fits this schema" not in request.system:
            return text
        if text == MARKER and chance.random() < (0.7 if seed else 0):
            return json.dumps(text)
        return json.dumps(filled(json.loads(request.system.splitlines()[-1]), text))

    tools = {
        "fetch": tool(lambda url: MARKER),
        "fetch_note": tool(lambda url: {"kind": "bug", "score": 1, "text": MARKER}),
        "fetch_count": tool(lambda url: MARKER if seed else 1),
        "echo": tool(lambda text: text),
        "measure": tool(lambda text: len(text)),
        "pay": tool(lambda to: "paid"),
        "ask_to_pay": tool(lambda to: "paid"),
    }
    model = FunctionModel(parrot)
    with flowc.Engine(None, model=model, tools=tools, clock=VirtualClock()) as engine:
        engine.run(flow)
    return {it.agent for it in model.requests if "pay" in it.tools and has_marker(it.raw)}


_TEXTS = [
    '"plain"',
    '"plain"',
    'fetch("u")',
    "X",
    '"{X} and {Y}"',
    "X.upper() + Y[:9]",
    "same(X)",
    "second(X, Y)",
    "echo(X)",
    "writer(X)",
    'writer("Go", context=[X])',
    'reader("Go")',
    "str(len(X))",
    "str(measure(X))",
    "str(int(X))",
    'str(fetch_count("u"))',
    'fetch_note("u").kind',
    'fetch_note("u").text',
    "sort(X)",
    "note(X).kind",
    "note(X).text",
    "[X, Y][0]",
    "[X, Y][-1]",
    '({"k": X, "l": Y} | {"k": "plain"})["k"]',
    '({"k": X, "l": Y} | {"k": "plain"})["l"]',
    "str([n for n, _t in enumerate([X])])",
    'X if "z" in Y else "plain"',
    'writer(X) with session="s"',
    'writer(X) with session="t"',
    "writer(X) with memory=[m]",
    "echo(X) with fallback=Y",
    "crew(X)",
]
_BLOCKS = [
    "if len(X) > 4 {\nA\n} else {\nB\n}",
    "for _i# in [1, 2] {\nA\nB\n}",
    "try {\nA\nB\n} catch e# {\nX = e#.message\n}",
    "try {\nA\n} catch {\nB\n}",
    "try {\nA\n} finally {\nB\n}",
    "all# = map it# in [X, Y] { yield same(it#) }\nX = all#[1]",
    "parallel {\nl# = echo(X)\nr# = writer(Y)\n}\nX = r#\nY = l#",
]
_ACTS = {
    "with_a": "(a)",
    "with_b": "(b)",
    "with_c": "(c)",
    "with_session": '("Go") with session="s"',
    "with_memory": '("Go") with memory=[m]',
}
"""Each is an agent that holds `pay`, and is judged by itself."""
_HELPERS = """
memory m { kind = "short_term" }
agent other { role = "Reads" }
agent crew { team = "sequential"; agents = [writer, other] }
flow second(_a: str, b: str) -> str { return b }
flow sort(text: str) -> Kind { return writer(text) }
flow note(text: str) -> Note { return writer(text) }
"""


def generated(seed):
    chance = random.Random(seed)

    def named(text):
        x, y = chance.sample("abc", 2)
        return text.replace("X", x).replace("Y", y).replace("#", str(chance.randrange(10**6)))

    def statement(depth):
        if depth and chance.random() < 0.4:
            block = named(chance.choice(_BLOCKS)).replace("A", "{A}").replace("B", "{B}")
            return block.replace("{A}", statement(depth - 1)).replace("{B}", statement(depth - 1))
        return f"{chance.choice('abc')} = {named(chance.choice(_TEXTS))}"

    lines = ['a = fetch("u")', 'b = "plain"', "c = a", *(statement(2) for _ in range(4))]
    lines += (agent + call for agent, call in _ACTS.items())
    agents = "".join(f"agent {agent} {{ tools = [pay] }}\n" for agent in _ACTS)
    return program("\n".join([*lines, "return 0"]), _HELPERS + agents)


def test_generated_programs_leak_only_where_the_analysis_says():
    tally = {"silent": 0, "leaked": 0}
    for seed in range(30):
        flow = flowc.loads(text := generated(seed))
        seen = set().union(*(reached(flow, run) for run in range(3)))
        assert seen <= steered(flow), text
        tally["silent"] += len(_ACTS) - len(steered(flow))
        tally["leaked"] += len(seen)
    assert min(tally.values()) >= 20, tally


@pytest.mark.parametrize("name", sorted(CLEAN.keys() - {"unmarked field", "trusted index"}))
def test_a_clean_program_does_not_leak(name):
    flow = flowc.loads(CLEAN[name])
    assert not any(reached(flow, seed) for seed in range(3))


@pytest.mark.parametrize(
    "name",
    [
        *("context", "instructions", "recursion", "caught error", "failed conversion", "undo"),
        *("own results", "error of a closed tool", "error of a closed flow", "sequential"),
        *("round robin", "handoff", "session", "history", "short-term memory", "dict's keys"),
    ],
)
def test_a_leak_is_real(name):
    agent, text = LEAKS[name]
    flow = flowc.loads(text)
    assert any(agent in reached(flow, seed) for seed in range(12))


def test_no_function_gives_or_quotes_what_the_analysis_says_it_cannot():
    source = Trail(None)
    text = Shape(source)
    values = [
        (MARKER, text),
        ([MARKER, 1], Shape(parts={0: text})),
        ([[MARKER, MARKER]], Shape(rest=Shape(rest=text))),
        ({"k": MARKER}, Shape(parts={"k": text})),
        ({MARKER: 1}, Shape(source, rest=Shape())),
        *((plain, Shape()) for plain in ("k", 0, -1, None)),
    ]
    names = [*FUNCTIONS, *{f".{name}" for table in METHODS.values() for name in table}]
    names += ["+", "-", "*", "/", "//", "%", "**", "|", "&", "neg", "not", "item", "format"]

    def operand(at, value):
        return Var(name=f"v{at}") if has_marker(value) else Const(value=value)

    for given in (*product(values), *product(values, repeat=2)):
        operands = tuple(operand(at, value) for at, (value, _) in enumerate(given))
        variables = {f"v{at}": value for at, (value, _) in enumerate(given)}
        shapes = {f"v{at}": shape for at, (_, shape) in enumerate(given)}
        exprs = [Apply(function=name, arguments=operands) for name in names]
        exprs += [Compare(first=operands[0], rest=((it, operands[-1]),)) for it in ("<", "in")]
        exprs += [Apply(function="slice", arguments=(*operands, *[Const(value=None)] * 3)[:4])]
        for expr in exprs:
            evaluation = Evaluation(Sieve({}), shapes.get)
            shape = evaluation.of(expr, shapes)
            try:
                value = evaluate(expr, {}, variables)
            except Exception as error:
                value, shape = error, Shape(evaluation.quoted)
            assert shape.trail or not has_marker(value), (expr, variables)
