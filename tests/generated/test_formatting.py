"""However a program is laid out, formatting keeps its meaning and its comments, and settles."""

from random import Random
from unittest import mock

import pytest
from hypothesis import assume, given

import flowc
from flowc.dsl.formatting import formatted, layout
from flowc.dsl.parse_tree import extent
from flowc.dsl.reader import Reader
from flowc.dsl.source import source_of
from tests.generated.programs import cases
from tests.generated.scrambling import scrambled
from tests.support.soak import SCALE, SEED, examples
from tests.support.written_flows import (
    CONFORMANCE,
    EVERY_FORM,
    files_under,
    leaves,
    project_flows,
    tree_of,
)

WIDTHS = (20, 40, 60, 100)  # Narrow ones make short programs wrap.


def spellings(text):
    reader = Reader(text)
    tokens = [t for t in leaves(reader.read_file()) if t.type in ("STRING", "DOC", "NUMBER")]
    return [text[slice(*extent(token))].rstrip() for token in [*tokens, *reader.comments]]


def checked(text, width=100):
    with mock.patch.object(layout, "WIDTH", width):
        once = formatted(source_of(text, "a.flow"))
        assert formatted(source_of(once, "a.flow")) == once
    assert tree_of(once) == tree_of(text)
    assert spellings(once) == spellings(text)
    return once


def check_all(texts, rounds):
    random, kept = Random(SEED), 0
    for text in texts:
        for _ in range(rounds):
            messy = scrambled(text, random)
            if tree_of(messy):  # A few words are keywords only if the line goes on.
                checked(messy, random.choice(WIDTHS))
                kept += 1
    assert kept > len(texts) * rounds / 2


@examples(20)
@given(cases())
def test_a_generated_program_keeps_its_graph_hash(case):
    text, random = repr(case.program), Random(case.order)
    messy = scrambled(text, random)
    assume(tree_of(messy))
    tidy = checked(messy, random.choice(WIDTHS))
    assert flowc.loads(tidy).ir.hash() == flowc.loads(text).ir.hash()


def test_every_form_of_the_grammar():
    checked(EVERY_FORM)
    check_all([EVERY_FORM], rounds=30 * SCALE)


def test_the_examples_and_the_manual():
    check_all(project_flows().values(), rounds=SCALE)


@pytest.mark.skipif(not CONFORMANCE.is_dir(), reason="needs `shared` beside the checkout")
def test_the_conformance_cases():
    check_all([text for text in files_under(CONFORMANCE).values() if tree_of(text)], rounds=SCALE)
