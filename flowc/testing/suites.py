"""The `test` blocks of one file: compiling them, and running each."""

import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from flowc.compiler.checker import Program, check
from flowc.compiler.checker.tree import Test
from flowc.compiler.ir import module as ir
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.types import NONE, record
from flowc.compiler.lowering import lower, sources_of
from flowc.compiler.rewrites.sites import pruned
from flowc.dsl.parser import parse
from flowc.dsl.source import read_source
from flowc.engine.clocks import VirtualClock
from flowc.engine.errors import Refused
from flowc.engine.events import EdgeTaken, Event, Warned
from flowc.engine.views import Run
from flowc.flows import Flow, pipeline
from flowc.runtime.engine import Engine
from flowc.testing.branches import Coverage, branches_of
from flowc.testing.mocks import Mocks
from flowc.testing.models import ScriptedModel
from flowc.testing.stand_ins import reporting_assertions, surviving_stops, with_stand_ins

_STOPPED = "a reviewer stopped the test itself, so the rest of it did not run"


@dataclass(frozen=True, slots=True)
class Failure:
    message: str
    file: str
    line: int
    source: str
    """The text of that line."""
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        warnings = (f"warning: {warning}" for warning in self.warnings)
        return "\n".join([f"{self.file}:{self.line}: {self.source}", self.message, *warnings])


class Suite:
    """Raises `CompileError` for mistakes in the file, and `Refused` if it cannot be read."""

    def __init__(self, path: Path) -> None:
        self.file = _shown(path)
        self._folder = path.resolve().parent
        try:
            tree = parse(read_source(path, self.file))
        except OSError as error:
            raise Refused(f"cannot read {self.file}: {error.strerror}") from error
        program = check(tree, folder=self._folder, modules={"std": "flowc.stdlib.std"})
        if program.policies:
            pipeline.compile_program(program)  # They cover the flows, and not the tests.
        self.tests = program.tests
        self.warnings = program.warnings
        self._module = pipeline.rewrite(pruned(lower(_with_tests_as_flows(program))))
        # A flow's own options stand in an entry, which only a run from outside goes through.
        flows = (name for name in self._module.graphs if not name.startswith(("test:", "entry:")))
        self._branches = branches_of(self._module, flows, sources_of(program))

    def run(self, test: Test, coverage: Coverage) -> Failure | None:
        """In a run of its own, in memory, on a virtual clock."""
        coverage.branches.update(self._branches.values())
        warnings: list[str] = []

        def watch(event: Event) -> None:
            if isinstance(event, Warned):
                warnings.append(event.message)
            elif isinstance(event, EdgeTaken) and (
                branch := self._branches.get((event.graph, event.state, event.index))
            ):
                coverage.taken.add(branch)

        module, sites = with_stand_ins(self._only(test), test)
        mocks = Mocks(sites, module.types, posixpath.basename(self.file))
        clock = VirtualClock()
        # The model is never asked. It is there so that the engine looks for no provider.
        with Engine(
            None, model=ScriptedModel(), tools=mocks.tools, clock=clock, on_event=watch, edges=True
        ) as engine:
            run = engine.run(Flow(module, self._folder), id="test")
            while run.status == "waiting" and run.wake_at is not None:
                clock.advance(max(run.wake_at - clock.now(), 0))
                run = engine.resume(run.id)
        failure = self._failure_of(test, run, mocks)
        return failure and replace(failure, warnings=tuple(warnings))

    def _only(self, test: Test) -> ir.Module:
        module = self._module
        graphs = {name: module.graphs[name] for name in reachable(module, test.routine)}
        own = (name for name in graphs if _routine_of(name) == test.routine)
        graphs |= {name: surviving_stops(reporting_assertions(graphs[name])) for name in own}
        return module.but(flows={test.routine: module.flows[test.routine]}, graphs=graphs)

    def _failure_of(self, test: Test, run: Run, mocks: Mocks) -> Failure | None:
        header = Path(self.file), test.span.line
        if mistake := mocks.mistake:
            at = mistake.position
            return _failure(str(mistake), *((self._folder / at.file, at.line) if at else header))
        if error := run.error:
            is_assertion = error.kind == "AssertionError"
            message = error.message if is_assertion else f"{error.kind}: {error.message}"
            place = (Path(error.file), error.line) if error.file and error.line else header
            return _failure(message, *place)
        return None if run.status == "completed" else _failure(_STOPPED, *header)


def _routine_of(graph: str) -> str:
    return graph.partition("/")[0]


def _with_tests_as_flows(program: Program) -> Program:
    tests = {
        test.routine: ir.Flow(graph=test.routine, parameters=record(), returns=NONE)
        for test in program.tests
    }
    return replace(program, flows=program.flows | tests)


def _failure(message: str, file: Path, line: int) -> Failure:
    source = ""
    with suppress(OSError, IndexError):  # A tool may have changed the file, or the folder.
        source = read_source(file, str(file)).text.split("\n")[line - 1].strip()
    return Failure(message, _shown(file), line, source)


def _shown(path: Path) -> str:
    """One spelling for a file, however it was named."""
    whole, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    return (whole.relative_to(here) if whole.is_relative_to(here) else whole).as_posix()
