"""Compiled flows, and the ways to get one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowc.compiler.collector import collector_paused
from flowc.compiler.ir.loading import read_module
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import surrogate_in
from flowc.compiler.ir.semantics.json_schema import json_schema
from flowc.compiler.ir.verify import InvalidIR
from flowc.dsl.source import Source, read_source, source_of
from flowc.engine.errors import Refused
from flowc.engine.interpreter.program import Program

if TYPE_CHECKING:
    from flowc.dsl.diagnostics import Diagnostic
    from flowc.explaining.explanations import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class Flow:
    """A compiled file, and which of its flows a run starts in."""

    ir: Module
    folder: Path
    """Where its Python imports are looked for first."""
    warnings: tuple[Diagnostic, ...] = ()
    _chosen: str | None = None
    _lowered: Module | None = field(default=None)
    tools: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """Functions that come with it, because they cannot be imported by name."""
    _read_output: Callable[[Json], Any] | None = None
    """Turns the JSON that it returns into the Python type that it was declared with."""
    _source: Source | None = None
    """Lets a flow that is built in Python import it."""

    @property
    def name(self) -> str:
        """The flow that was asked for, else `main`, else the only one."""
        names = list(self.ir.flows)
        name = self._chosen or (names[0] if len(names) == 1 else "main")
        if name in self.ir.flows:
            return name
        if not names:
            raise Refused("the file declares no flow")
        problem = f"there is no flow called {name}"
        raise Refused(f"{problem}; choose one with --flow (flow=): {', '.join(names)}")

    @property
    def input_schema(self) -> dict[str, Json]:
        """The JSON Schema of its inputs."""
        return json_schema(self.ir.flows[self.name].parameters, self.ir.types)

    @property
    def output_schema(self) -> dict[str, Json]:
        """The JSON Schema of its result."""
        return json_schema(self.ir.flows[self.name].returns, self.ir.types)

    def text(self) -> str:
        """The IR, written to be read."""
        from flowc.compiler.printers.text import to_text

        return to_text(self.ir)

    def mermaid(self) -> str:
        """A Mermaid flowchart of it, and of the flows that it calls."""
        from flowc.compiler.printers.mermaid import to_mermaid

        return to_mermaid(self._lowered or self.ir, self._drawn())

    def explain(
        self, inputs: Mapping[str, Json] | None = None, *, model: str | None = None
    ) -> Explanation:
        """The most that a run can do, and all that it can reach. Print it, or take `to_json()`.

        Any `inputs` turn formulas into numbers. `model` is for agents that name none.
        """
        from flowc.explaining.explanations import explain

        return explain(self, inputs, model)

    def then(self, following: Flow | Callable[..., object]) -> Flow:
        """A flow that gives this one's result to another flow, an agent or a function.

        If that has several required parameters, each takes the result's field of its name.
        """
        from flowc.building.chains import Chain

        return Chain(self, following)

    def save_agent(self, name: str, path: str | os.PathLike[str]) -> None:
        """Writes one of its file's agents as JSON, with the agents that it names."""
        from flowc.dsl.parser import parse
        from flowc.flows import agent_files

        if self._source is None:
            raise Refused("this needs a `.flow` file; for an agent in Python, use its own `save`")
        document, _ = agent_files.document_of(name, parse(self._source), self.folder)
        agent_files.write(document, Path(path))

    def stage(self, name: str) -> Module:
        """The IR as it was at some point on its way: `lowered`, after a rewrite, or `core`."""
        if name == "core":
            return self.ir
        from flowc.flows import pipeline

        if name not in pipeline.STAGES:
            raise Refused(f"there is no stage {name}; the stages are {', '.join(pipeline.STAGES)}")
        if self._lowered is None:
            raise Refused("compiled IR has only the stage core; the others need the source")
        return pipeline.rewrite(self._lowered, until=name)

    @cached_property
    def _program(self) -> Program:
        return Program(self.ir)

    def _drawn(self) -> str | None:
        """A file with several flows and no `main` is drawn whole."""
        try:
            return self.name
        except Refused:
            return None

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """How a notebook shows it."""
        from flowc.compiler.printers.svg import MissingExtra, to_svg

        try:
            return {
                "image/svg+xml": to_svg(self._lowered or self.ir, self._drawn()),
                "text/plain": repr(self),
            }
        except MissingExtra:
            return {"text/markdown": f"```mermaid\n{self.mermaid()}```", "text/plain": self.text()}

    def __repr__(self) -> str:
        return f"<Flow {self._chosen or ', '.join(self.ir.flows)}>"


def load(path: str | os.PathLike[str], *, flow: str | None = None) -> Flow:
    """Compile a `.flow` file, or read compiled IR from a `.json` file.

    Raises `CompileError` for mistakes in the source, and `Refused` for a file that cannot be used.
    """
    file = Path(path)
    if surrogate_in(str(file)) is not None:
        raise Refused(f"the name of the file is not UTF-8 text: {str(file)!a}")
    try:
        folder = file.resolve().parent
        if _holds_ir(file):
            return _checked(Flow(_proved(read_module(file)), folder, _chosen=flow))
        source = read_source(file, str(file))
    except OSError as error:
        raise Refused(f"cannot read {file}: {error.strerror}") from error
    except InvalidIR as error:
        hint = f'; for an agent file, write `from "{file.name}" import NAME` in a flow'
        problem = f"{file} is not usable IR: {error}"
        raise Refused(problem + hint if _holds_agents(file) else problem) from error
    return _compile(source, folder, flow)


def loads(text: str, *, flow: str | None = None, folder: str | os.PathLike[str] = ".") -> Flow:
    """Compile `.flow` text, whose imports are found as if it were a file in `folder`."""
    return _compile(source_of(text, "<text>"), Path(folder).resolve(), flow)


def _proved(module: Module) -> Module:
    """Compiled IR may have been edited since its policies were proved."""
    if module.policies:
        from flowc.flows.proving import prove

        prove(module, {})
    return module


def _holds_ir(file: Path) -> bool:
    if file.suffix in (".flow", ".json") or not file.is_file():
        return file.suffix == ".json"
    with file.open("rb") as stream:
        return stream.read(1) == b"{"


def _holds_agents(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(re.search(rb'"agents"\s*:\s*\{', stream.read(200)))


def _compile(source: Source, folder: Path, flow: str | None) -> Flow:
    with collector_paused():
        from flowc.dsl.parser import parse
        from flowc.flows import pipeline  # Brings in Lark, which running compiled IR does without.

        lowered, core, warnings = pipeline.compile_file(parse(source), folder)
    return _checked(Flow(core, folder, warnings, flow, lowered, _source=source))


def _checked(flow: Flow) -> Flow:
    if flow._chosen:
        _ = flow.name
    return flow
