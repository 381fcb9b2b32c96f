"""Resolves names, infers types, and refuses what is certainly wrong or possibly unset.

Types are gradual. A value that may or may not fit where it goes is let through with a `Check`,
which the engine runs when the value arrives. The result, a `Program`, is ready to be lowered.
"""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from flowc.compiler.checker.calling import runs
from flowc.compiler.checker.calling.once import refuse_retried_once
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation
from flowc.compiler.checker.declaring import routines, wrappers
from flowc.compiler.checker.declaring.declarations import Declarations
from flowc.compiler.checker.declaring.python import Provided, PythonImporter
from flowc.compiler.checker.linting.lints import lint
from flowc.compiler.checker.loading import load_files
from flowc.compiler.checker.report import in_source_order
from flowc.compiler.checker.symbols import Flow
from flowc.compiler.checker.tree import Program
from flowc.compiler.ir.node import Json
from flowc.dsl import syntax
from flowc.dsl.diagnostics import CompileError
from flowc.dsl.source import Span

__all__ = ["Program", "check", "saved_agent"]


def check(
    file: syntax.File,
    *,
    folder: Path,
    modules: Mapping[str, str] = MappingProxyType({}),
    provided: Provided | None = None,
) -> Program:
    """Raises `CompileError` with every error in the file and in those that it imports.

    `folder` is where the file is. `modules` renames the Python modules that it may import.
    """
    compilation = Compilation(folder)
    _check_or_raise(compilation, file, folder, modules, provided)
    compilation.program.warnings = in_source_order(compilation.report.warnings)
    return compilation.program


def saved_agent(
    name: str,
    file: syntax.File,
    *,
    folder: Path,
    modules: Mapping[str, str],
    provided: Provided | None,
) -> tuple[dict[str, Json], set[str]]:
    """Checks the file, and gives one of its agents as JSON, with all the names in that."""
    from flowc.compiler.checker.declaring.saving import Saver  # Compiling does without it.

    compilation = Compilation(folder)
    saver = Saver(compilation, _check_or_raise(compilation, file, folder, modules, provided))
    return saver.document(name), set(saver.named)


def _check_or_raise(
    compilation: Compilation,
    file: syntax.File,
    folder: Path,
    modules: Mapping[str, str],
    provided: Provided | None,
) -> Declarations:
    report = compilation.report
    try:
        declarations = _check(compilation, file, folder, modules, provided or Provided())
    except RecursionError:
        message = "the declarations of this program depend on one another too deeply"
        report.error(Code.TOO_DEEP, Span(file.source, 1, 1, 1, 1), message)
    if report.errors:
        raise CompileError(in_source_order(report.errors))
    return declarations


def _check(
    compilation: Compilation,
    file: syntax.File,
    folder: Path,
    modules: Mapping[str, str],
    provided: Provided,
) -> Declarations:
    namespaces = load_files(file, folder, compilation.report, provided.files)
    entry = namespaces[-1]
    compilation.program.paths = {name: Path(name).name for name in provided.sources}
    compilation.program.paths |= {each.file.source.name: each.path for each in namespaces}
    python = PythonImporter(compilation, folder, modules)
    declarations = Declarations(compilation, python)
    # The entry file goes first, so that on a clash between files its names stay as written.
    for namespace in reversed(namespaces):
        declarations.declare(namespace)
    python.adopt(provided, entry)
    for namespace in namespaces:
        declarations.link(namespace)
    declarations.complete()
    for flow in declarations.callees:
        if isinstance(flow, Flow):
            routines.check_flow(compilation, flow)
            if flow.namespace is entry:
                routines.add_entry(compilation, flow)
    for flow in declarations.callees:
        if isinstance(flow, Flow) and flow.key in compilation.started:
            own = compilation.program.flows.get(flow.name) if flow.namespace is entry else None
            compilation.program.started[flow.key] = own or routines.entry_of(compilation, flow)
    wrappers.make_all(compilation)
    runs.refuse_called_restarts(compilation)
    refuse_retried_once(compilation.sites, compilation.report)
    if not compilation.report.errors:
        lint(namespaces, provided.sources, compilation.report)
    return declarations
