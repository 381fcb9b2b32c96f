"""What a name at the top of a file can stand for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Final, Generic, NamedTuple, TypeAlias, TypeVar

from flowc.compiler.checker.tree import Option, Term
from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.guardrails import Guardrail
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import ANY, Type
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax
from flowc.dsl.nodes import frozen
from flowc.dsl.source import Span

T = TypeVar("T")


class Typed(NamedTuple):
    term: Term
    type: Type


REFUSED: Final = Var(name="$refused")
"""Stands for an expression that has been reported, so that nothing more is said of it."""
UNKNOWN: Final = Typed(REFUSED, ANY)


class Lazy(Generic[T]):
    """A value worked out on first use, so that declarations can come in any order."""

    def __init__(self, compute: Callable[[], T], on_cycle: Callable[[], T] | None = None) -> None:
        self._compute = compute
        self._on_cycle = on_cycle
        self._started = False
        self._result: tuple[T] | None = None

    def get(self) -> T:
        if self._result is None:
            if self._started and self._on_cycle:
                return self._on_cycle()
            self._started = True
            self._result = (self._compute(),)
        return self._result[0]


@frozen
class Refused:
    """A name whose declaration has been reported. Its uses say nothing more."""


@dataclass(frozen=True, slots=True)
class TypeName:
    type: Type
    members: Mapping[str, Json] = field(default_factory=dict)
    """The values of a Python enum, by name."""


@frozen
class Constant:
    value: Lazy[Typed]


@dataclass(eq=False, kw_only=True)
class Callee:
    name: str
    key: str
    """Unique among the callees of all files."""
    span: Span
    signature: Lazy[Signature]
    options: dict[str, Lazy[Option]] = field(default_factory=dict)
    sequential: Lazy[bool] = field(default_factory=lambda: Lazy(bool))


@dataclass(eq=False, kw_only=True)
class Tool(Callee):
    function: str
    """Its key in the module's tools."""


@dataclass(eq=False, kw_only=True)
class Flow(Callee):
    declaration: syntax.Flow
    namespace: Namespace


class Offered(NamedTuple):
    """A tool of an agent, under the name that the model sees."""

    name: str
    callee: Callee


@dataclass(frozen=True, slots=True)
class Profile:
    """The properties of an agent, or those that one call lays over them."""

    settings: dict[str, Term] = field(default_factory=dict)
    tools: tuple[Offered, ...] = ()
    members: tuple[Callable[[Type], AgentTool], ...] = ()
    """Like `aids`, each is told the type that a call expects of the whole agent."""
    aids: Mapping[str, Callable[[Type], str]] = field(default_factory=dict)
    output: Type | None = None
    doc: str | None = None
    complete: bool = True
    """False if some of the tools were refused, so that nothing follows from their absence."""


@dataclass(eq=False, kw_only=True)
class Agent(Callee):
    profile: Lazy[Profile]


class Server(ABC):
    """An MCP server."""

    @property
    @abstractmethod
    def offered(self) -> tuple[Offered, ...] | None:
        """What it gives an agent, or `None` if its tools cannot be listed."""


@dataclass(eq=False)
class Guard:
    key: str
    guardrail: Lazy[Guardrail | None]
    """`None` if it has been refused."""


Symbol: TypeAlias = Guard | Refused | TypeName | Constant | Callee | Server


@dataclass(eq=False)
class Namespace:
    """One file, and the names that it declares or imports."""

    file: syntax.File
    path: str
    """From the entry file's folder."""
    symbols: dict[str, Symbol] = field(default_factory=dict)
    imported: dict[str, Namespace] = field(default_factory=dict)
    """The files that it imports and that could be loaded, by the path as written."""
