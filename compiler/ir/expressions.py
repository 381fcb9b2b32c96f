"""Pure expressions, as data.

Variables that the compiler invents start with `$`. One that starts with `@` is a cell: it belongs
to the nearest frame that declares it, and reads as `None` where none does.
"""

from __future__ import annotations

from typing import Annotated, Literal, TypeAlias

from flowc.compiler.ir.node import ByKind, Json, Node, omitted
from flowc.compiler.ir.types import Type


class Const(Node):
    kind: Literal["const"] = "const"
    value: Json


class Var(Node):
    kind: Literal["var"] = "var"
    name: str


class ListOf(Node):
    kind: Literal["list"] = "list"
    items: tuple[Expr, ...]


class DictOf(Node):
    kind: Literal["dict"] = "dict"
    entries: tuple[tuple[Expr, Expr], ...]


class Apply(Node):
    """An operator, a built-in function or a method, on arguments evaluated left to right.

    | function                               | arguments                                      |
    |----------------------------------------|------------------------------------------------|
    | `+ - * / // % ** \\| & ^ << >>`         | left, right                                    |
    | `neg pos ~ not`                        | operand                                        |
    | `item`, `field`                        | value, key: `value[key]`, `value.key`          |
    | `slice`                                | value, start, stop, step (`None` if left out)  |
    | `format`                               | value, format specification: `{value:.2f}`     |
    | `.upper`, `.get`, ...                  | receiver, then the method's own                |
    | `len`, `sorted`, `parse_json`, ...     | as in the language                             |
    | `groups_by_size`, `groups_by_tokens`   | list, limit: one level of a `reduce`           |
    | `plan_problems`                        | steps, usable names, finished ids, cap         |
    | `public_error`                         | a raised error: what `catch` shows of it       |
    | `strings_in`, `with_strings`           | a value: its strings; a value, and new ones    |
    """

    kind: Literal["apply"] = "apply"
    function: str
    arguments: tuple[Expr, ...]
    keywords: dict[str, Expr] = omitted({})


Comparison: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"]


class Compare(Node):
    kind: Literal["compare"] = "compare"
    first: Expr
    rest: tuple[tuple[Comparison, Expr], ...]


class Logic(Node):
    kind: Literal["logic"] = "logic"
    operator: Literal["and", "or"]
    operands: tuple[Expr, ...]


class Conditional(Node):
    kind: Literal["conditional"] = "conditional"
    test: Expr
    then: Expr
    otherwise: Expr


class Template(Node):
    """Text and values, joined. A str goes in as it is, anything else as compact JSON."""

    kind: Literal["template"] = "template"
    parts: tuple[str | Expr, ...]


class Unpack(Node):
    targets: tuple[Target, ...]


Target: TypeAlias = str | Unpack


class Clause(Node):
    target: Target
    items: Expr
    conditions: tuple[Expr, ...] = omitted(())


class Comprehension(Node):
    """A generator stands only as an argument of a function or a method."""

    kind: Literal["comprehension"] = "comprehension"
    form: Literal["list", "dict", "generator"]
    key: Expr | None = omitted(None)
    element: Expr
    clauses: tuple[Clause, ...]


class Lambda(Node):
    """Stands as a `key=` argument, and for scoped memories until their rewrite."""

    kind: Literal["lambda"] = "lambda"
    parameter: str
    body: Expr


class Check(Node):
    """The value, with its records' defaults filled in. Raises `Invalid`, naming the subject."""

    kind: Literal["check"] = "check"
    value: Expr
    type: Type
    subject: str


class Fits(Node):
    """Whether `Check` would pass."""

    kind: Literal["fits"] = "fits"
    value: Expr
    type: Type


class Extract(Node):
    """The last JSON in a text that fits a type: `{"value": ...}`, or else `{"problem": "why"}`."""

    kind: Literal["extract"] = "extract"
    text: Expr
    type: Type


Expr: TypeAlias = Annotated[
    Const
    | Var
    | ListOf
    | DictOf
    | Apply
    | Compare
    | Logic
    | Conditional
    | Template
    | Comprehension
    | Lambda
    | Check
    | Fits
    | Extract,
    ByKind(),
]


def dict_of(**entries: Expr) -> DictOf:
    return DictOf(entries=tuple((Const(value=key), value) for key, value in entries.items()))
