"""Names that nothing uses.

A declaration is never one of them, since another file or the host may ask for it. Nor is a name
that the syntax calls for, such as that of a loop's item or of one part of an unpacked list.
"""

from collections.abc import Iterator, Sequence

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.linting.mentions import mentions_among, nodes_in
from flowc.compiler.checker.report import Report
from flowc.compiler.checker.symbols import Namespace
from flowc.compiler.ir.macros import TRANSFER_TO
from flowc.dsl import syntax

_SEE_ARGUMENTS = frozenset({"approve", "guardrails"})
"""Options that show all of a flow's arguments to a person or to a test."""


def warn_of_variables(nodes: list[syntax.Node], report: Report) -> None:
    """`nodes` are those of one flow or test."""
    read = mentions_among(nodes).read
    assignments = (node for node in nodes if isinstance(node, syntax.Assign))
    for node in sorted(assignments, key=lambda it: (it.span.line, it.span.column)):
        name = node.target
        if isinstance(name, syntax.Name) and name.text not in read and _has_result(node.value):
            read.add(name.text)  # Once is enough.
            help = f"use it, or call it `_{name.text}`"
            if isinstance(node.value, syntax.Call) and not node.annotation:
                help = f"use it, or drop `{name.text} =` and keep the call"
            _warn(report, name, "is assigned, and never read", help)


def _has_result(value: syntax.Value) -> bool:
    """A `race` or a `map` that is run for its steps has to be assigned all the same."""
    if isinstance(value, syntax.Map):
        return any(isinstance(node, syntax.Yield) for node in nodes_in(value.body))
    return not isinstance(value, syntax.Race)


def warn_of_imports_and_parameters(namespaces: Sequence[Namespace], report: Report) -> None:
    """Only in the entry file: what the importers of another file need of it is not all known."""
    entry = namespaces[-1]
    file = entry.file
    own = tuple(it for it in file.declarations if not isinstance(it, syntax.Import))
    borrowers = tuple(it.file.declarations for it in entry.imported.values() if it.file.is_data)
    mentions = mentions_among(list(nodes_in((own, file.tests, borrowers))))
    used = mentions.read | mentions.called
    used |= {name.removeprefix(TRANSFER_TO) for name in mentions.called}
    if own or file.tests:  # A file of nothing but imports gathers them for others.
        for name in _imported(namespaces):
            if name.text not in used:
                help = f"remove it; to pass it on to other files, import it `as {name.text}`"
                _warn(report, name, "is imported, and never used", help)
    handed_over = mentions_among(list(nodes_in((own, borrowers)))).read
    for flow in own:
        # A flow that is a tool, a member or a guardrail has the parameters that its user calls for.
        if isinstance(flow, syntax.Flow) and flow.name.text not in handed_over:
            _warn_of_parameters(flow, report)


def _imported(namespaces: Sequence[Namespace]) -> Iterator[syntax.Name]:
    """The entry's imports, less those that have a purpose whether or not it uses the name.

    Any import from a file brings in its policies. `import x as x` passes `x` on, as in Python.
    """
    binding: set[Namespace] = set()
    for each in namespaces:  # Each comes after those that it imports.
        if any(map(_is_policy, each.file.declarations)) or binding & {*each.imported.values()}:
            binding.add(each)
    entry = namespaces[-1]
    for node in entry.file.declarations:
        if isinstance(node, syntax.Import) and entry.imported.get(node.origin.text) not in binding:
            yield from (it.alias or it.name for it in node.names if it.alias != it.name)


def _is_policy(node: syntax.Declaration) -> bool:
    return isinstance(node, syntax.Entity) and node.kind.text == "policy"


def _warn_of_parameters(flow: syntax.Flow, report: Report) -> None:
    if not flow.body or any(option.name.text in _SEE_ARGUMENTS for option in flow.options):
        return
    read = mentions_among(list(nodes_in(flow))).read
    for name in (parameter.name for parameter in flow.parameters):
        if name.text not in read:
            help = f"use it, remove it, or call it `_{name.text}`"
            _warn(report, name, f"is a parameter that `{flow.name.text}` never reads", help)


def _warn(report: Report, name: syntax.Name, complaint: str, help: str) -> None:
    if not name.text.startswith("_") and name.text not in report.meant:
        report.warn(Code.UNUSED, name.span, f"`{name.text}` {complaint}", help)
