"""An agent's properties in Python, and the syntax that each value stands for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from flowc.building.declarable import Declarable, current_assembly
from flowc.building.tools import name_of_callee
from flowc.compiler.python.signatures import is_type
from flowc.dsl import syntax as s
from flowc.dsl.python.steps import deferred, is_function, parameters_of
from flowc.dsl.python.tracing import current
from flowc.dsl.python.values import Value, is_symbolic, lift, setting
from flowc.flows import Flow

_DATA = ("context", "bind", "attach", "history")
"""Their values go to the model or the tools, so nothing in them is a name."""


def written(given: Mapping[str, Any]) -> s.Options:
    return tuple(setting(key, _expression(key, value)) for key, value in given.items())


def _expression(key: str, value: Any) -> s.Expr:
    assembly, at = current_assembly(), current().here()
    if key == "output":
        return assembly.annotation(value, at)
    if key == "model":
        return _model(value)
    if key in _DATA:
        return lift(value)
    if key == "tools" and is_function(value):
        raise current().refuse("`tools` takes a list", "write `tools=[function]`")
    if key == "tools" and isinstance(value, list | tuple):
        return lift([_name(each) for each in value])
    if is_function(value) and getattr(value, "__name__", "") == "<lambda>":
        return _traced(value)
    return lift(_with_names(value))


def _model(value: object) -> s.Expr:
    if isinstance(value, Mapping) and not any(map(is_symbolic, value.values())):
        return current_assembly().model(value, current().here())
    if isinstance(value, str | Mapping) or is_symbolic(value):
        return lift(value)
    help = (
        'name your own as "python/module:Name", or give the object to the engine: '
        "`flowc.Engine(model=...)`"
    )
    raise current().refuse("`model` takes a name, or a dict of settings", help)


def _traced(function: Callable[..., object]) -> s.Expr:
    """Its parameters are the variables that it reads, but for `f`, which is the builder."""
    from flowc.building.builder import Builder  # It is built on this module.

    at = current().here()
    given = {
        name: Builder() if name == "f" else Value(s.Name(name, span=at))
        for name in parameters_of(function)
    }
    return deferred(lambda: _with_names(function(**given)))


def _with_names(value: object) -> object:
    """Each agent, flow and function is replaced by the name that it is declared under."""
    if is_symbolic(value):
        return value
    if isinstance(value, list | tuple):
        return [_with_names(each) for each in value]
    if isinstance(value, Mapping):
        return {_with_names(key): _with_names(each) for key, each in value.items()}
    return _name(value) if is_function(value) or isinstance(value, Declarable | Flow) else value


def name_of_part(part: object) -> s.Expr:
    """Declares whatever an agent may name: a callee, a type, or a model by its settings."""
    assembly, at = current_assembly(), current().here()
    if isinstance(part, Mapping):
        return assembly.model(part, at)
    if is_type(part):
        return s.Name(assembly.name_of_type(part, at), span=at)
    return lift(_name(part))


def _name(callee: object) -> Value:
    assembly = current_assembly()
    offered = callee._offered() if isinstance(callee, Declarable) else callee
    name = name_of_callee(assembly, offered)
    if isinstance(callee, Declarable) and offered is not callee:
        assembly.stand_ins[name] = callee._wanted
    return Value(s.Name(name, span=current().here()))
