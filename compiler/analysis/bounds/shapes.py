"""What is known of a value before a run: enough to say how large it can be."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Final, TypeAlias

from flowc.compiler.analysis.bounds.amounts import Amount, Inputs, Quantity, greatest, least
from flowc.compiler.ir import types as ir
from flowc.compiler.ir.node import Json


@dataclass(frozen=True)
class Known:
    value: Json


@dataclass(frozen=True)
class Input:
    """A flow's input, or a part of one."""

    name: str = ""
    steps: tuple[tuple[str, ir.Field] | None, ...] = ()
    """A field, or None for every item."""

    def field(self, name: str, field: ir.Field) -> Input:
        return Input(f"{self.name}.{name}" if self.name else name, (*self.steps, (name, field)))

    def items(self) -> Input:
        return Input(f"{self.name}[*]", (*self.steps, None))

    def measure(self, inputs: Inputs) -> int | None:
        found: list[Json] = [dict(inputs)]
        for step in self.steps:
            if step is None:
                found = [part for whole in found for part in _parts(whole)]
                continue
            name, field = step
            if step is self.steps[0] and name not in inputs and not field.default:
                return None
            default = field.default.value if field.default else None
            found = [it.get(name, default) for it in found if isinstance(it, dict)]
        return max(map(_size, found), default=0)


@dataclass(frozen=True)
class Typed:
    type: ir.Type
    input: Input | None = None


@dataclass(frozen=True)
class Number:
    most: Amount
    is_natural: bool


@dataclass(frozen=True)
class Sized:
    """A list or a text."""

    most: Amount
    items: Value


@dataclass(frozen=True)
class Keyed:
    fields: dict[str, Value]
    is_closed: bool = True


Shape: TypeAlias = Known | Typed | Number | Sized | Keyed
Value: TypeAlias = tuple[Shape, ...]
"""It has one of these shapes. With none, reading it raises."""

UNKNOWN: Final[Value] = (Typed(ir.ANY),)
NO_LIMIT: Final = Amount.unbounded("")
_MOST_SHAPES: Final = 64
_DEEPEST_CHECK: Final = 4
_NUMBERS: Final = (ir.INT, ir.FLOAT, ir.BOOL)


def either(values: Iterable[Value]) -> Value:
    shapes: list[Shape] = []
    for shape in (shape for value in values for shape in value):
        if shape not in shapes:
            shapes.append(shape)
        if len(shapes) > _MOST_SHAPES:
            return UNKNOWN
    return tuple(shapes)


def known(value: Value) -> Known | None:
    return value[0] if len(value) == 1 and isinstance(value[0], Known) else None


