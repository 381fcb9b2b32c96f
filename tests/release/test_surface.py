"""What a release makes public stays. Each file in `surface/` pins one part, a fact to a line."""

import ast
import os
import re
from importlib import import_module
from pathlib import Path

import pytest

from tests.release import other_surfaces, python_surface
from tests.release.python_surface import PUBLIC

ROOT = Path(__file__).parents[2]
PINNED = Path(__file__).with_name("surface")
PARTS = {
    "python": lambda: (it for it in python_surface.lines() if not it.startswith("flowc.events.")),
    "events": lambda: (it for it in python_surface.lines() if it.startswith("flowc.events.")),
    "language": other_surfaces.language,
    "diagnostics": other_surfaces.diagnostics,
    "commands": other_surfaces.commands,
    "routes": other_surfaces.routes,
    "environment": other_surfaces.environment,
    "metrics": other_surfaces.metrics,
}


def compare(file, lines, record):
    """Recording only ever adds, so that no removal is waved through with an addition."""
    pinned, found = set(file.read_text(encoding="utf-8").splitlines()), set(lines)
    gone, new = ("\n  ".join(sorted(it)) for it in (pinned - found, found - pinned))
    if gone:
        pytest.fail(
            f"This breaks the promise that what was released keeps working. Gone:\n  {gone}\n"
            f"Bring it back. If a line has only widened, as by an optional argument, edit {file}."
            + (f"\nNew:\n  {new}" if new else ""),
            pytrace=False,
        )
    if new and not record:
        pytest.fail(
            f"This is newly public, and once released it stays for good:\n  {new}\n"
            "Make it private, or record it: RECORD_SURFACE=1 pytest tests/release/test_surface.py",
            pytrace=False,
        )
    if new:
        file.write_text("".join(f"{line}\n" for line in sorted(found)), encoding="utf-8")


@pytest.mark.parametrize("part", PARTS)
def test_the_public_surface_is_as_pinned(part):
    compare(PINNED / f"{part}.txt", PARTS[part](), bool(os.environ.get("RECORD_SURFACE")))


def test_an_addition_can_be_recorded_and_a_removal_cannot(tmp_path):
    (file := tmp_path / "part.txt").write_text("old\n")
    with pytest.raises(pytest.fail.Exception, match="RECORD_SURFACE=1"):
        compare(file, ["old", "new"], record=False)
    compare(file, ["old", "new"], record=True)
    with pytest.raises(pytest.fail.Exception, match="breaks the promise"):
        compare(file, ["new"], record=True)
    assert file.read_text() == "new\nold\n"


def test_the_manual_names_the_public_modules():
    manual = other_surfaces.manual()
    sentence = re.search(r"The public modules are (.*?)\.\s", manual, re.S)[1]
    named = {name.removeprefix("flowc.") for name in PUBLIC}
    assert set(re.findall(r"`(.*?)`", sentence)) == named


def python_shown_to_users():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")):
        for block in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
            yield page, block
    for file in (*ROOT.glob("examples/**/*.py"), *ROOT.glob("flowc/starter/*.py")):
        yield file, file.read_text("utf-8")


def names_used_in(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Import():
                yield from (it.name for it in node.names)
            case ast.ImportFrom():
                yield from (f"{node.module}.{it.name}" for it in node.names)
            case ast.Attribute(value=ast.Name(id=owner)):
                yield f"{owner}.{node.attr}"


def test_the_manual_and_the_examples_use_only_what_is_public():
    public = {*PUBLIC, *(f"{it}.{name}" for it in PUBLIC for name in import_module(it).__all__)}
    used = {
        (name, file.name)
        for file, code in python_shown_to_users()
        for name in names_used_in(code)
        if name.startswith("flowc.")
    }
    assert "flowc.serving.Keeper" in dict(used)
    assert not [use for use in used if use[0] not in public]


@pytest.mark.parametrize(
    ("maker", "owners"),
    [
        ("tool", ("tool property", "step option")),
        ("mcp", ("mcp property", "step option")),
        ("Agent", ("agent property", "step option")),
        ("Guardrail", ("guardrail property",)),
        ("Index", ("index property",)),
        ("Memory", ("memory property",)),
        ("Policy", ("policy property",)),
        ("Schedule", ("schedule property",)),
    ],
)
def test_the_builder_and_the_language_have_the_same_words(maker, owners):
    python, language = ((PINNED / f"{it}.txt").read_text("utf-8") for it in ("python", "language"))
    keywords = set(re.findall(rf"^flowc\.{maker}\(\.\.\., (\w+)", python, re.M))
    properties = set(re.findall(rf"^(?:{'|'.join(owners)}) (\w+)", language, re.M))
    # Python says these by what it decorates, or by where it puts the declaration.
    assert keywords - {"name"} == properties - {"python", "flow", "flows"}
