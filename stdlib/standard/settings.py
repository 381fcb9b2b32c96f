"""What the host allows the standard tools. None of it is a parameter that a model could set."""

import functools
import inspect
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, Literal, TypedDict, TypeVar, Unpack

F = TypeVar("F", bound=Callable[..., Any])


class Settings(TypedDict, total=False):
    folder: str | os.PathLike[str]
    programs: Sequence[str]
    languages: Sequence[Literal["python", "javascript"]]
    private_hosts: Sequence[str]
    search: Literal["tavily", "serpapi", "searxng"]
    search_key: str
    search_url: str
    timeout: float
    max_bytes: int
    memory_mb: int


class NotConfigured(Exception):
    """The host has not turned a tool on, or has given it a setting that makes no sense."""


def _names(value: Any) -> list[str]:
    parts = value.split(",") if isinstance(value, str) else map(os.fspath, value)
    return [part.strip() for part in parts if part.strip()]


def _positive(kind: Callable[[Any], float]) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        if not 0 < (number := kind(value)) < math.inf:
            raise ValueError
        return number

    return read


def _among(*choices: str) -> Callable[[Any], str]:
    return lambda value: choices[choices.index(value)]


_language = _among("python", "javascript")

# How each is read, what it must be, and its default.
_RULES: dict[str, tuple[Callable[[Any], Any], str, Any]] = {
    "folder": (os.fspath, "a path", None),
    "programs": (_names, "a list of programs", ()),
    "languages": (lambda it: [*map(_language, _names(it))], "python, javascript or both", ()),
    "private_hosts": (_names, "a list of names, addresses or networks", ()),
    "search": (_among("tavily", "serpapi", "searxng"), "tavily, serpapi or searxng", None),
    "search_key": (str.strip, "text", None),
    "search_url": (str.strip, "a URL", None),
    "timeout": (_positive(float), "a number of seconds above 0", 30),
    "max_bytes": (_positive(int), "a whole number above 0", 100_000),
    "memory_mb": (_positive(int), "a whole number above 0", 512),
}

_given: ContextVar[Mapping[str, Any]] = ContextVar("std_settings", default=MappingProxyType({}))


def setting(name: str) -> Any:
    """What `configured` gave the tool that is running, or else the environment, or the default."""
    if name in (given := _given.get()):
        return given[name]
    written = os.environ.get(_variable(name))
    return _read(name, written, _variable(name)) if written else _RULES[name][2]


def how_to_set(name: str) -> str:
    return f"the host can set {_variable(name)}, or `{name}=` in flowc.std.configured"


def configured(
    *tools: Callable[..., Any], **settings: Unpack[Settings]
) -> dict[str, Callable[..., Any]]:
    """These standard tools with these settings, by name, for an engine's or a run's `tools=`."""
    if not tools or not all(map(inspect.isfunction, tools)):
        raise TypeError(
            "name the tools to configure, as in `configured(std.read_file, folder=...)`"
        )
    if unknown := sorted(settings.keys() - _RULES.keys()):
        raise TypeError(f"`{unknown[0]}` is not a setting; there are {', '.join(_RULES)}")
    read = {name: _read(name, value, f"`{name}`") for name, value in settings.items()}
    return {tool.__name__: _under(read, tool) for tool in tools}


def marked(**options: bool) -> Callable[[F], F]:
    """What `@flowc.tool(...)` says, without the cost of importing the builder."""

    def mark(tool: F) -> F:
        vars(tool)["tool_options"] = options
        return tool

    return mark


def _variable(name: str) -> str:
    return f"FLOWC_STD_{name.upper()}"


def _read(name: str, value: object, subject: str) -> Any:
    read, expected, _ = _RULES[name]
    try:
        return read(value)
    except (TypeError, ValueError, OverflowError):
        raise NotConfigured(f"{subject} must be {expected}") from None


def _under(settings: Mapping[str, Any], tool: Callable[..., Any]) -> Callable[..., Any]:
    @contextmanager
    def in_force() -> Iterator[None]:
        token = _given.set({**_given.get(), **settings})
        try:
            yield
        finally:
            _given.reset(token)

    if not inspect.iscoroutinefunction(tool):
        return in_force()(tool)

    @functools.wraps(tool)
    async def call(*arguments: Any, **keywords: Any) -> Any:
        with in_force():
            return await tool(*arguments, **keywords)

    return call
