"""`test`."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from flowc import CompileError, Diagnostic, Refused
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal.relay import relayed
from flowc.cli.wording.phrases import counted
from flowc.compiler.ir.node import Json
from flowc.stdlib.models.guard import real_calls
from flowc.testing.branches import Coverage
from flowc.testing.discovery import files_with_tests
from flowc.testing.suites import Failure, Suite

_REFUSAL = (
    "real model calls are off under `flowc test`. Mock the tool that makes them, or run the file "
    "with `pytest --real-models`"
)


class _Result(NamedTuple):
    file: str
    line: int
    name: str
    failure: Failure | None

    def to_json(self) -> dict[str, Json]:
        status = "failed" if self.failure else "passed"
        return self._asdict() | {"status": status, "failure": self.failure and asdict(self.failure)}


def run_tests(shell: Shell, paths: Iterable[str], keyword: str | None) -> int:
    coverage = Coverage()
    with real_calls(refusal=_REFUSAL):
        suites, diagnostics = _compile(shell, paths)
        shell.diagnose(diagnostics)
        results = list(_run(shell, suites, keyword or "", coverage))
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if not (results or errors):
        named = f" with {keyword!r} in their name" if keyword else ""
        raise Refused(f'found no tests{named}; a test is a block such as `test "name" {{ ... }}`')

    failed = sum(result.failure is not None for result in results)
    if shell.as_json:
        shell.results.write_json(_to_json(results, coverage, diagnostics))
    else:
        totals = [f"{len(results) - failed} passed"]
        totals += [f"{failed} failed"] if failed else []
        totals += [counted(errors, "compile error")] if errors else []
        verdict = (", ".join(totals) + ".", "bold red" if failed or errors else "bold green")
        shell.results.say_lines([[""], *([line] for line in coverage.report()), [verdict]])
    return Exit.REFUSED if errors else Exit.FAILED if failed else Exit.OK


def _compile(shell: Shell, paths: Iterable[str]) -> tuple[list[Suite], list[Diagnostic]]:
    """A file that does not compile does not keep the others from running."""
    files = {
        file.resolve(): file
        for path in map(Path, paths)
        for file in (files_with_tests(path) if path.is_dir() else [path])
    }
    suites: list[Suite] = []
    found: dict[str, Diagnostic] = {}
    for file in files.values():
        try:
            with relayed(shell.messages, shell.messages.say):
                suites.append(Suite(file))
            diagnostics = suites[-1].warnings
        except CompileError as error:
            diagnostics = error.diagnostics
        found |= {str(diagnostic): diagnostic for diagnostic in diagnostics}
    return suites, list(found.values())


def _run(shell: Shell, suites: list[Suite], keyword: str, coverage: Coverage) -> Iterator[_Result]:
    for suite in suites:
        tests = [test for test in suite.tests if keyword.casefold() in test.name.casefold()]
        if tests and not shell.as_json:
            shell.results.say((suite.file, "bold"))
        for test in tests:
            with relayed(shell.messages, shell.messages.say):
                failure = suite.run(test, coverage)
            if not shell.as_json:
                _show(shell, test.name, failure)
            yield _Result(suite.file, test.span.line, test.name, failure)


def _show(shell: Shell, name: str, failure: Failure | None) -> None:
    shell.results.say(("  FAIL  ", "bold red") if failure else ("  pass  ", "green"), name)
    if failure:
        shell.results.say(textwrap.indent(str(failure), " " * 8))


def _to_json(results: list[_Result], coverage: Coverage, diagnostics: list[Diagnostic]) -> Json:
    return {
        "tests": [result.to_json() for result in results],
        "branches": len(coverage.branches),
        "untaken": [asdict(branch) for branch in coverage.untaken],
        "diagnostics": [diagnostic.to_json() for diagnostic in diagnostics],
    }
