"""The one-page language stays whole, and stays one page."""

import re

import pytest

from flowc.compiler.checker import rules
from flowc.compiler.checker.calling import waits
from flowc.compiler.checker.coordination import styles
from flowc.stdlib import std
from tests.docs.pages import ROOT

PAGE = (ROOT / "docs" / "cheatsheet.md").read_text(encoding="utf-8")
TABLES = ["STEP", "CAP", "PARALLEL", "MAP", "REDUCE", "FIELD", "ASK", "TOOL", "POLICY"]
NAMES = {
    **{table: getattr(rules, table) for table in TABLES},
    "built-in steps": waits.BUILT_IN,
    "standard tools": [name for name in std.__all__ if name.islower()],
    **styles._choices(),
}


@pytest.mark.parametrize("kind", NAMES)
def test_it_has_every_name(kind):
    assert set(NAMES[kind]) - set(re.findall(r"\w+", PAGE)) == set()


def test_it_is_short_enough_to_paste():
    assert len(PAGE) < 8_000
