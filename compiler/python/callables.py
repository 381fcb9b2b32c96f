"""Reads the parameters, the annotations and the docstring of anything that can be called."""

import collections.abc
import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, get_args, get_origin

from flowc.dsl.nodes import frozen


class Unsupported(Exception):
    """Some Python has no counterpart in a flow, whose values are JSON."""


@frozen
class Header:
    """A function's `def` line, with every annotation evaluated and `Any` for those left out."""

    parameters: tuple[Parameter, ...]
    """Without `*args`, `**kwargs` and whatever a partial has already supplied."""
    returns: Any
    doc: str | None


def header_of(function: Callable[..., Any], *, lenient: bool = False) -> Header:
    """With `lenient`, an annotation that cannot be evaluated counts as `Any`."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError) as error:
        raise Unsupported("Python cannot tell its parameters; wrap it in a `def`") from error
    written, supplied = _unwrap(function)

    def evaluate(annotation: Any, subject: str) -> Any:
        try:
            return _evaluate(annotation, written)
        except Exception as error:
            if lenient:
                return Any
            raise Unsupported(
                f"{subject} is annotated `{annotation}`, which cannot be evaluated: {error}"
            ) from error

    parameters = tuple(
        parameter.replace(annotation=evaluate(parameter.annotation, f"the parameter `{name}`"))
        for name, parameter in signature.parameters.items()
        if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        and name not in supplied
    )
    returns = evaluate(signature.return_annotation, "the result")
    if get_origin(returns) in (collections.abc.Awaitable, collections.abc.Coroutine):
        returns = (get_args(returns) or (Any,))[-1]
    if isinstance(written, type) or returns in (typing.NoReturn, typing.Never):
        returns = Any
    return Header(parameters, returns, _doc_of(function))


def is_supplied_by_engine(annotation: Any) -> bool:
    if get_origin(annotation) in (Annotated, typing.Union, UnionType):
        return any(map(is_supplied_by_engine, get_args(annotation)))
    return bool(getattr(annotation, "_supplied_by_engine", False))


def _unwrap(function: Any) -> tuple[Any, set[str]]:
    """The function as its author wrote it, and the keywords that partials have fixed."""
    supplied: set[str] = set()
    while True:
        if isinstance(function, functools.partial):
            supplied.update(function.keywords)
            function = function.func
        elif hasattr(function, "__wrapped__"):
            function = inspect.unwrap(function, stop=lambda f: isinstance(f, functools.partial))
        elif inspect.ismethod(function):
            function = function.__func__
        elif inspect.isfunction(type(function).__call__) and not isinstance(function, type):
            function = type(function).__call__
        else:
            return function, supplied


def _evaluate(annotation: Any, written: Any) -> Any:
    if annotation is Parameter.empty:
        return Any
    if isinstance(annotation, type):
        return annotation
    module = sys.modules.get(getattr(written, "__module__", None) or "")
    outer = getattr(written, "__globals__", None) or getattr(module, "__dict__", {})
    holder = SimpleNamespace(__annotations__={"it": annotation})
    return typing.get_type_hints(holder, outer, _enclosed(written), include_extras=True)["it"]


def _enclosed(written: Any) -> dict[str, Any]:
    """The names around a nested or generic function that its string annotations may use."""
    names = {variable.__name__: variable for variable in getattr(written, "__type_params__", ())}
    if inspect.isfunction(written):
        for name, cell in zip(written.__code__.co_freevars, written.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                names[name] = cell.cell_contents
    return names


def _doc_of(function: Any) -> str | None:
    while function.__doc__ == functools.partial.__doc__:
        function = inspect.unwrap(function).func
    doc = function.__doc__
    if inspect.isfunction(call := type(function).__call__) and not isinstance(function, type):
        doc = call.__doc__ or doc
    return inspect.cleandoc(doc or "") or None
