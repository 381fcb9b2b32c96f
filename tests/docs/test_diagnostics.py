"""Every code has an entry in docs/diagnostics.md, whose example gives that code and no other."""

import re
import runpy

import pytest

import flowc
from flowc.compiler.checker import codes as checker
from flowc.dsl import codes as parser
from tests.docs.pages import ROOT

PAGE = (ROOT / "docs" / "diagnostics.md").read_text(encoding="utf-8")
ENTRIES = re.findall(r"^### (\w+)\n\n(.+)\n\n```(\w+) \1\n([^`]*)```\n\n[^#\n]", PAGE, re.M)


def spelled_out(shorthand):
    def repeated(found):
        passes = range(int(found[1]))
        return "".join(found[2].replace("{n}", f"{n}").replace("{n+1}", f"{n + 1}") for n in passes)

    text = re.sub(r"⟨(\d+) × (.+?)⟩", repeated, shorthand)
    return re.sub(r"⟨0x(\w\w)⟩".encode(), lambda it: bytes([int(it[1], 16)]), text.encode())


def from_flow(example, folder):
    parts = ["main.flow", *re.split(r"^# (\w+\.(?:flow|json))\n", example, flags=re.M)]
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        (folder / name).write_bytes(spelled_out(text))
    return flowc.load(folder / "main.flow")


def from_python(example, folder):
    (folder / "main.py").write_text(example, encoding="utf-8")
    return runpy.run_path(str(folder / "main.py"))["main"]


def test_every_code_has_an_entry_with_its_meaning_an_example_and_a_fix():
    assert [(code, meaning) for code, meaning, *_ in ENTRIES] == [
        *((code.value, code.meaning) for code in parser.Code),
        *((code.number, code.meaning) for code in checker.Code),
    ]
    assert PAGE.count("\n### ") == len(ENTRIES)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry[0])
def test_an_example_gives_its_code_and_no_other(entry, tmp_path):
    code, _, language, example = entry
    load = {"flow": from_flow, "python": from_python}[language]
    try:
        diagnostics = load(example, tmp_path).warnings
    except flowc.CompileError as error:
        diagnostics = error.diagnostics
    assert [it.code for it in diagnostics] == [code], "\n".join(map(str, diagnostics))
