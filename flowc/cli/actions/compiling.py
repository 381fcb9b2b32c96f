"""`check` and `compile`."""

from contextlib import suppress
from pathlib import Path

from flowc import CompileError, Diagnostic, Flow, Refused, load
from flowc.cli.shell import Exit, Shell
from flowc.cli.terminal.channels import indented
from flowc.cli.terminal.relay import relayed
from flowc.cli.wording.phrases import counted
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.references import reachable

_PICTURES = ("mermaid", "dot", "svg")
STANDARD_OUTPUT = ("-", "/dev/stdout")
"""Opening the second would reach descriptor 1, which now leads to standard error."""
_FORMAT_BY_SUFFIX = {
    ".json": "json",
    ".mmd": "mermaid",
    ".mermaid": "mermaid",
    ".dot": "dot",
    ".gv": "dot",
    ".svg": "svg",
}


def check(shell: Shell, files: list[str]) -> Exit:
    # Keyed by what they say, since several files may import the same faulty one.
    found: dict[str, Diagnostic] = {}
    unreadable = 0
    for file in files:
        try:
            diagnostics = _load(shell, file).warnings
        except CompileError as error:
            diagnostics = error.diagnostics
        except Refused as refusal:
            shell.complain(refusal)
            unreadable += 1
            continue
        found |= {str(diagnostic): diagnostic for diagnostic in diagnostics}

    warnings = sum(diagnostic.severity == "warning" for diagnostic in found.values())
    errors = len(found) - warnings + unreadable
    if shell.as_json:
        shell.results.write_json([diagnostic.to_json() for diagnostic in found.values()])
    else:
        shell.diagnose(found.values())
        totals = [counted(n, noun) for n, noun in ((errors, "error"), (warnings, "warning")) if n]
        verdict = " and ".join(totals) or "No problems"
        shell.messages.say(f"{verdict} in {counted(len(files), 'file')}.")
    return Exit.REFUSED if errors else Exit.OK


def compile(
    shell: Shell,
    file: str,
    *,
    format: str | None,
    stage: str | None,
    flow_name: str | None,
    output: Path | None,
) -> None:
    if shell.as_json and format not in (None, "json"):
        raise Refused(f"--json and --format {format} ask for different things")
    suggested = _FORMAT_BY_SUFFIX.get(output.suffix.lower(), "text") if output else "text"
    format = "json" if shell.as_json else format or suggested
    flow = load_with_warnings(shell, file, flow_name)
    text = _printed(_staged(flow, stage, format), format, flow_name)
    if output is None or str(output) in STANDARD_OUTPUT:
        shell.results.write(text)
    else:
        _save(text, output, source=Path(file))


def load_with_warnings(shell: Shell, file: str, flow_name: str | None) -> Flow:
    flow = _load(shell, file, flow_name)
    shell.diagnose(flow.warnings)
    return flow


def _load(shell: Shell, file: str, flow_name: str | None = None) -> Flow:
    with relayed(shell.messages, shell.messages.say):
        return load(file, flow=flow_name)


def _staged(flow: Flow, stage: str | None, format: str) -> Module:
    if stage is None and format in _PICTURES:
        with suppress(Refused):  # Compiled IR has only its last stage.
            return flow.stage("lowered")
    return flow.stage(stage or "core")


def _printed(module: Module, format: str, flow_name: str | None) -> str:
    from flowc.compiler.printers import dot, mermaid, svg, text

    match format:
        case "mermaid":
            return mermaid.to_mermaid(module, flow_name)
        case "dot":
            return dot.to_dot(module, flow_name)
        case "svg":
            try:
                return svg.to_svg(module, flow_name)
            except svg.MissingExtra as missing:
                raise Refused(str(missing)) from missing
        case "json":
            return indented(_only(module, flow_name).model_dump()) + "\n"
        case _:
            return text.to_text(_only(module, flow_name))


def _only(module: Module, flow_name: str | None) -> Module:
    if flow_name is None:
        return module
    flow = module.flows[flow_name]
    graphs = {name: module.graphs[name] for name in reachable(module, flow.graph)}
    schedules = {name: it for name, it in module.schedules.items() if it.flow == flow_name}
    return module.but(flows={flow_name: flow}, graphs=graphs, schedules=schedules)


def _save(text: str, output: Path, source: Path) -> None:
    try:
        if output.exists() and (output.samefile(source) or output.suffix in (".flow", ".py")):
            raise Refused(f"-o {output} would overwrite a source file; choose another path")
        output.write_bytes(text.encode())
    except OSError as error:
        raise Refused(f"cannot write {output}: {error.strerror}") from error
