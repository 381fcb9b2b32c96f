"""The options that a Python function carries, as the properties of a `tool` declaration."""

import enum
import functools
import math
from collections.abc import Mapping
from datetime import timedelta

from flowc.compiler.ir.semantics.limits import MAX_INT, MIN_INT
from flowc.compiler.python.signatures import Unsupported
from flowc.dsl import syntax
from flowc.dsl.source import Span


class NotConstant(Unsupported):
    """An option that only the Python builder can evaluate."""


def options_of(function: object) -> dict[str, object]:
    """Its `tool_options`, over those of any function that it wraps."""
    inner = (
        function.func
        if isinstance(function, functools.partial)
        else getattr(function, "__wrapped__", None)
    )
    own = getattr(function, "tool_options", None)
    return (options_of(inner) if inner else {}) | (dict(own) if isinstance(own, Mapping) else {})


def service_of(function: object) -> str | None:
    """The option by which the builder has declared it, if it is only a signature."""
    options = options_of(function)
    return next((name for name in ("http", "command", "mcp") if name in options), None)


def declaration_at(at: Span, reference: str, file: syntax.File) -> syntax.Tool | None:
    """The `tool` whose `python` property stands there."""
    for node in (each for each in file.declarations if isinstance(each, syntax.Tool)):
        for value in (each.value for each in node.properties if each.name.text == "python"):
            # Tools that were built in Python may share a span.
            if value.span == at and getattr(value, "value", reference) == reference:
                return node
    return None


def properties(options: Mapping[str, object], at: Span) -> syntax.Options:
    return tuple(
        syntax.Setting(syntax.Name(name, span=at), _constant(value, name, at), span=at)
        for name, value in options.items()
    )


def _constant(value: object, option: str, at: Span) -> syntax.Expr:
    match value:
        case enum.Enum():
            return _constant(value.value, option, at)
        case timedelta():
            seconds = value.total_seconds()
            return _constant(int(seconds) if seconds.is_integer() else seconds, option, at)
        case None | str():
            return syntax.Literal(value, span=at)
        case int() if MIN_INT <= value <= MAX_INT:
            return syntax.Literal(value, span=at)
        case float() if math.isfinite(value):
            return syntax.Literal(value, span=at)
        case list() | tuple():
            return syntax.ListDisplay(tuple(_constant(it, option, at) for it in value), span=at)
        case Mapping():
            entries = (
                (_constant(k, option, at), _constant(v, option, at)) for k, v in value.items()
            )
            return syntax.DictDisplay(tuple(entries), span=at)
    raise NotConstant(f"its `{option}=` is not a plain constant, so an import cannot carry it over")
