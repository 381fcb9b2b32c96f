"""Runs the real compiler over an editor's buffers, with its recorder on."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.declaring.python import Provided
from flowc.compiler.checker.recorder import Recorder, recording
from flowc.compiler.checker.report import in_source_order
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.services import Server
from flowc.compiler.mcp import catalog
from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.source import Source, Span, read_source, source_of
from flowc.flows.pipeline import compile_file
from flowc.lsp import python
from flowc.lsp.mending import Mended, mend
from flowc.lsp.messages import Job, Place, Problem


@dataclass
class Checked:
    recorder: Recorder
    problems: list[Problem]
    files: frozenset[str]
    is_whole: bool


@dataclass
class Listings:
    """The tools of MCP servers, each asked for once."""

    _answers: dict[tuple[object, ...], list[Json]] = field(default_factory=dict)
    _failures: dict[tuple[object, ...], str] = field(default_factory=dict)
    may_start: bool = False
    saves: int = 0

    def __call__(
        self, server: Server, folder: Path, credentials: Sequence[str], seconds: float
    ) -> list[Json]:
        key = repr(server), folder, tuple(credentials)
        if key in self._answers:
            return self._answers[key]
        attempt = *key, self.saves
        if attempt not in self._failures:
            if not self.may_start:  # A command that is half typed could be any command.
                raise catalog.Unlisted("save the file, and the server will be asked")
            try:
                return self._answers.setdefault(
                    key, catalog.asked(server, folder, credentials, seconds)
                )
            except catalog.Unlisted as reason:
                self._failures[attempt] = str(reason)
        raise catalog.Unlisted(self._failures[attempt])


class Checker:
    def __init__(self, imports: python.Imports) -> None:
        self._imports = imports
        self._listings = Listings()
        catalog.STAND_IN.set(self._listings)

    def check(self, job: Job) -> Checked:
        folder = Path(job.path).parent
        files = _Files(job)
        own: dict[Span, Problem] = {}
        trees = {path: self._imported(it.file, job, own) for path, it in files.mended.items()}
        given = {Path(os.path.relpath(path, folder)).as_posix(): it for path, it in trees.items()}
        self._listings.saves = job.saves
        self._listings.may_start = not job.cursor and all(map(files.servers_are_saved, trees))
        with recording() as recorder:
            try:
                said = compile_file(trees[job.path], folder, Provided(files=given)).warnings
            except CompileError as error:
                assert recorder.compilation
                said = (*error.diagnostics, *recorder.compilation.report.warnings)
        mended = files.mended.values()
        failed = {span for span, problem in own.items() if problem.severity == "error"}
        kept = [
            each
            for each in said
            if each.span not in failed and not any(file.explains(each) for file in mended)
        ]
        mistakes = [mistake for file in mended for mistake in file.mistakes]
        problems = [*own.values(), *map(_problem, in_source_order([*mistakes, *kept]))]
        shown = [each for problem in problems for each in files.shown(problem)]
        return Checked(recorder, shown, frozenset(files.entrances), is_whole=not mistakes)

    def _imported(self, file: syntax.File, job: Job, problems: dict[Span, Problem]) -> syntax.File:
        failed = []
        for module, span in python.modules_of(file):
            if failure := job.broken.get(module) or self._imports.failure_of(module):
                problems[span] = Problem(Place.of(span), failure, Code.IMPORT_FAILED.number)
                failed.append(span)
            elif printed := self._imports.printed.get(module):
                message = f"importing `{module.name}` prints: {printed}"
                problems[span] = Problem(Place.of(span), message, severity="note")
        return python.without(file, failed) if failed else file


class _Files:
    """A file and all the `.flow` files that it imports: from the editor, or else from disk."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.mended: dict[str, Mended] = {}
        self.entrances: dict[str, Place] = {}
        """For each file, the import in the first file that leads to it."""
        waiting = [(job.path, Place.top_of(job.path))]
        for path, entrance in waiting:
            if path in self.mended:
                continue
            real = os.path.realpath(path) if "\0" not in path else path
            self.entrances.setdefault(path, entrance)
            self.entrances.setdefault(real, entrance)
            text = job.buffers.get(real)
            source = _saved(path) if text is None else source_of(text, path)
            if path.lower().endswith(".json") and path != job.path:
                continue
            if not source and path != job.path:
                continue  # The checker will say why.
            self.mended[path] = mended = mend(source or Source(path, ""))
            for node in mended.file.declarations:
                if isinstance(node, syntax.Import) and node.is_file:
                    target = os.path.normpath(Path(path).parent / node.origin.text)
                    through = Place.of(node.origin.span) if path == job.path else entrance
                    waiting.append((target, through))

    def servers_are_saved(self, path: str) -> bool:
        file = self.mended[path].file
        if not (servers := _bearing_on_servers(file)):
            return True
        saved = _saved(path)
        return saved is not None and _bearing_on_servers(mend(saved).file) == servers

    def shown(self, problem: Problem) -> Iterator[Problem]:
        """An error in another file is shown at the import that leads to it."""
        place = problem.place
        if place.path == self._job.path:
            yield problem
        elif problem.severity == "error":
            message = f"{Path(place.path).name}:{place.start.line + 1}: {problem.message}"
            entrance = self.entrances.get(place.path) or Place.top_of(self._job.path)
            cause = place if Path(place.path).is_absolute() else None
            yield problem._replace(place=entrance, message=message, cause=cause)


def _bearing_on_servers(file: syntax.File) -> list[syntax.Declaration]:
    """A server's command may be written in terms of constants."""
    return [
        node
        for node in file.declarations
        if isinstance(node, syntax.Constant)
        or (isinstance(node, syntax.Entity) and node.kind.text == "mcp")
    ]


def _saved(path: str) -> Source | None:
    try:
        return read_source(Path(path), path)
    except (OSError, ValueError, CompileError):
        return None


def _problem(each: Diagnostic) -> Problem:
    return Problem(Place.of(each.span), each.message, each.code, each.help, each.severity)
