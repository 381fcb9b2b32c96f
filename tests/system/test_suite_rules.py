"""The rules in tests/conftest.py, tried on a small suite of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CONFTEST = Path(__file__).resolve().parents[1] / "conftest.py"


@pytest.fixture
def run_suite(tmp_path):
    def run(source, **environ):
        shutil.copy(CONFTEST, tmp_path)
        (tmp_path / "test_it.py").write_text(f"import os, pytest\n{source}\n")
        command = [sys.executable, "-m", "pytest", "-q"]
        environ = os.environ | environ | {"PYTHONPATH": str(CONFTEST.parents[1])}
        return subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "source",
    [
        "@pytest.mark.skip(reason='no server')\ndef test_it(): pass",
        "pytest.skip('no server', allow_module_level=True)",
    ],
    ids=["test", "module"],
)
def test_a_skip_fails_in_ci_and_only_there(run_suite, source):
    assert "1 skipped" in run_suite(source, CI="").stdout
    in_ci = run_suite(source, CI="true")
    assert in_ci.returncode != 0
    assert "CI allows no skips. Skipped: no server" in in_ci.stdout


def test_a_developers_settings_are_out_of_reach(run_suite):
    names = ["FLOWC_MODEL", "OPENAI_API_KEY", "OLLAMA_HOST", "FLOWC_TEST_MODEL_URL"]
    source = f"def test_it(): assert [n for n in {names} if n in os.environ] == {names[-1:]}"
    assert "1 passed" in run_suite(source, **dict.fromkeys(names, "set")).stdout
