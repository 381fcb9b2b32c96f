import subprocess
import sys

import pytest
from lsprotocol import types as lsp

from tests.lsp.editor import Editor

GOOD = "flow main() -> int {\n  return 1\n}\n"
WRONG = "flow other() {\n  return missing\n}\n"
MISSING = ("E0100", "missing")


def test_an_error_comes_and_goes(editor):
    assert editor.type(WRONG).marks() == [MISSING]
    assert editor.type(GOOD).marks() == []


def test_nothing_is_published_for_text_that_has_been_replaced(editor):
    editor.type(GOOD).diagnostics()
    for number in range(20):
        editor.type(WRONG.replace("missing", f"missing{number}"))
    assert editor.marks() == [("E0100", "missing19")]
    assert len(editor.published[editor.uri("main.flow")]) < 10


def test_warnings_and_policies(editor):
    (warning,) = editor.type("flow main() {\n  spare = 1\n}\n").diagnostics()
    assert (warning.code, warning.severity) == ("W0104", lsp.DiagnosticSeverity.Warning)
    editor.type("tool refund()\npolicy safe {\n  gated = [refund]\n}\nflow main() {\n  refund()\n}")
    assert [it.code for it in editor.diagnostics()] == ["E0600"]


@pytest.mark.parametrize(
    "broken",
    [
        "  x = n +\n  return x\n}",
        "  x = max(n,\n  return x\n}",
        '  x = "{n\n  return x\n}',
        '  x = "open\n  return n\n}',
        "  x = [\n    1,\n    2 3,\n  ]\n  return x[n]\n}",
        "  return n.\n}",
        "  if n == {\n    return 1\n  } else {\n    return 2\n  }\n}",
        "  if n {\n    return 1\n  } else if n {\n    return 2\n  }\n}",
        "  if n {\n    return 1\n  return 2\n}",
        "  for x in {\n    n += x\n  }\n  return n\n}",
        "  while n {\n    n -= 1\n  }\n  return n\n}",
        "  machine with max=3 {\n    state a {\n      goto\n    }\n  }\n  return n\n}",
        "  return n",
        "  return n\n}\n}",
        "  return n\n}\ntype Half {\n  a: \n}",
        "  return n\n}\nagent half {\n  role = \n}",
        "  return half(n)\n}\nflow half(a: ) {\n  return a\n}",
    ],
)
def test_a_syntax_error_hides_no_other_error_and_causes_none(editor, broken):
    syntax, *others = editor.type(f"flow main(n: int) -> int {{\n{broken}\n{WRONG}").marks()
    assert syntax[0] < "E0100"
    assert others == [MISSING]


def test_several_mistakes_in_one_flow(editor):
    editor.type("flow main() {\n  a = = 1\n  b = missing\n  c = 1 && 2\n  return [a, b, c]\n}\n")
    assert editor.marks() == [("E0001", "="), MISSING, ("E0015", "&&")]


def test_an_unsaved_import_counts_until_it_is_closed(editor):
    editor.write("lib/a.flow", "LIMIT = 1\n")
    assert editor.type('from "lib/a.flow" import LIMIT\nflow main() { return LIMIT }').marks() == []
    editor.type("OTHER = 1\n", "lib/a.flow")
    assert editor.marks() == [("E0122", "LIMIT")]
    editor.close("lib/a.flow")
    assert editor.marks() == []


def test_an_error_in_an_imported_file_is_shown_at_the_import(editor):
    editor.write("a.flow", WRONG)
    (found,) = editor.type('from "a.flow" import other\nflow main() { other() }').diagnostics()
    assert editor.text_in(found.range) == '"a.flow"'
    assert found.message.startswith("a.flow:2: unknown name `missing`")
    assert found.related_information[0].location.uri == editor.uri("a.flow")


@pytest.mark.parametrize(
    "text", ["\0", 'from "main.flow" import a', 'from "no.flow" import a', "{" * 5000], ids=range(4)
)
def test_bad_input_gets_a_coded_error(editor, text):
    found = editor.type(text).diagnostics()
    assert found
    assert all(it.code for it in found)


AWKWARD = (
    '\ufeffA = ["😀é", first]\r\n# \u2028 \x0c\r\n'
    'flow main(n: int) {\r\n  return "😀{‸n} {second}"\r\n}'
)


def test_positions_in_utf16_with_a_bom_and_crlf(editor):
    assert editor.type(AWKWARD).marks() == [("E0100", "first"), ("E0100", "second")]
    assert "n: int" in editor.hover()


def test_positions_in_a_negotiated_encoding(tmp_path):
    editor = Editor(tmp_path.resolve(), encoding="utf-8")
    try:
        assert editor.type(AWKWARD).marks() == [("E0100", "first"), ("E0100", "second")]
        assert "n: int" in editor.hover()
    finally:
        editor.quit()


def test_without_pygls_it_says_what_to_install():
    script = "import sys; sys.modules['pygls'] = None; from flowc.cli.app import app; app(['lsp'])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install 'flowc[lsp]'" in done.stderr
