"""What only a real process shows: descriptors, locales, signals, imports and other processes."""

import os
import signal
from importlib.metadata import version
from pathlib import Path

import pytest

RACE = """
from kit import stick
flow main() -> bool { return race { approve("Go?"); stick() } }
"""


def imported_by(spawn, *arguments):
    timings = spawn(*arguments, python=["-X", "importtime"]).ending().err
    modules = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "click" in modules
    return modules


def test_the_version_is_the_package_s(flowc):
    assert flowc("--version").out == f"flowc {version('flowc')}\n"


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_imports_nothing_heavy(spawn, option):
    heavy = {"lark", "networkx", "rich", "httpx", "asyncio", "pydantic.main"}
    assert not imported_by(spawn, option) & heavy


def test_nothing_but_the_result_reaches_standard_output(spawn, write):
    write(
        "import atexit\nprint('on import')\natexit.register(print, 'at exit')\nf = lambda: 1",
        "m.py",
    )
    imports = "from m import f as _f\nfrom kit import chatter\n"
    write(imports + 'flow main() -> str { return chatter("hi") }')
    done = spawn("run", "a.flow", "--json").ending()
    assert done.json["output"] == "done"
    printed = ["on import", "print: hi", "descriptor: hi", "child: hi", "at exit"]
    assert done.err.splitlines() == printed


def test_a_closed_pipe_is_quiet(spawn, write):
    write('flow main() -> str { return "x" * 1000000 }')
    reading, writing = os.pipe()
    os.close(reading)
    done = spawn("run", "a.flow", stdout=writing).ending()
    os.close(writing)
    assert (done.status, done.err) == (0, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_result_that_cannot_be_written_is_a_failure(spawn, write):
    write("flow main() -> int { return 1 }")
    with Path("/dev/full").open("w") as full:
        done = spawn("run", "a.flow", stdout=full).ending()
    assert done.status == 1
    assert "No space left" in done.err


def test_an_ascii_locale_gets_utf8_results_and_legible_messages(spawn, write):
    write('flow main(ok: bool) -> str { assert ok or approve("é?"); return "日本" }')
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert spawn("run", "a.flow", "ok=true", env=locale).ending().out == "日本\n"
    assert "\\xe9?" in spawn("run", "a.flow", "ok=false", env=locale).ending().err


@pytest.mark.parametrize(
    ("tool", "number"),
    [
        ("stick", signal.SIGHUP),
        ("stick", signal.SIGINT),
        ("stick", signal.SIGTERM),
        ("stick_the_loop", signal.SIGINT),
    ],
)
def test_a_signal_leaves_a_stuck_run_resumable(flowc, spawn, write, tool, number):
    write(f"from kit import {tool}\nflow main() -> bool {{ return {tool}() }}")
    heed_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = spawn("run", "a.flow", "--json", preexec_fn=heed_ctrl_c)
    process.read_until("stuck")
    process.send_signal(number)
    done = process.ending()
    assert (done.status, done.out) == (128 + number, "")
    assert flowc("runs", "--json").json[0]["status"] == "interrupted"
    [resume] = done.suggested("resume")
    assert flowc(*resume).out == "true\n"


def test_an_answer_reaches_a_run_that_another_process_drives(flowc, spawn, write):
    write(RACE)
    driver = spawn("run", "a.flow", "--id", "r")
    driver.read_until("stuck")
    assert "running now" in flowc("resume", "r").err
    assert flowc("reject", "r").out == driver.ending().out == "false\n"


def test_a_cancellation_reaches_a_run_that_another_process_drives(flowc, spawn, write):
    write(RACE)
    driver = spawn("run", "a.flow", "--id", "r", "--json")
    driver.read_until("stuck")
    for done in (flowc("cancel", "r", "--json"), driver.ending()):
        assert (done.status, done.json["status"]) == (1, "cancelled")
