"""Flows that are defined by a Python function."""

from __future__ import annotations

import functools
import inspect
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Self,
    TypeVar,
    Unpack,
    cast,
    overload,
)

from pydantic import ValidationError

from flowc.building.assembly import Assembly
from flowc.building.builder import Builder
from flowc.building.declarable import Declarable, name_for
from flowc.building.schedules import Schedule
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.python.annotations import plain_type
from flowc.compiler.python.callables import Header, Unsupported, header_of
from flowc.compiler.python.folders import without_private_names
from flowc.compiler.python.marks import is_untrusted
from flowc.dsl import syntax as s
from flowc.dsl.diagnostics import Diagnostic
from flowc.dsl.python.control import require_well_formed
from flowc.dsl.python.folding import folded
from flowc.dsl.python.misreadings import refusing_misreadings
from flowc.dsl.python.options import StepOptions
from flowc.dsl.python.places import caller, definition_of, last_return_of, mistake, raised_at
from flowc.dsl.python.tracing import Trace, active
from flowc.dsl.python.values import Value, lift, settings
from flowc.dsl.source import Span
from flowc.flows import Flow
from flowc.stdlib.tools.arguments import build_reader

if TYPE_CHECKING:
    from flowc.building.policies import Policy

P = ParamSpec("P")
R = TypeVar("R")


