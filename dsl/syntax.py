"""The syntax tree: a program as it was written, before any name means anything.

Types are written as expressions, as in Python: `list[str] | None` is a `Binary` of an `Index` and
a `Literal`. Spans take no part in equality, so two layouts of one program give equal trees.
"""

from __future__ import annotations

from dataclasses import field
from typing import TypeAlias

from flowc.dsl.nodes import frozen
from flowc.dsl.source import Source, Span


@frozen
class Node:
    span: Span = field(kw_only=True, compare=False, repr=False)


# Expressions


@frozen
class Name(Node):
    text: str


@frozen
class Literal(Node):
    """`None`, a bool, a number, a duration in seconds, or a string with no slots."""

    value: bool | int | float | str | None


@frozen
class Slot(Node):
    value: Expr
    format: str | None


@frozen
class Template(Node):
    parts: tuple[str | Slot, ...]


@frozen
class ListDisplay(Node):
    """A list, or a tuple with or without its brackets."""

    items: tuple[Expr, ...]


@frozen
class DictDisplay(Node):
    entries: tuple[tuple[Expr, Expr], ...]


@frozen
class Unary(Node):
    operator: str  # - + ~ not
    operand: Expr


@frozen
class Binary(Node):
    operator: str  # + - * / // % ** | & ^ << >>
    left: Expr
    right: Expr


@frozen
class Logic(Node):
    operator: str  # and or
    operands: tuple[Expr, ...]


@frozen
class Compare(Node):
    first: Expr
    rest: tuple[tuple[str, Expr], ...]  # == != < <= > >= "in" "not in" "is" "is not"


@frozen
class Conditional(Node):
    test: Expr
    then: Expr
    otherwise: Expr


@frozen
class Attribute(Node):
    value: Expr
    name: Name


@frozen
class Index(Node):
    """`value[index]`. The index of `dict[str, T]` is a `ListDisplay`."""

    value: Expr
    index: Expr


@frozen
class Slice(Node):
    value: Expr
    start: Expr | None
    stop: Expr | None
    step: Expr | None


@frozen
class Setting(Node):
    """`name = value`: a keyword argument, an option or a property."""

    name: Name
    value: Expr


@frozen
class Call(Node):
    callee: Expr
    arguments: tuple[Expr, ...]
    keywords: tuple[Setting, ...]


@frozen
class Unpack(Node):
    targets: tuple[Target, ...]


@frozen
class Clause(Node):
    target: Target
    items: Expr
    conditions: tuple[Expr, ...]


@frozen
class Comprehension(Node):
    form: str  # list dict generator
    key: Expr | None
    element: Expr
    clauses: tuple[Clause, ...]


@frozen
class Lambda(Node):
    parameters: tuple[Name, ...]
    body: Expr


# What may follow `=`, `return` or `yield`, besides an expression


@frozen
class Map(Node):
    target: Target
    items: Expr
    options: Options
    body: Block


@frozen
class Reduce(Node):
    target: Target
    items: Expr
    options: Options
    body: Block


@frozen
class Race(Node):
    entrants: tuple[Evaluate, ...]


# Statements


@frozen
class Assign(Node):
    target: Target
    annotation: Expr | None
    value: Value
    options: Options


@frozen
class Update(Node):
    """`target += value` and its kin. The operator comes without its `=`."""

    target: Name
    operator: str
    value: Value
    options: Options


@frozen
class Evaluate(Node):
    value: Expr
    options: Options


@frozen
class If(Node):
    """An `elif` is an `If` alone in `otherwise`."""

    test: Expr
    then: Block
    otherwise: Block


@frozen
class Case(Node):
    """`case "a" | "b"` has two patterns; `case _` has the one pattern `Name("_")`."""

    patterns: tuple[Expr, ...]
    body: Block


@frozen
class Match(Node):
    subject: Expr
    cases: tuple[Case, ...]


@frozen
class For(Node):
    target: Target
    items: Expr
    body: Block


@frozen
class Loop(Node):
    name: Name | None
    options: Options
    body: Block
    until: Expr | None


@frozen
class State(Node):
    name: Name
    body: Block


@frozen
class Machine(Node):
    name: Name | None
    options: Options
    states: tuple[State, ...]


@frozen
class Parallel(Node):
    options: Options
    branches: Block


@frozen
class Do(Node):
    options: Options
    body: Block


@frozen
class Catch(Node):
    name: Name | None
    body: Block


@frozen
class Try(Node):
    body: Block
    catch: Catch | None
    final: Block | None


@frozen
class Fail(Node):
    reason: Expr
    options: Options


@frozen
class Return(Node):
    value: Value | None
    options: Options


@frozen
class Yield(Node):
    value: Value
    options: Options


@frozen
class Assert(Node):
    test: Expr
    message: Expr | None


@frozen
class Goto(Node):
    target: Name
    condition: Expr | None


@frozen
class Break(Node):
    pass


@frozen
class Continue(Node):
    pass


# Declarations


@frozen
class Imported(Node):
    name: Name
    alias: Name | None


@frozen
class Import(Node):
    """`origin` is a dotted Python name, or, when `is_file`, the path of a file."""

    origin: Name
    is_file: bool
    names: tuple[Imported, ...]
    lends: Options | None = None
    """From Python: all that an agent file may name, each with its name in this file."""


@frozen
class Constant(Node):
    name: Name
    annotation: Expr | None
    value: Expr


@frozen
class Field(Node):
    """A record's field, or a parameter."""

    name: Name
    annotation: Expr
    default: Expr | None
    options: Options


@frozen
class Alias(Node):
    name: Name
    type: Expr


@frozen
class Record(Node):
    name: Name
    fields: tuple[Field, ...]


@frozen
class Tool(Node):
    name: Name
    parameters: tuple[Field, ...]
    returns: Expr | None
    properties: Options


@frozen
class Entity(Node):
    """`KIND name { key = value ... }`. The checker knows the kinds; the grammar takes any word."""

    kind: Name
    name: Name
    properties: Options


@frozen
class Flow(Node):
    """A first string is taken out of `body` and kept, as it was written, in `doc`."""

    name: Name
    parameters: tuple[Field, ...]
    returns: Expr | None
    options: Options
    doc: str | None
    body: Block


@frozen
class Test(Node):
    """`name` holds the text of the string that follows `test`."""

    name: Name
    body: Block


@frozen
class Comment(Node):
    text: str


@frozen
class File:
    declarations: tuple[Declaration, ...]
    comments: tuple[Comment, ...] = field(compare=False)
    source: Source = field(compare=False, repr=False)
    tests: tuple[Test, ...] = ()
    is_data: bool = False
    """An agent file, which names what its importer lends it."""


Expr: TypeAlias = (
    Name
    | Literal
    | Template
    | ListDisplay
    | DictDisplay
    | Unary
    | Binary
    | Logic
    | Compare
    | Conditional
    | Attribute
    | Index
    | Slice
    | Call
    | Comprehension
    | Lambda
)
Target: TypeAlias = Name | Unpack
Value: TypeAlias = Expr | Map | Reduce | Race
Statement: TypeAlias = (
    Assign
    | Update
    | Evaluate
    | If
    | Match
    | For
    | Loop
    | Machine
    | Parallel
    | Do
    | Try
    | Fail
    | Return
    | Yield
    | Assert
    | Goto
    | Break
    | Continue
)
Block: TypeAlias = tuple[Statement, ...]
Options: TypeAlias = tuple[Setting, ...]
Declaration: TypeAlias = Import | Constant | Alias | Record | Tool | Entity | Flow
