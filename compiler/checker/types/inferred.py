"""Types that only inference gives: what it knows of a value from having seen it written.

Each refines a type of the IR, and `widened` turns it back into one that a user could declare.
"""

from collections.abc import Iterable
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    DictType,
    Exactly,
    ListType,
    Primitive,
    Type,
    UnionType,
)

NEVER: Final = UnionType(members=())
"""The type of no value: of an item of `[]`, or of an operation that has been refused."""

MOST_PARTS: Final = 32
"""Beyond this many, a list's positions or a dict's keys are not told apart."""

_PRIMITIVES: Final = {type(None): NONE, bool: BOOL, int: INT, float: FLOAT, str: STR}


class Seen(Exactly):
    """A value that happens to be here, as opposed to one of the values that a type allows."""


class Row(ListType):
    """A list whose length, and type at each position, are known."""

    positions: tuple[Type, ...]


class Shape(DictType):
    """A dict whose keys, and type at each key, are known."""

    entries: dict[str, Type]


def primitive_of(value: Json) -> Primitive:
    return _PRIMITIVES[type(value)]


def type_of_scalar(value: Json) -> Type:
    return Seen(value=value) if isinstance(value, str) else primitive_of(value)


def is_primitive(type_: Type, *names: str) -> bool:
    """Whether the type is one of these primitives, or a single value of one."""
    if isinstance(type_, Exactly):
        type_ = primitive_of(type_.value)
    return isinstance(type_, Primitive) and type_.name in names


def is_any(type_: Type) -> bool:
    return isinstance(type_, Primitive) and type_.name == "Any"


def union_of(members: Iterable[Type]) -> Type:
    found = tuple(members)
    return found[0] if len(found) == 1 else UnionType(members=found)


def widened(type_: Type) -> Type:
    match type_:
        case Seen():
            return primitive_of(type_.value)
        case ListType():
            return ListType(item=widened(type_.item))
        case DictType():
            return DictType(item=widened(type_.item))
        case UnionType():
            members: list[Type] = []
            for member in map(widened, type_.members):
                if member not in members:
                    members.append(member)
            return union_of(members) if members and ANY not in members else ANY
    return type_


def bounded_in_depth(type_: Type, depth: int = 5) -> Type:
    """Keeps `x = [x]`, however often it is written, from building an ever larger type."""
    return type_ if _is_within(type_, depth) else _cut(type_, depth - 2)


def _is_within(type_: Type, depth: int) -> bool:
    if isinstance(type_, UnionType):
        return all(_is_within(member, depth) for member in type_.members)
    if isinstance(type_, ListType | DictType):
        return depth > 0 and _is_within(type_.item, depth - 1)
    return True


def _cut(type_: Type, depth: int) -> Type:
    if isinstance(type_, UnionType):
        return union_of(_cut(member, depth) for member in type_.members)
    if isinstance(type_, ListType | DictType):
        item = _cut(type_.item, depth - 1) if depth > 1 else ANY
        return ListType(item=item) if isinstance(type_, ListType) else DictType(item=item)
    return type_
