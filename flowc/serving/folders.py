"""Deploying a folder or a file: all of its flows, or none."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.engine.errors import Refused
from flowc.flows import Flow, load
from flowc.flows.flow_files import flow_files
from flowc.runtime.engine import Engine
from flowc.runtime.launching import name_of
from flowc.serving.deployments import Deployment, Deployments


def deploy(engine: Engine, source: Flow | str | os.PathLike[str]) -> list[Deployment]:
    """Make a flow, or those of a file or a folder, the newest under their names in the store.

    Raises `CompileError`, with the mistakes of every file, or `Refused`.
    """
    flows = [source] if isinstance(source, Flow) else flows_in(Path(source)).values()
    return Deployments(engine._core.store).deploy(flows, engine._core.clock.now())


def flows_in(path: Path) -> dict[str, Flow]:
    """By the names that they are deployed under."""
    flows: dict[str, Flow] = {}
    homes: dict[str, Path] = {}
    for file, compiled in _compiled(path).items():
        for flow in _offered_by(compiled):
            name = name_of(flow.ir, flow.name)
            if name in flows:
                raise Refused(
                    f"the flow {flows[name].name} of {homes[name]} and the flow {flow.name} of "
                    f"{file} would both be deployed as {name}. Rename one, or start its name "
                    "with _ to keep it from being deployed."
                )
            flows[name], homes[name] = flow, file
    if not flows:
        raise Refused(f"there is no flow to deploy in {path}")
    return dict(sorted(flows.items()))


def _compiled(path: Path) -> dict[Path, Flow]:
    compiled: dict[Path, Flow] = {}
    mistakes: dict[str, Diagnostic] = {}  # Each file that imports a broken one meets the same.
    seen: set[Path] = set()
    for file in flow_files(path):
        if isinstance(file, OSError):
            raise Refused(f"cannot read {file.filename}: {file.strerror}")
        if (target := Path(os.path.realpath(file))) not in seen:
            seen.add(target)
            try:
                compiled[file] = load(file)
            except CompileError as error:
                mistakes |= {str(diagnostic): diagnostic for diagnostic in error.diagnostics}
    if mistakes:
        raise CompileError(list(mistakes.values()))
    return compiled


def _offered_by(compiled: Flow) -> Iterator[Flow]:
    scheduled = {schedule.flow for schedule in compiled.ir.schedules.values()}
    for name in compiled.ir.flows:
        if name in scheduled or not name.startswith("_"):
            yield replace(compiled, _chosen=name)
