"""The user's Python and MCP servers, which the server must outlive and must not run needlessly."""

import json
import sys

import pytest

from tests.lsp.editor import Editor

USES = "from helper import double\nflow main() -> int {\n  return double(2)\n}\n"
DOUBLE = "def double(n: int) -> int:\n    return 2 * n\n"
SERVER = """
import json, sys
open("starts", "a").write("x")
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "notes", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]},
    }
    if "id" in request:
        unknown = {"error": {"code": -32601, "message": "no such method"}}
        method = request["method"]
        reply = {"result": results[method]} if method in results else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import os; os._exit(3)", "ended Python, with exit status 3"),
        ("import os; os.kill(os.getpid(), 9)", "ended Python, with signal 9"),
        ("import sys; sys.exit(1)", "called sys.exit(1)"),
        ("1 / 0", "raised ZeroDivisionError"),
        ("input()", "raised EOFError"),
    ],
)
def test_a_module_that_fails_is_a_diagnostic_until_it_is_mended(editor, code, said):
    editor.write("helper.py", code)
    failure, other = editor.type(USES + "A = missing\n").diagnostics()
    assert (failure.code, editor.text_in(failure.range)) == ("E0120", "helper")
    assert said in failure.message
    assert other.code == "E0100"
    editor.write("helper.py", DOUBLE)
    assert editor.type(USES).marks() == []


def test_a_module_that_hangs_is_given_up_on_once(tmp_path):
    editor = Editor(tmp_path.resolve(), "--import-timeout", "2")
    try:
        tries = tmp_path / "tries"
        editor.write(
            "slow.py", f"import time; open({str(tries)!r}, 'a').write('x'); time.sleep(99)"
        )
        for name in ("first", "second"):
            text = f'tool wait_for() {{\n  python = "slow:f"\n}}\nA = {name}\n'
            hang, other = editor.type(text).diagnostics()
            assert hang.message == "importing `slow` did not finish within 2 s"
            assert editor.text_in(other.range) == name
        assert tries.read_text() == "x"
    finally:
        assert editor.quit() == 0


def test_what_a_module_prints_is_a_note_and_not_a_message_of_the_protocol(editor):
    editor.write("helper.py", f"import os\nprint('hello')\nos.write(1, b'x' * 200_000)\n{DOUBLE}")
    (note,) = editor.type(USES.replace("double(", "dou‸ble(")).diagnostics()
    assert note.message.startswith("importing `helper` prints: ")
    assert "double(n: int) -> int" in editor.hover()


def test_a_module_is_imported_once_and_again_when_it_or_its_imports_are_edited(editor):
    log = editor.folder / "log"
    editor.write("helper.py", f"open({str(log)!r}, 'a').write('x')\nfrom inner import double")
    editor.write("inner.py", DOUBLE)
    assert editor.type(USES).marks() == editor.type(USES + "\n").marks() == []
    assert log.read_text() == "x"
    editor.write("inner.py", DOUBLE.replace("n: int", "n: str"))
    editor.changed_on_disk("inner.py")
    assert editor.marks() == [("E0200", "2")]
    assert "**/*.py" in str(editor.registered)


def test_a_server_is_started_once_and_only_as_it_is_saved(editor):
    editor.write("server.py", SERVER)
    command = json.dumps([sys.executable, "server.py"])
    text = f'mcp notes {{\n  command = {command}\n  pin = "pin.json"\n}}\n'
    text += "tool add() {\n  mcp = notes\n}\n"
    (unsaved,) = editor.type(text).diagnostics()
    assert "save the file" in unsaved.message
    assert not (editor.folder / "starts").exists()
    editor.save()
    assert editor.marks() == []
    assert editor.type(text.replace("add", "ad")).marks() == [("E0100", "ad")]
    editor.save()
    assert editor.marks() == [("E0100", "ad")]
    assert (editor.folder / "starts").read_text() == "x"
    assert not (editor.folder / "pin.json").exists()
