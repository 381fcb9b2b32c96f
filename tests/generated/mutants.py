"""Deliberate bugs, which the tests must catch: `python -m tests.generated.mutants [WORD...]`.

Each is made in a temporary copy of the source. Words choose among them by name.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
COPIED = ("compiler", "dsl", "engine", "flowc", "stdlib", "tests")
TESTS_FAILED = 1
PYTEST_WITHOUT_SHRINKING = """
import sys, hypothesis, pytest
hypothesis.settings.register_profile("mutants", phases=[hypothesis.Phase.generate])
hypothesis.settings.load_profile("mutants")
sys.exit(pytest.main())
"""

PROGRAMS = "tests/generated/test_programs.py::"
ORACLE = PROGRAMS + "test_a_run_does_what_the_oracle_says_in_any_order_of_events"
CRASHES = PROGRAMS + "test_a_crash_before_and_after_every_write_changes_nothing"
SNAPSHOTS = PROGRAMS + "test_a_run_goes_on_from_a_snapshot_of_any_step"
REPLAYS = PROGRAMS + "test_a_replay_notices_a_call_that_has_changed"
RIVALS = "tests/faults/test_rivals.py"
FROZEN = RIVALS + "::test_a_frozen_owner_is_replaced_and_then_neither_writes_nor_acts"


class Mutant(NamedTuple):
    file: str
    right: str
    wrong: str
    caught_by: str


MUTANTS = {
    "interpreter: a map lists its results as they arrive": Mutant(
        "engine/interpreter/joins.py", "sorted(pairs, key=lambda pair: pair[0])", "pairs", ORACLE
    ),
    "interpreter: a cancellation skips finally and undo": Mutant(
        "engine/interpreter/frames.py", "state.shielded or (state.once", "(state.once", ORACLE
    ),
    "rewrites: a retry takes a new idempotency key": Mutant(
        "compiler/rewrites/retry.py", "again=True", "again=False", ORACLE
    ),
    "rewrites: undos run oldest first": Mutant(
        "compiler/rewrites/undo.py",
        "stack += [{'undo': body, 'variables': variables}]",
        "stack = [{'undo': body, 'variables': variables}] + stack",
        ORACLE,
    ),
    "snapshots: a frame forgets how often it has visited its states": Mutant(
        "engine/interpreter/snapshots.py", '    "visits",\n', "", SNAPSHOTS
    ),
    "recovery: a once step starts again unasked": Mutant(
        "engine/unbegun.py", "operation.frame.once_frame() is not None", "False", CRASHES
    ),
    "commits: a result is acted on one commit before it is stored": Mutant(
        "engine/tenure.py",
        "self._scribe.write(snapshot, on_lost)",
        "last = [self._scribe.entries.pop()] if self._scribe.entries and not self._status else []; "
        "self._scribe.write(snapshot, on_lost); self._scribe.entries = last",
        CRASHES,
    ),
    "replay: calls are paired whatever their arguments": Mutant(
        "flowc/recordings/replaying.py",
        "(call.operation.id, call.content)",
        "call.operation.label",
        REPLAYS,
    ),
    "fencing: a former owner may write": Mutant(
        "engine/stores/sql/store.py", '"id = ? AND owner = ?"', '"id = ? AND ? NOT NULL"', FROZEN
    ),
}


def pytest_in(copy, *tests):
    command = [sys.executable, "-c", PYTEST_WITHOUT_SHRINKING, "-qx", "--tb=line", *tests]
    environment = os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)


def verdict_on(mutant, copy):
    file = copy / mutant.file
    source = file.read_text()
    if source.count(mutant.right) != 1:
        return "NO LONGER APPLIES"
    file.write_text(source.replace(mutant.right, mutant.wrong))
    try:
        code = pytest_in(copy, mutant.caught_by).returncode
    finally:
        file.write_text(source)
    return {0: "SURVIVED", TESTS_FAILED: "caught"}.get(code, "COULD NOT BE TESTED")


def main(words):
    chosen = {n: m for n, m in MUTANTS.items() if not words or any(word in n for word in words)}
    if not chosen:
        return "No mutant has such a name."
    with tempfile.TemporaryDirectory() as folder:
        copy, caches = Path(folder), shutil.ignore_patterns("__pycache__")
        shutil.copy(ROOT / "pyproject.toml", copy)
        for name in COPIED:
            shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=caches)
        control = pytest_in(copy, *dict.fromkeys(mutant.caught_by for mutant in chosen.values()))
        if control.returncode:
            return f"The tests fail even with no bug in them.\n{control.stdout}{control.stderr}"
        verdicts = set()
        for name, mutant in chosen.items():
            verdicts.add(verdict := verdict_on(mutant, copy))
            print(f"{verdict:20}{name}", flush=True)
    return int(verdicts != {"caught"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
