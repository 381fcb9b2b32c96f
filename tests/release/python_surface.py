"""The public names of Python, one fact to a line. Types are left out: their spelling varies."""

import ast
import dataclasses
import inspect
import re
import sys
import textwrap
from functools import cached_property
from importlib import import_module
from typing import Literal, Unpack, get_args, get_origin, get_overloads, is_typeddict

PUBLIC = (
    "flowc",
    "flowc.events",
    "flowc.governance",
    "flowc.models",
    "flowc.server",
    "flowc.serving",
    "flowc.std",
    "flowc.telemetry",
    "flowc.testing",
    "flowc.testing.snapshots",
)
_INTERNAL = {
    *("Deployment.digest", "Deployment.flow", "Deployment.folder", "Question.problem_with"),
    *("Recording.entries", "Recording.launch", "Recording.program", "Span.source", "Usage.of"),
    *("VirtualClock.call_at", "VirtualClock.idle", "VirtualClock.idle_until"),
    *("FunctionModel.respond", "MatchedModel.respond", "ScriptedModel.respond"),
}
"""Members that flowc's own parts share, and that the manual does not offer."""
_MADE_BY_FLOWC = {
    *("AsyncHandle", "Builder", "CompileError", "Context", "Decision", "Diagnostic", "Difference"),
    *("Explanation", "Flow", "Handle", "History", "Hook", "Migration", "Question", "Recording"),
    *("Replay", "Run", "RunFailed", "RunInfo", "StepRecord", "StepTotal", "Usage"),
}
"""Their constructors are no part of the promise."""
_PROTOCOLS = ("__call__", "__enter__", "__aenter__", "__iter__", "__rshift__", "__or__")


def exported():
    for module in map(import_module, PUBLIC):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def lines():
    """A class that is only ever handed back goes by its bare name, since it has no public home."""
    named = list(exported())
    seen = {id(thing) for _, thing in named}
    for name, thing in named:
        yield from _describe(name, thing)
        for found in _handed_back_by(thing):
            if id(found) not in seen:
                seen.add(id(found))
                named.append((f"<{found.__name__}>", found))


def _describe(name, thing):
    if get_origin(thing) is Literal:
        yield from (f"{name} may be {value!r}" for value in get_args(thing))
    elif is_typeddict(thing):
        yield from (f"{name}[{key!r}]" for key in thing.__annotations__)
    elif inspect.isclass(thing):
        yield from _of_class(name, thing)
    elif inspect.isfunction(thing):
        yield from _of_function(name, thing)
    else:
        yield name


def _of_class(name, class_):
    yield f"{name} is a class"
    if issubclass(class_, BaseException):
        yield f"{name} is caught as {class_.__base__.__name__}"
    if _is_built_by_users(name, class_):
        yield from _of_function(name, class_.__init__, is_bound=True)
    for member, value in _members(class_).items():
        if inspect.isfunction(function := getattr(value, "__func__", value)):
            is_bound = not isinstance(value, staticmethod)
            yield from _of_function(f"{name}.{member}", function, is_bound)
        else:
            yield f"{name}.{member}"


def _is_built_by_users(name, class_):
    handed_back = ("flowc.events.", "<")
    return not (name.startswith(handed_back) or class_.__name__ in _MADE_BY_FLOWC) and (
        inspect.isfunction(class_.__init__) and class_.__init__.__module__.startswith("flowc")
    )


def _members(class_):
    """Its own and those of its bases in flowc: fields, methods, and what `__init__` assigns."""
    members = {}
    for base in reversed(class_.__mro__):
        if base.__module__.startswith("flowc"):
            members |= dict.fromkeys(_assigned_by(base))
            members |= vars(base) | inspect.get_annotations(base)
    return {
        name: value
        for name, value in members.items()
        if name in _PROTOCOLS or not (name.startswith("_") or name == "model_config")
        if f"{class_.__name__}.{name}" not in _INTERNAL
    }