class BuiltFlow(Flow, Declarable, Generic[P, R]):
    """It is compiled when it is first needed, so it may call itself, and flows defined below it."""

    def __init__(
        self,
        function: Callable[..., object],
        name: str | None = None,
        options: StepOptions | None = None,
        *,
        policies: Sequence[Policy] = (),
        schedules: Sequence[Schedule] = (),
        generated_at: Span | None = None,
    ) -> None:
        """`generated_at` is the author's line, where the function is one of ours."""
        if isinstance(function, str):
            raise TypeError(f"to name a flow, write `@flowc.flow(name={function!r})`")
        is_suspended = inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(
            function
        )
        if is_suspended or not inspect.isroutine(function):
            raise TypeError(f"a flow is a `def` with no `async` or `yield`, unlike {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        written = inspect.signature(function)
        self.__signature__ = written.replace(parameters=[*written.parameters.values()][1:])
        self._wanted = name_for(function, name, "main")
        self._options = options or {}
        self._policies, self._schedules = policies, schedules
        self._lock = threading.RLock()
        self._result: Flow | None = None
        self._generated_at = generated_at
        self._at = generated_at or definition_of(function) or caller()
        self._folder = Path.cwd() if generated_at else _import_root(function)

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        if not active():
            raise TypeError(
                f"only another flow can call `{self.name}`; "
                f"to run it, write `engine.run({self.name}, inputs)`"
            )
        return cast(R, self._step(arguments, keywords, {}))

    def __repr__(self) -> str:
        return f"<Flow {self.name}>"

    @property
    def name(self) -> str:
        return self._wanted

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def ir(self) -> Module:
        return self._compiled.ir

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._compiled.warnings

    @property
    def tools(self) -> Mapping[str, Callable[..., Any]]:
        return self._compiled.tools

    @property
    def _lowered(self) -> Module | None:
        return self._compiled._lowered

    @functools.cached_property
    def _read_output(self) -> Callable[[Json], Any] | None:
        return output_reader(self._header.returns)

    @property
    def _compiled(self) -> Flow:
        # Python 3.11's `cached_property` has one lock for all flows, and one may run another.
        with self._lock:
            if self._result is None:
                self._result = Assembly(self.folder).compile([self])
            return self._result

    @functools.cached_property
    def _header(self) -> Header:
        try:
            header = header_of(self._function)
        except Unsupported as reason:
            raise mistake(self._at, str(reason), None) from None
        if not header.parameters or header.parameters[0].annotation not in (Builder, Any):
            message = "the first parameter of a flow is the builder"
            raise mistake(self._at, message, f"write `def {self.name}(f: flowc.Builder, ...)`")
        return replace(header, parameters=header.parameters[1:])

    def _bound_to(self, instance: object) -> Self:
        method = MethodType(self._function, instance)
        return type(self)(
            method, self._wanted, self._options, policies=self._policies, schedules=self._schedules
        )

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        at, header = self._at, self._header
        with assembly.declaring(at):
            fields = tuple(field_for(assembly, each, at) for each in header.parameters)
        returns = None if header.returns is Any else assembly.annotation(header.returns, at)
        options = assembly.declared_options(self._options, at)
        for policy in self._policies:
            assembly.covered.setdefault(assembly.name_of(policy), []).append(name)
        for schedule in self._schedules:
            assembly.add_schedule(schedule, name)
        return s.Flow(name, fields, returns, options, header.doc, self._body(assembly), span=at)

    def _body(self, assembly: Assembly) -> s.Block:
        parameters = self._header.parameters
        trace = Trace(assembly, pinned=self._at)
        trace.package = str(self._function.__module__).partition(".")[0]
        with trace.running():
            values = {each.name: Value(trace.read(each.name)) for each in parameters}
            trace.variables.add(*values)
            leading = [values.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_ONLY]
            trace.pinned = self._generated_at
            with refusing_misreadings(trace, self._function), _explaining(trace):
                result = self._function(Builder(), *leading, **values)
            trace.pinned = self._generated_at or last_return_of(self._function) or self._at
            if result is not None:
                trace.block.append(s.Return(lift(result), (), span=trace.here()))
        require_well_formed(trace.block)
        return assembly.finished(folded(trace.block), [each.name for each in parameters])


@overload
def flow(function: Callable[Concatenate[Builder, P], R], /) -> BuiltFlow[P, R]: ...
@overload
def flow(function: Callable[Concatenate[Any, Builder, P], R], /) -> BuiltFlow[P, R]: ...
@overload
def flow(
    *,
    name: str | None = None,
    policies: Sequence[Policy] = (),
    schedules: Sequence[Schedule] = (),
    **options: Unpack[StepOptions],
) -> Callable[[Callable[Concatenate[Builder, P], R]], BuiltFlow[P, R]]: ...
def flow(
    function: Callable[..., object] | None = None,
    /,
    *,
    name: str | None = None,
    policies: Sequence[Policy] = (),
    schedules: Sequence[Schedule] = (),
    **options: Unpack[StepOptions],
) -> Any:
    """Makes a flow of a function, which is run once with symbolic arguments to find its steps."""
    if policies:
        from flowc.building.policies import Policy  # It is built on this module.

        if not (isinstance(policies, Sequence) and all(isinstance(p, Policy) for p in policies)):
            raise TypeError(f"`policies` takes a list of `flowc.Policy`, not {policies!r}")
    if not (isinstance(schedules, Sequence) and all(isinstance(it, Schedule) for it in schedules)):
        raise TypeError(f"`schedules` takes a list of `flowc.Schedule`, not {schedules!r}")

    def build(function: Callable[..., object]) -> BuiltFlow[..., Any]:
        return BuiltFlow(function, name, options, policies=policies, schedules=schedules)

    return build if function is None else build(function)


def bundle(first: BuiltFlow[..., Any], /, *others: BuiltFlow[..., Any]) -> Flow:
    """Several flows in one module, as in one file. A run starts in the first."""
    for each in (first, *others):
        if not isinstance(each, BuiltFlow):
            raise TypeError(f"`bundle` takes `@flowc.flow` functions, not {each!r}")
    compiled = Assembly(first.folder).compile([first, *others])
    return replace(compiled, _read_output=first._read_output)


def output_reader(annotation: object) -> Callable[[Json], Any] | None:
    return None if plain_type(annotation) else build_reader(annotation, None, "the output")


@contextmanager
def _explaining(trace: Trace) -> Iterator[None]:
    """Says what to write where other code has refused a symbolic value in its own words."""
    try:
        yield
    except TypeError as error:
        at = raised_at(error, trace.package)
        if re.search(r"(type |not |got |a )'?(Value|Updated)\b(?!\w| must)", str(error)):
            message = "this function needs a real value, which is not known until the flow runs"
            help = "make a step of it: `f.step(lambda x: function(x))(value)`"
            raise mistake(at, message, help) from error
        if found := re.match(r"BuiltInSteps\.(\w+)\(\) got an unexpected keyword", str(error)):
            help = f"write `f.step(f.{found[1]}, option=...)(...)`"
            raise mistake(at, f"`f.{found[1]}` takes no options of its own", help) from None
        raise
    except ValidationError as error:
        if not any(isinstance(problem["input"], Value) for problem in error.errors()):
            raise
        message = "pydantic cannot validate a value that is not known until the flow runs"
        help = f"write `f.new({error.title})(...)`"
        raise mistake(raised_at(error, trace.package), message, help) from None


def field_for(assembly: Assembly, parameter: inspect.Parameter, at: Span) -> s.Field:
    default = None if parameter.default is parameter.empty else lift(parameter.default)
    annotation = assembly.annotation_of_field(parameter.annotation, at)
    notes = getattr(parameter.annotation, "__metadata__", ())
    texts = (getattr(note, "description", note) for note in notes)
    doc = next(({"doc": text} for text in texts if isinstance(text, str)), {})
    mark = {"untrusted": True} if is_untrusted(parameter.annotation) else {}
    name = s.Name(parameter.name, span=at)
    return s.Field(name, annotation, default, settings({**doc, **mark}), span=at)


def _import_root(function: Callable[..., object]) -> Path:
    """The folder from which the function's own module is imported."""
    file = getattr(sys.modules.get(function.__module__), "__file__", None)
    if file is None:
        return Path.cwd()
    path = Path(file).resolve()
    depth = without_private_names(function.__module__).count(".") + (path.stem == "__init__")
    return path.parents[min(depth, len(path.parents) - 1)]
