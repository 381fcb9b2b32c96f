"""The reference pages keep up with the tables that the code is driven by."""

import re

import pytest

from flowc.cli.app import app
from flowc.compiler.checker import rules
from flowc.compiler.checker.calling import waits
from flowc.compiler.checker.coordination import styles
from flowc.compiler.ir import loading
from flowc.compiler.ir.semantics import limits, patterns
from flowc.dsl import parse_tree, source
from flowc.engine.interpreter import core
from flowc.flows.pipeline import REWRITES
from flowc.stdlib.models.providers import PROVIDERS
from tests.docs.pages import FENCE, ROOT


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def missing_from(name, words):
    """Those that no code span in the page's prose has."""
    spans = " ".join(re.findall(r"`([^`]+)`", FENCE.sub("", page(name))))
    return set(words) - set(re.findall(r"[\w-]+", spans))


def test_the_limits_are_those_in_force():
    table = page("language.md").partition("## Limits")[2].partition("\n## ")[0]
    assert [int(figure.replace(",", "")) for figure in re.findall(r"\| ([\d,]+) ", table)] == [
        source.MAX_CHARACTERS,
        parse_tree.MAX_DEPTH,
        loading.MAX_BYTES,
        loading.MAX_DEPTH,
        core.MAX_DEPTH,
        limits.MAX_ITEMS,
        limits.MAX_CHARS,
        limits.MAX_CONSTANT,
        limits.MAX_INCOMING,
        limits.MAX_DEPTH,
        limits.MAX_WEIGHT,
        limits.MAX_NESTING,
        patterns.MAX_PATTERN,
        patterns.MAX_SEARCH,
        limits.MAX_WORK,
    ]


@pytest.mark.parametrize(
    "table", ["STEP", "CAP", "PARALLEL", "MAP", "REDUCE", "FAIL", "FIELD", "AGENT", "TOOL"]
)
def test_every_option_and_property_is_described(table):
    assert missing_from("language.md", getattr(rules, table)) == set()


def test_every_team_and_strategy_is_described_with_its_properties():
    names = [name for named in styles._choices().values() for name in named]
    assert missing_from("teams.md", [*names, *styles.properties()]) == set()


def test_every_rewrite_is_described():
    assert missing_from("architecture.md", REWRITES) == set()


def test_every_built_in_step_is_described():
    assert missing_from("language.md", waits.BUILT_IN) == set()


def test_every_provider_and_model_setting_is_described():
    variables = [name for it in PROVIDERS.values() for name in (it.url_variable, it.key_variable)]
    assert missing_from("models.md", [*PROVIDERS, *variables, *rules.MODEL]) == set()


def test_every_command_and_flag_is_described():
    commands = app.commands
    words = [word for it in commands.values() for option in it.params for word in option.opts]
    flags = [word for word in words if word.startswith("-")]
    assert missing_from("cli.md", [*commands, *flags]) == set()


@pytest.mark.parametrize("name", ["architecture.md", "guarantees.md"])
def test_the_source_paths_that_a_page_names_exist(name):
    """A path starts at the top, or in a folder that its section has named."""
    stale = []
    for section in re.split(r"\n#+ ", FENCE.sub("", page(name))):
        paths = re.findall(r"`(\w+/[\w./]*|\w+\.py)`", section)
        named = [ROOT / it for it in paths]
        folders = [ROOT, *named, *(it.parent for it in named)]
        stale += [it for it in paths if not any((folder / it).exists() for folder in folders)]
    assert stale == []


def test_every_page_and_example_is_listed():
    pages = {it.name for it in ROOT.glob("docs/*.md")} - {"README.md"}
    assert pages - set(re.findall(r"\]\(([\w.-]+)\)", page("README.md"))) == set()
    examples = {it.parent.name for it in ROOT.glob("examples/*/*.py")}
    assert examples - set(re.findall(r"\]\((\w+)/", page("../examples/README.md"))) == set()
