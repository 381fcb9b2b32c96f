"""Gathers all that some Python flows mention into one syntax tree, and compiles it."""

from __future__ import annotations

import dataclasses
import enum
import os
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_jsonable_python

from flowc.building.annotations import written
from flowc.building.declarable import Declarable
from flowc.building.instructions import with_instructions
from flowc.building.schedules import Schedule
from flowc.compiler.checker.declaring.python import Provided
from flowc.compiler.python.marks import is_untrusted
from flowc.dsl import syntax as s
from flowc.dsl.codes import Code
from flowc.dsl.parser import parse
from flowc.dsl.python.folding import with_named_temporaries
from flowc.dsl.python.names import Names
from flowc.dsl.python.places import mistake
from flowc.dsl.python.steps import deferred, is_function, parameters_of
from flowc.dsl.python.tracing import Trace
from flowc.dsl.python.trees import walk
from flowc.dsl.python.values import Value, lift, setting, settings
from flowc.dsl.source import Span
from flowc.flows import Flow, pipeline


class Assembly:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.provided = Provided()
        self.tools: dict[str, Callable[..., Any]] = {}
        """The functions that cannot be imported by name."""
        self.instructions: dict[str, str] = {}
        """The variables that hold agents' instructions, each with the tool that fills it."""
        self.stand_ins: dict[str, str] = {}
        """The flows that stand for such agents among another's tools or members."""
        self.covered: dict[str, list[s.Name]] = {}
        """The flows that each policy has been given to."""
        self._names: dict[Hashable, str] = {}
        self._taken = Names()
        self._origins: dict[tuple[Path, Hashable], str] = {}
        self._taken_origins = Names()
        self._kept: list[object] = []  # So that no identity is used twice.
        self._built_in: dict[str, Span] = {}
        self._declarations: list[s.Declaration] = []
        self._undeclared: deque[tuple[Declarable, s.Name]] = deque()

    def compile(self, roots: Sequence[Declarable]) -> Flow:
        """A run starts in the first root. Raises `CompileError`."""
        file = self.file_of(roots)
        lowered, ir, warnings = pipeline.compile_file(file, self.folder, self.provided)
        return Flow(ir, self.folder, warnings, self.name_of(roots[0]), lowered, self.tools)

    def file_of(self, roots: Sequence[Declarable]) -> s.File:
        names, at = [self.name_of(root) for root in roots], roots[0]._at
        try:
            while self._undeclared:
                declarable, name = self._undeclared.popleft()
                self._declarations.append(declarable._declare(self, name))
            self._refuse_hidden_built_ins()
            declared = [self._with_its_flows(each) for each in self._declarations]
            declarations = with_instructions(declared, self.instructions, names)
        except RecursionError:
            message = "this flow nests too deeply"
            help = "keep a long calculation in a variable, or call a flow instead of its function"
            raise mistake(at, message, help, Code.TOO_DEEP) from None
        self.provided.sources.update(node.span.source.name for node in walk(declarations))
        return s.File(declarations, (), at.source)

    def name_of(self, thing: Declarable, identity: Hashable = None) -> str:
        """Things of one identity are declared once."""
        name, is_new = self._claim(thing, thing._wanted, identity)
        if is_new:
            self._undeclared.append((thing, s.Name(name, span=thing._at)))
        return name

    def add_schedule(self, schedule: Schedule, flow: s.Name) -> None:
        self._declarations.append(schedule._declare(self, flow))

    def name_of_loaded(self, flow: Flow, at: Span) -> str:
        """Imports a flow that was compiled from a file."""
        if flow._source is None:
            message = f"`{flow.name}` has no source of its own, so no other flow can call it"
            raise mistake(at, message, "load its `.flow` file, or call its Python function")
        name, is_new = self._claim(flow, flow.name)
        if is_new:
            path = Path(os.path.relpath(flow.folder / Path(flow._source.name).name, self.folder))
            origin = self.origin_of(path, parse(flow._source), flow._source)
            imported = s.Imported(s.Name(flow.name, span=at), s.Name(name, span=at), span=at)
            self._declarations.append(s.Import(s.Name(origin, span=at), True, (imported,), span=at))
            self.tools |= flow.tools
        return name

    def origin_of(self, path: Path, file: s.File, identity: Hashable) -> str:
        """What to import a file as. Several may have one path, as all from `loads` do."""
        if (path, identity) not in self._origins:
            origin = self._origins[path, identity] = self._taken_origins.claim(path.as_posix())
            self.provided.files[origin] = file
        return self._origins[path, identity]

    def constant(self, wanted: str, value: s.Expr) -> s.Name:
        text, is_new = self._claim(value, wanted, (wanted, repr(value)))
        name = s.Name(text, span=value.span)
        if is_new:
            self._declarations.append(s.Constant(name, None, value, span=value.span))
        return name

    def model(self, properties: Mapping[str, object], at: Span) -> s.Name:
        text, is_new = self._claim(properties, "model_settings")
        name = s.Name(text, span=at)
        if is_new:
            kind = s.Name("model", span=at)
            self._declarations.append(s.Entity(kind, name, settings(properties), span=at))
        return name

    @contextmanager
    def declaring(self, at: Span) -> Iterator[None]:
        """For the expressions of a declaration, which stand outside any flow."""
        with Trace(self, pinned=at).running():
            yield

    def declared_options(self, options: Mapping[str, object], at: Span) -> s.Options:
        """A function among them is given the callee's arguments that its parameters name."""

        def expression(given: object) -> s.Expr:
            if not is_function(given):
                return lift(given)
            arguments = (Value(s.Name(name, span=at)) for name in parameters_of(given))
            return deferred(given, *arguments)

        with self.declaring(at):
            return tuple(setting(name, expression(given)) for name, given in options.items())

    def finished(self, body: s.Block, parameters: Sequence[str]) -> s.Block:
        return with_named_temporaries(body, Names(parameters, outer=self._taken))

    def built_in(self, name: str, at: Span) -> s.Name:
        self._built_in.setdefault(name, at)
        return s.Name(name, span=at)

    def annotation(self, type_: object, at: Span) -> s.Expr:
        if is_untrusted(type_):
            help = (
                "mark a field of a class, as in `body: flowc.Untrusted[str]`; "
                "or give a tool `untrusted=True`"
            )
            raise mistake(at, "`Untrusted` marks only a parameter or a field", help)
        return self.annotation_of_field(type_, at)

    def annotation_of_field(self, type_: object, at: Span) -> s.Expr:
        """It drops any `Untrusted`, which is for the field itself to state."""
        return written(type_, at, lambda part: self.name_of_type(part, at))

    def name_of_type(self, type_: object, at: Span) -> str:
        name, _ = self._claim(type_, getattr(type_, "__name__", "Type"))
        self.provided.types.setdefault(name, (type_, at))
        return name

    def data(self, value: object, at: Span) -> s.Expr:
        if isinstance(value, Declarable) and not callable(value):
            return s.Name(self.name_of(value), span=at)
        if isinstance(value, enum.Enum):
            return lift(value.value)
        if isinstance(value, BaseModel):
            given = [name for name in type(value).model_fields if name in value.model_fields_set]
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            given = [each.name for each in dataclasses.fields(value) if each.init]
        else:
            return lift(_as_json(value, at))
        fields = settings({name: getattr(value, name) for name in given})
        return s.Call(self.annotation(type(value), at), (), fields, span=at)

    def _with_its_flows(self, node: s.Declaration) -> s.Declaration:
        if not (isinstance(node, s.Entity) and (flows := self.covered.get(node.name.text))):
            return node
        at = node.span
        named = s.Setting(s.Name("flows", span=at), s.ListDisplay(tuple(flows), span=at), span=at)
        return s.Entity(node.kind, node.name, (named, *node.properties), span=at)

    def _claim(self, thing: object, wanted: str, identity: Hashable = None) -> tuple[str, bool]:
        identity = identity or id(thing)
        is_new = identity not in self._names
        if is_new:
            self._kept.append(thing)
            self._names[identity] = self._taken.claim(wanted)
        return self._names[identity], is_new

    def _refuse_hidden_built_ins(self) -> None:
        for name in sorted(self._built_in.keys() & self._names.values()):
            message = f"`f.{name}` is hidden by a tool, an agent or a flow of the same name"
            raise mistake(self._built_in[name], message, "give that another, with `name=`")


def _as_json(value: object, at: Span) -> object:
    """Dates, paths and the like, as a tool would return them. A set has no stable order."""
    if not (callable(value) or isinstance(value, set | frozenset | bytes | Iterator)):
        try:
            return to_jsonable_python(value)
        except PydanticSerializationError:
            pass
    help = "call it" if callable(value) else "use JSON's types, a pydantic model or a dataclass"
    raise mistake(at, f"a flow cannot hold a value of type `{type(value).__name__}`", help)
