"""Runs the analyses that a module calls for, and words what they find."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from flowc.compiler.ir.marks import is_exposed
from flowc.compiler.ir.module import Module
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.source import Source, Span

if TYPE_CHECKING:
    from flowc.compiler.analysis.findings import Finding
    from flowc.compiler.ir.states import Position


def prove(module: Module, sources: Mapping[str, Source]) -> tuple[Diagnostic, ...]:
    """Gives any warnings, and raises `CompileError` if a policy does not hold.

    `sources` go by the paths in the module's positions. Compiled IR has none.
    """
    findings: list[Finding] = []
    if module.policies:
        from flowc.compiler.analysis.proofs import violations

        findings += violations(module)
    if is_exposed(module):
        from flowc.compiler.analysis import taint

        strict = [it for it in module.policies.values() if it.contain_untrusted]
        enforced = {flow for flow in module.flows if any(it.covers(flow) for it in strict)}
        findings += taint.findings(module, enforced)
    diagnostics = tuple(dict.fromkeys(_worded(each, sources) for each in findings))
    if errors := [each for each in diagnostics if each.severity == "error"]:
        raise CompileError(errors)
    return diagnostics


def _worded(finding: Finding, sources: Mapping[str, Source]) -> Diagnostic:
    spans = [_span_of(hop.position, sources) for hop in finding.path]
    places = [f"{span.source.name}:{span.line}" if span else "" for span in spans]
    width = max(map(len, places), default=0)
    lines = [f"  {at:{width}}  {hop.text}" for at, hop in zip(places, finding.path, strict=True)]
    help = ["on this path:", *lines] if len(lines) > 1 else []
    help += filter(None, [finding.help])
    at = _span_of(finding.position, sources) or Span(Source("<IR>", ""), 1, 1, 1, 1)
    code = finding.code.number
    is_warning = code.startswith("W")
    return Diagnostic(
        code, finding.message, at, "\n".join(help) or None, "warning" if is_warning else "error"
    )


def _span_of(position: Position | None, sources: Mapping[str, Source]) -> Span | None:
    """A position has no columns, so this is all that is written on its line."""
    if position is None:
        return None
    source = sources.get(position.file) or Source(position.file, "")
    text = "".join(source.text.split("\n")[position.line - 1 : position.line]).rstrip()
    indent = len(text) - len(text.lstrip())
    return Span(source, position.line, indent + 1, position.line, len(text) + 1)