class Shapes:
    """Questions about values, whose types may name those of a module."""

    def __init__(self, types: ir.Types) -> None:
        self.types = types

    def most(self, value: Value) -> Amount:
        """Of a number, or of the length of anything else."""
        return greatest(map(self._most, self._spread(value)))

    def is_number(self, value: Value) -> bool:
        return all(map(self._is_number, self._spread(value)))

    def is_text(self, shape: Shape) -> bool:
        return all(
            isinstance(it, Typed) and self._base(it.type) == ir.STR for it in self._spread((shape,))
        )

    def is_natural(self, value: Value) -> bool:
        """Whether it cannot be a negative number."""
        return all(map(self._is_natural, self._spread(value)))

    def items(self, value: Value) -> Value:
        """What a loop over it takes."""
        return either(map(self._items, self._spread(value)))

    def field(self, value: Value, name: str, default: Value = ()) -> Value:
        return either(self._field(shape, name, default) for shape in self._spread(value))

    def checked(self, value: Value, type: ir.Type, depth: int = 0) -> Value:
        """Once it has been found to fit a type, which may fill in defaults."""
        return either(self._checked(shape, type, depth) for shape in value)

    def _spread(self, value: Value) -> Iterator[Shape]:
        """With no name or union at the top of any type."""
        for shape in value:
            match shape:
                case Typed(ir.Named(name=name), source):
                    yield from self._spread((Typed(self.types[name], source),))
                case Typed(ir.UnionType(members=members), source):
                    yield from self._spread(tuple(Typed(it, source) for it in members))
                case Typed(ir.Exactly(value=only)):
                    yield Known(only)
                case Typed(ir.NONE):
                    yield Known(None)
                case _:
                    yield shape

    def _base(self, type: ir.Type) -> ir.Type:
        while isinstance(type, ir.Named | ir.Bounded):
            type = self.types[type.name] if isinstance(type, ir.Named) else type.base
        return type

    def _most(self, shape: Shape) -> Amount:
        match shape:
            case Known(value):
                return Amount.of(_size(value))
            case Number(most) | Sized(most):
                return most
            case Keyed(fields, True):
                return Amount.of(len(fields))
            case Typed(ir.Bounded(base=base, max=most), source):
                below = self.most((Typed(base, source),))
                return below if most is None else least(below, Amount.of(ceil(most)))
            case Typed(type, Input() as source) if not isinstance(type, ir.Record):
                name = source.name if type in _NUMBERS else f"len({source.name})"
                legend = {"[*]": "whichever item makes it largest"} if "[*]" in name else {}
                return Amount.of(Quantity(name, source.measure, legend))
        return NO_LIMIT

    def _is_number(self, shape: Shape) -> bool:
        if isinstance(shape, Typed):
            return self._base(shape.type) in _NUMBERS
        return (
            isinstance(shape.value, int | float)
            if isinstance(shape, Known)
            else isinstance(shape, Number)
        )

    def _is_natural(self, shape: Shape) -> bool:
        match shape:
            case Known(int() | float() as value):
                return value >= 0
            case Number(_, is_natural):
                return is_natural
            case Typed(ir.Bounded(base=base, min=min)):
                return (min is not None and min >= 0) or self.is_natural((Typed(base),))
            case Typed(type):
                return type not in (ir.INT, ir.FLOAT, ir.ANY)
        return True

    def _items(self, shape: Shape) -> Value:
        match shape:
            case Known(list() as items):
                return either((Known(item),) for item in items)
            case Known(None):
                return ()
            case Sized(_, items):
                return items
            case Typed(type, source) if isinstance(base := self._base(type), ir.ListType):
                return (Typed(base.item, source and source.items()),)
        return UNKNOWN

    def _field(self, shape: Shape, name: str, default: Value) -> Value:
        match shape:
            case Known(dict() as fields):
                return (Known(fields[name]),) if name in fields else default
            case Known(None):
                return ()
            case Keyed(fields, is_closed):
                if name in fields:
                    return fields[name] if is_closed else either([fields[name], default])
                return default if is_closed else UNKNOWN
            case Typed(ir.Record(fields=declared), source) if field := declared.get(name):
                own = (Typed(field.type, source and source.field(name, field)),)
                return own if field.required else either([own, default])
            case Typed(ir.DictType(item=item), source):
                return either([(Typed(item, source and source.items()),), default])
        return UNKNOWN

    def _checked(self, shape: Shape, type: ir.Type, depth: int) -> Value:
        value, base, anew = (shape,), self._base(type), (Typed(type),)
        if type == ir.ANY or (isinstance(shape, Typed) and shape.type == type):
            return value
        if isinstance(shape, Known) and not isinstance(shape.value, list | dict):
            return value
        if value == UNKNOWN or depth > _DEEPEST_CHECK:
            return anew
        most = least(self.most(value), self.most(anew))
        if isinstance(base, ir.ListType):
            return (Sized(most, self.checked(self.items(value), base.item, depth + 1)),)
        if isinstance(base, ir.Record):
            fields = {}
            for name, field in base.fields.items():
                default = (Known(field.default.value),) if field.default else ()
                fields[name] = self.checked(self.field(value, name, default), field.type, depth + 1)
            return (Keyed(fields, is_closed=False),)
        if base in _NUMBERS:
            return (Number(most, self.is_natural(value) or self.is_natural(anew)),)
        if (
            isinstance(base, ir.UnionType)
            and len(others := [it for it in base.members if it != ir.NONE]) == 1
        ):
            return either([self._checked(shape, others[0], depth + 1), (Known(None),)])
        return anew


def _size(value: Json) -> int:
    if isinstance(value, int | float):
        return max(ceil(value), 0)
    return 0 if value is None else len(value)


def _parts(whole: Json) -> Iterable[Json]:
    return whole.values() if isinstance(whole, dict) else whole if isinstance(whole, list) else ()
