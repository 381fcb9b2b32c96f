"""Policies, declared in Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from flowc.building.declarable import Declarable, name_for
from flowc.building.properties import name_of_part
from flowc.building.tools import name_of_callee
from flowc.dsl import syntax as s
from flowc.dsl.python.places import caller
from flowc.dsl.python.values import lift, setting

if TYPE_CHECKING:
    from flowc.building.assembly import Assembly


class PolicyOptions(TypedDict, total=False):
    gated: Sequence[Callable[..., Any]]
    never: Sequence[Callable[..., Any] | str | Mapping[str, object]]
    order: Sequence[Callable[..., Any]]
    max_model_calls: int
    contain_untrusted: bool


class Policy(Declarable):
    """It covers each flow that is declared with `@flowc.flow(policies=[...])`."""

    def __init__(self, name: str, /, **options: Unpack[PolicyOptions]) -> None:
        if "flows" in options:
            raise TypeError("to cover a flow, write `@flowc.flow(policies=[...])` above it")
        self._wanted = name_for(None, name, "policy")
        self._options = options
        self._at = caller()

    def __repr__(self) -> str:
        return f"<Policy {self._wanted}>"

    def _bound_to(self, instance: object) -> Self:
        return self

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        def written(value: object) -> s.Expr:
            if isinstance(value, list | tuple):
                return s.ListDisplay(tuple(map(written, value)), span=self._at)
            if callable(value):
                return s.Name(name_of_callee(assembly, value), span=self._at)
            return name_of_part(value) if isinstance(value, Mapping) else lift(value)

        with assembly.declaring(self._at):
            properties = tuple(setting(key, written(it)) for key, it in self._options.items())
        return s.Entity(s.Name("policy", span=self._at), name, properties, span=self._at)
