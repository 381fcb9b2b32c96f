"""Python functions as steps."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
    Unpack,
    overload,
)

from flowc.building.closures import Closure
from flowc.building.declarable import Declarable, name_for
from flowc.compiler.python.folders import without_private_names
from flowc.compiler.python.imports import ImportFailure, import_function
from flowc.dsl import syntax as s
from flowc.dsl.python.options import StepOptions
from flowc.dsl.python.places import caller, mistake
from flowc.dsl.python.tracing import active, current
from flowc.flows import Flow
from flowc.stdlib import std

if TYPE_CHECKING:
    from flowc.building.assembly import Assembly
    from flowc.building.services import Server

P = ParamSpec("P")
R = TypeVar("R")
Seconds: TypeAlias = float | timedelta
_Pairs: TypeAlias = Mapping[str, object] | Callable[..., object]


class ToolOptions(StepOptions, total=False):
    doc: str
    sequential: bool
    untrusted: bool
    sensitive: bool
    credentials: Sequence[str]
    concurrency: int
    rate: float
    queue: str
    http: str | Callable[..., object]
    headers: _Pairs
    body: object
    form: _Pairs
    command: Sequence[str] | Callable[..., object]
    stdin: object
    env: _Pairs
    cwd: str
    exit_codes: Sequence[int]
    mcp: Server
    mcp_name: str
    request_timeout: Seconds
    max_bytes: int


class Tool(Declarable):
    """In a flow that is being built, calling it is a step. Anywhere else it is its function."""

    def __init__(
        self, function: Callable[..., Any], name: str | None, options: ToolOptions
    ) -> None:
        if isinstance(function, str):
            raise TypeError(f"a name is given as `name={function!r}`")
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"a tool is a function, not {function!r}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._wanted = name_for(function, name, "step")
        self.tool_options = options
        self._at = trace.here() if (trace := active()) else caller()
        self._closure = Closure(function, self._at) if trace else None

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if active():
            return self._step(arguments, keywords, {})
        return self._function(*arguments, **keywords)

    def _bound_to(self, instance: object) -> Self:
        bound = type(self)(MethodType(self._function, instance), self._wanted, self.tool_options)
        bound._at = self._at
        return bound

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        if self._closure:
            self._closure.require_steady()
        properties: dict[str, object] = dict(self.tool_options)
        if reference := _reference(self._function, assembly.folder):
            properties["python"] = reference
        else:
            assembly.tools[name.text] = self._function
        assembly.provided.functions[name.text] = self._function
        return s.Tool(
            name, (), None, assembly.declared_options(properties, self._at), span=self._at
        )


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Awaitable[R]], /) -> Callable[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Callable[P, R]: ...


@overload
def tool(
    function: Callable[P, Awaitable[R]],
    /,
    *,
    name: str | None = None,
    **options: Unpack[ToolOptions],
) -> Callable[P, R]: ...
@overload
def tool(
    function: Callable[P, R], /, *, name: str | None = None, **options: Unpack[ToolOptions]
) -> Callable[P, R]: ...
@overload
def tool(*, name: str | None = None, **options: Unpack[ToolOptions]) -> _Decorator: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    **options: Unpack[ToolOptions],
) -> Any:
    """Makes each call of the function in a flow a step, with these options.

    An option may be a function of the tool's own parameters: `approve=lambda amount: amount > 100`.
    With `http`, `command` or `mcp`, the function gives only the signature.
    """
    from flowc.building.services import ServiceTool  # It is built on this module.

    kind = ServiceTool if options.keys() & {"http", "command", "mcp"} else Tool
    if function is None:
        return lambda function: kind(function, name, options)
    return kind(function, name, options)


def name_of_callee(assembly: Assembly, callee: object) -> str:
    """Declares a tool, an agent, a flow or a plain function, if that is yet to be done."""
    if isinstance(callee, Declarable):
        return assembly.name_of(callee)
    if isinstance(callee, Flow):
        return assembly.name_of_loaded(callee, current().here())
    if not callable(callee) or isinstance(callee, type):
        help = "a step is a function, an agent or a flow; for a record, write `f.new(Type)(...)`"
        raise mistake(current().here(), f"{callee!r} cannot be a step", help)
    # A method is a new object each time that it is looked up, but equal to the last.
    identity = callee if inspect.ismethod(callee) else id(callee)
    return assembly.name_of(Tool(callee, None, {}), identity)


def _reference(function: Callable[..., Any], folder: Path) -> str | None:
    """The `module:function` by which another process would find this very function."""
    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    if getattr(std, name, None) is function:
        module = std.__name__
    if module in (None, "__main__") or not name.isidentifier():
        return None
    reference = f"{without_private_names(str(module))}:{name}"
    try:
        found = import_function(reference, folder)
    except ImportFailure:
        return None
    own = found._function if isinstance(found, Tool) else found
    return reference if own is function else None