def _assigned_by(class_):
    if dataclasses.is_dataclass(class_) or not inspect.isfunction(vars(class_).get("__init__")):
        return []
    tree = ast.parse(textwrap.dedent(inspect.getsource(class_.__init__)))
    targets = (it for it in ast.walk(tree) if isinstance(it, ast.Attribute))
    return [
        it.attr
        for it in targets
        if isinstance(it.ctx, ast.Store) and ast.unparse(it.value) == "self"
    ]


def _of_function(name, function, is_bound=False):
    """Each keyword has a line of its own, so that a new one is a plain addition."""
    positional = []
    for form in get_overloads(function):
        keywords = inspect.signature(form).parameters.values()
        yield from (f"{name}(..., {it.name}=)" for it in keywords if _is_only_there(it, function))
    for parameter in list(inspect.signature(function).parameters.values())[is_bound:]:
        if parameter.name.startswith("_"):
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from (f"{name}(..., {word})" for word in _keywords(function, parameter))
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}(..., {_spelled(parameter)})"
        else:
            positional.append(_spelled(parameter))
    awaited = ", awaited" if inspect.iscoroutinefunction(function) else ""
    yield f"{name}({', '.join(positional)}){awaited}"


def _is_only_there(parameter, function):
    is_written = parameter.name in inspect.signature(function).parameters
    return parameter.kind is parameter.KEYWORD_ONLY and not is_written


def _spelled(parameter):
    if parameter.kind is parameter.VAR_POSITIONAL:
        return f"*{parameter.name}"
    if (default := parameter.default) is parameter.empty:
        return parameter.name
    is_plain = isinstance(default, str | int | float | tuple | None)
    return f"{parameter.name}={repr(default) if is_plain else '...'}"


def _keywords(function, parameter):
    """Those of the `TypedDict` that it, or one of its overloads, unpacks."""
    for form in (function, *get_overloads(function)):
        given = inspect.signature(form).parameters.get(parameter.name)
        annotation = given and given.annotation
        if get_origin(annotation) is Unpack:
            yield from (f"{key}=" for key in get_args(annotation)[0].__annotations__)
        elif unpacked := re.fullmatch(r"Unpack\[(\w+)\]", str(annotation)):
            yield from (
                f"{key}=" for key in _class_named(unpacked[1], function, "").__annotations__
            )
        elif form is function and not get_overloads(function):
            yield f"**{parameter.name}"


def _handed_back_by(thing):
    """The classes that its fields hold and that its functions return."""
    if inspect.isfunction(thing):
        annotated = [(thing, thing.__annotations__.get("return"))]
    elif inspect.isclass(thing):
        annotated = []
        for name, value in _members(thing).items():
            if isinstance(value, property | cached_property):
                value = value.fget if isinstance(value, property) else value.func
            if inspect.isfunction(value):
                annotated.append((value, inspect.signature(value).return_annotation))
            elif any(name in inspect.get_annotations(base) for base in thing.__mro__):
                annotated.append((thing, value))
    else:
        return
    for owner, annotation in annotated:
        text = _text_of(annotation)
        for word in re.findall(r"\b[A-Z]\w+", text):
            found = _class_named(word, owner, text)
            if found and not found.__module__.startswith(_OPAQUE):
                yield found


_OPAQUE = ("flowc.compiler.ir", "flowc.dsl.python.values", "flowc.engine.interpreter")
"""The IR is promised as JSON, not as classes; a symbolic value has whatever fields it is asked."""


def _text_of(annotation):
    if inspect.isclass(annotation):
        return f"{annotation.__module__}.{annotation.__name__}"
    return str(annotation)


def _class_named(word, owner, annotation):
    """As the owner's module knows it, even if it is imported there only for type checkers."""
    module = sys.modules[inspect.unwrap(owner).__module__]
    if qualified := re.search(rf"(flowc[\w.]*)\.{word}\b", annotation):
        module = import_module(qualified[1])
    elif not hasattr(module, word):
        imports = re.search(rf"from (flowc\S*) import .*\b{word}\b", inspect.getsource(module))
        module = import_module(imports[1]) if imports else None
    found = getattr(module, word, None)
    return found if inspect.isclass(found) and found.__module__.startswith("flowc") else None
