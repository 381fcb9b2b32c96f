from pathlib import Path

import pytest

from flowc.dsl import syntax
from flowc.dsl.parser import parse
from flowc.dsl.python.trees import walk
from flowc.dsl.source import Source, read_source
from flowc.dsl.unparse import unparse

EXAMPLES = Path(__file__).parents[2] / "examples"


def parsed(text):
    return parse(Source("text", f"value = {text}")).declarations[0].value


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - c) * -d ** (e + 1) - (-2) ** 2",
        "(a or b) and not (c and d) or (e or f)",
        "(a < b) == (not c) not in d",
        "(a if b else c) if (d if e else f) else g",
        "sorted(xs, key=lambda x: x.at)[1:-1:2][:n]",
        "{k: [y for y in v if y] for (k, (v, w)) in pairs}",
        "any(x for x in xs) | ({1: 2}.get(1) & 3 << 1)",
        "dict[str, list['a' | None]]",
        "'it\\'s {{not}} \"{name:>8}\" {d['k']} {(', '.join(xs))} {({'a': 1})}\\n\\\\ é'",
        "1e+100 + 0.1",
    ],
)
def test_the_text_parses_to_the_same_tree(text):
    assert parsed(unparse(parsed(text))) == parsed(text)


def test_only_the_brackets_that_are_needed_are_written():
    assert unparse(parsed('((turns > 3) or ("END" in (said[-1]).text))')) == (
        "turns > 3 or 'END' in said[-1].text"
    )


def test_every_call_in_the_examples_parses_to_the_same_tree():
    files = [parse(read_source(path, path.name)) for path in EXAMPLES.rglob("*.flow")]
    nodes = walk([(file.declarations, file.tests) for file in files])
    calls = [node for node in nodes if isinstance(node, syntax.Call) and "$item" not in repr(node)]
    assert len(calls) > 100
    assert [call for call in calls if parsed(unparse(call)) != call] == []
