"""What tools, agents and flows written in Python have in common."""

from __future__ import annotations

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, cast

from flowc.dsl import syntax as s
from flowc.dsl.python.steps import record
from flowc.dsl.python.tracing import current
from flowc.dsl.python.values import lift, settings
from flowc.dsl.source import Span

if TYPE_CHECKING:
    from flowc.building.assembly import Assembly


class Declarable(ABC):
    _wanted: str
    """The name that it is declared under, unless something else has taken it."""
    _at: Span
    _attribute: str | None = None

    @abstractmethod
    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration: ...

    @abstractmethod
    def _bound_to(self, instance: object) -> Self:
        """The same, with its function made a method of the instance."""

    def _offered(self) -> Declarable:
        """What stands for it among an agent's tools or members."""
        return self

    def _step(
        self, arguments: tuple[object, ...], keywords: dict[str, Any], options: Mapping[str, object]
    ) -> Any:
        return call(current_assembly().name_of(self), arguments, keywords, options)

    def __set_name__(self, owner: type, name: str) -> None:
        function = getattr(self, "_function", None)
        if getattr(function, "__qualname__", None) == f"{owner.__qualname__}.{name}":
            self._attribute = name

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None or self._attribute is None:
            return self
        bound = self._bound_to(instance)
        with contextlib.suppress(TypeError):  # The class has slots.
            vars(instance)[self._attribute] = bound  # So that it is declared once.
        return bound


def current_assembly() -> Assembly:
    return cast("Assembly", current().surroundings)


def call(
    name: str,
    arguments: tuple[object, ...],
    keywords: Mapping[str, object],
    options: Mapping[str, object],
) -> Any:
    at = current().here()
    node = s.Call(s.Name(name, span=at), tuple(map(lift, arguments)), settings(keywords), span=at)
    return record(node, name, options)


def name_for(function: object, given: str | None, default: str) -> str:
    if given is None:
        own = getattr(getattr(function, "func", function), "__name__", "")
        return own if own.isidentifier() else default
    if not (isinstance(given, str) and re.fullmatch(r"[^\W\d]\w*", given)):
        raise ValueError(f"a name is made of letters, digits and `_`, which {given!r} is not")
    return given
