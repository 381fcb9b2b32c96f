"""The checked program: names resolved, options merged, pure expressions already in the IR.

A `Term` is an expression that may take steps. One that takes none is a plain IR expression, so
the other forms mark exactly the places where lowering has to make states.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, TypeAlias, TypeGuard

from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir import macros, module
from flowc.compiler.ir.guardrails import Contract, Guardrail
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.policies import Policy
from flowc.compiler.ir.schedules import Schedule
from flowc.compiler.ir.types import ANY, Record, Type, Types
from flowc.dsl import syntax
from flowc.dsl.diagnostics import Diagnostic
from flowc.dsl.nodes import frozen
from flowc.dsl.source import Span

ARGUMENTS: Final = "$arguments"
"""In an option declared on a tool, an agent or a flow: the arguments of the call at hand."""
CAUGHT: Final = "$caught"
"""In a `catch`: the error as it was raised."""


@frozen
class Compound:
    """A pure operation on operands that take steps."""

    build: Callable[..., ir.Expr]
    operands: tuple[Term, ...]


@frozen
class Checked:
    value: Term
    type: Type
    subject: str


@frozen
class Shortcut:
    operator: Literal["and", "or"]
    operands: tuple[Term, ...]


@frozen
class Choice:
    test: Term
    then: Term
    otherwise: Term


@frozen
class Chain:
    """`a < b < c`, where `c` takes a step, and must not take it unless `a < b`."""

    first: Term
    rest: tuple[tuple[ir.Comparison, Term], ...]


@frozen
class RunFunction:
    function: str


@frozen
class RunFlow:
    routine: str


@frozen
class RunAgent:
    agent: str
    settings: dict[str, Term]
    tools: tuple[macros.AgentTool, ...]
    output: Type
    members: tuple[macros.AgentTool, ...]
    aids: dict[str, str]


@frozen
class RunBlock:
    body: Block


@frozen
class Await:
    until: Literal["timer", "signal", "answer"]
    type: Type = ANY
    question: str | None = None
    read: Callable[[ir.Expr], ir.Expr] | None = None
    """Turns the answer into the value of the call."""


@frozen
class AwaitReview:
    type: Type


Action: TypeAlias = RunFunction | RunFlow | RunAgent | RunBlock | Await | AwaitReview


@frozen
class Option:
    value: Term
    type: Type
    span: Span
    declared: bool = False
    """It comes from the callee's declaration, and may read `ARGUMENTS`."""


@frozen
class Step:
    name: str
    action: Action
    operand: Term
    """The dict of arguments, or the subject of a wait."""
    parameters: Record
    result: Type
    options: Mapping[str, Option]
    span: Span
    contract: Contract | None = None


@frozen
class Map:
    target: ir.Target
    items: Term
    body: Block
    numbers: dict[str, Term]
    on_error: Literal["fail", "skip"]


@frozen
class Reduce:
    target: ir.Target
    items: Term
    body: Block
    numbers: dict[str, Term]


@frozen
class Race:
    entrants: tuple[Jump, ...]


Term: TypeAlias = (
    ir.Expr | Compound | Checked | Shortcut | Choice | Chain | Step | Map | Reduce | Race
)


def is_pure(term: Term) -> TypeGuard[ir.Expr]:
    return isinstance(term, Node)


def combine(build: Callable[..., ir.Expr], *operands: Term) -> Term:
    """`build(*operands)`, now if they are pure, or else once their steps have been taken."""
    return build(*operands) if all(map(is_pure, operands)) else Compound(build, operands)


def apply(function: str, *operands: Term) -> Term:
    return combine(lambda *values: ir.Apply(function=function, arguments=values), *operands)


def dict_term(entries: Mapping[str, Term]) -> Term:
    return combine(
        lambda *values: ir.dict_of(**dict(zip(entries, values, strict=True))), *entries.values()
    )


@frozen
class Statement:
    source: syntax.Node


@frozen
class Assign(Statement):
    """With no target, the value is dropped."""

    target: ir.Target | None
    value: Term
    undo: Option | None = None


@frozen
class Jump(Statement):
    """Leaves with a tag such as `return` or `goto draft`, or with an error."""

    outcome: str
    value: Term | None = None
    undo: Option | None = None


@frozen
class Group(Statement):
    """Several statements that one written statement comes to."""

    body: Block


@frozen
class Arm(Statement):
    test: Term
    body: Block


@frozen
class If(Statement):
    """Also an `assert`, and a `goto` with a condition."""

    origin: str
    arms: tuple[Arm, ...]
    otherwise: Block


@frozen
class Case:
    patterns: tuple[ir.Const | Type, ...]
    body: Block


@frozen
class Match(Statement):
    """The last case takes whatever the others leave."""

    subject: Term
    cases: tuple[Case, ...]


@frozen
class For(Statement):
    target: ir.Target
    items: Term
    body: Block


@frozen
class Cap:
    handle: str | None
    max: Term
    on_max: Literal["fail", "stop"]


@frozen
class Loop(Statement):
    cap: Cap
    body: Block
    until: Jump | None


@frozen
class Machine(Statement):
    cap: Cap
    states: dict[str, Block]


@frozen
class Try(Statement):
    body: Block
    error: str | None
    catch: Block | None
    final: Block | None


@frozen
class Branch:
    statement: Statement
    after: tuple[int, ...]
    exports: tuple[str, ...]


@frozen
class Parallel(Statement):
    branches: tuple[Branch, ...]
    limit: Term | None
    on_error: Literal["fail", "continue"]


Block: TypeAlias = tuple[Statement, ...]


@frozen
class Routine:
    """What becomes a graph with a name of its own: a flow, or a wrapper around one call."""

    role: Literal["flow", "body"]
    body: Block
    span: Span


@frozen
class Test:
    name: str
    routine: str
    mocked: frozenset[str]
    """The targets of its `mock`s."""
    names: Mapping[str, str]
    """What its file calls each target."""
    span: Span


@dataclass(slots=True)
class Program:
    types: Types
    flows: dict[str, module.Flow] = field(default_factory=dict)
    """The ways in: the flows that the entry file itself declares."""
    started: dict[str, module.Flow] = field(default_factory=dict)
    """The flows that `start` and `restart` name, by key."""
    routines: dict[str, Routine] = field(default_factory=dict)
    tools: dict[str, module.Tool] = field(default_factory=dict)
    guardrails: dict[str, Guardrail] = field(default_factory=dict)
    policies: dict[str, Policy] = field(default_factory=dict)
    schedules: dict[str, Schedule] = field(default_factory=dict)
    covered: dict[str, module.Flow] = field(default_factory=dict)
    """The flows that policies name, by key. Those of other files are not among the ways in."""
    functions: dict[str, object] = field(default_factory=dict)
    """With a policy or a mark: the Python behind each tool, which tells two names for one thing."""
    stated_marks: dict[str, set[str]] = field(default_factory=dict)
    """By tool, those of `untrusted` and `sensitive` that it settles itself, either way."""
    paths: dict[str, str] = field(default_factory=dict)
    """For each source's name, its path from the entry file's folder."""
    warnings: tuple[Diagnostic, ...] = ()
    tests: list[Test] = field(default_factory=list)
    """Those of the entry file. No flow leads to their routines, so lowering leaves them out."""

    @property
    def entries(self) -> tuple[str, ...]:
        return tuple(self.flows)
