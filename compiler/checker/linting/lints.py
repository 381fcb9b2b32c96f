"""Warnings about how a program is written. They are looked for once it has no errors."""

from collections.abc import Container, Sequence

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.linting import foregone, unused
from flowc.compiler.checker.linting.mentions import nodes_in
from flowc.compiler.checker.report import Report
from flowc.compiler.checker.symbols import Namespace


def lint(namespaces: Sequence[Namespace], traced: Container[str], report: Report) -> None:
    """The entry comes last. `traced` names the Python files that a builder's tree points into.

    Such a tree is not as its author wrote it: it has temporaries, and literals for named constants.
    """
    for namespace in namespaces:
        file = namespace.file
        if file.is_data or file.source.name in traced:
            continue
        for declaration in (*file.declarations, *file.tests):
            nodes = list(nodes_in(declaration))
            foregone.warn_of_conditions(nodes, report)
            unused.warn_of_variables(nodes, report)
        if namespace is namespaces[-1]:
            unused.warn_of_imports_and_parameters(namespaces, report)
    report.warnings[:] = [
        warning
        for warning in report.warnings
        if warning.code != Code.SPACED_SLOT.number or warning.span.source.name not in traced
    ]
