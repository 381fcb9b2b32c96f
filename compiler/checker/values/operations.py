"""The types that operators give. `None` means that the operation is certain to fail."""

from flowc.compiler.checker.types.inferred import NEVER, Row, Shape, is_any, is_primitive
from flowc.compiler.checker.types.relations import TypeTable, fields_of, is_present
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    STR,
    DictType,
    ListType,
    Record,
    Type,
    union,
)

_BITWISE = {"|", "&", "^", "<<", ">>"}


def _is_whole(form: Type) -> bool:
    return is_primitive(form, "int", "bool")


def _is_number(form: Type) -> bool:
    return is_primitive(form, "int", "bool", "float")


def unary(types: TypeTable, operator: str, operand: Type) -> Type | None:
    def result(form: Type) -> Type | None:
        if _is_whole(form):
            return INT
        return FLOAT if _is_number(form) and operator != "~" else None

    return types.across(operand, result)


def binary(types: TypeTable, operator: str, left: Type, right: Type) -> Type | None:
    return types.across(
        left, lambda a: types.across(right, lambda b: _binary(types, operator, a, b))
    )


def _binary(types: TypeTable, operator: str, left: Type, right: Type) -> Type | None:
    if _is_number(left) and _is_number(right):
        return _arithmetic(operator, left, right)
    match operator:
        case "+" if is_primitive(left, "str") and is_primitive(right, "str"):
            return STR
        case "+" if isinstance(left, ListType) and isinstance(right, ListType):
            return ListType(item=types.join([left.item, right.item]))
        case "*" if _is_whole(left) or _is_whole(right):
            return _sequence_like(right if _is_whole(left) else left)
        case "%" if is_primitive(left, "str"):
            return STR
        case "|":
            return _merged(types, left, right)
    return None


def _arithmetic(operator: str, left: Type, right: Type) -> Type | None:
    if not (_is_whole(left) and _is_whole(right)):
        return None if operator in _BITWISE else FLOAT
    if operator in ("|", "&", "^") and is_primitive(left, "bool") and is_primitive(right, "bool"):
        return BOOL
    if operator == "**":
        return union(INT, FLOAT)
    return FLOAT if operator == "/" else INT


def _sequence_like(form: Type) -> Type | None:
    if isinstance(form, ListType):
        return ListType(item=form.item)
    return STR if is_primitive(form, "str") else None


def _merged(types: TypeTable, left: Type, right: Type) -> Type | None:
    values = value_of(types, left), value_of(types, right)
    if values[0] is None or values[1] is None:
        return None
    old, new = fields_of(left), fields_of(right)
    if old is None or new is None or not all(map(is_present, [*old.values(), *new.values()])):
        return DictType(item=types.join([values[0], values[1]]))
    return types.shape({name: field.type for name, field in {**old, **new}.items()})


def can_compare(types: TypeTable, operator: str, left: Type, right: Type) -> bool:
    def holds(a: Type, b: Type) -> bool:
        if operator in ("in", "not in"):
            if is_primitive(b, "str"):
                return is_primitive(a, "str", "Any")
            return is_any(b) or isinstance(b, ListType | DictType | Record)
        return (
            is_any(a)
            or is_any(b)
            or (_is_number(a) and _is_number(b))
            or (is_primitive(a, "str") and is_primitive(b, "str"))
            or (isinstance(a, ListType) and isinstance(b, ListType))
        )

    if operator in ("==", "!=", "is", "is not"):
        return True
    lefts, rights = types.forms(left), types.forms(right)
    return not (lefts and rights) or any(holds(a, b) for a in lefts for b in rights)


def element_of(types: TypeTable, iterable: Type) -> Type | None:
    def result(form: Type) -> Type | None:
        if isinstance(form, ListType):
            return form.item
        return STR if is_primitive(form, "str") or isinstance(form, DictType | Record) else None

    return types.across(iterable, result)


def value_of(types: TypeTable, mapping: Type) -> Type | None:
    def result(form: Type) -> Type | None:
        if isinstance(form, Record):
            return types.join(field.type for field in form.fields.values())
        return form.item if isinstance(form, DictType) else None

    return types.across(mapping, result)


def field_of(types: TypeTable, owner: Type, name: str) -> Type | None:
    def result(form: Type) -> Type | None:
        if isinstance(form, Record):
            return form.fields[name].type if name in form.fields else None
        if isinstance(form, Shape):
            return form.entries.get(name, ANY)
        return form.item if isinstance(form, DictType) else None

    return types.across(owner, result)


def item_of(types: TypeTable, owner: Type, index: Type, known: Json = None) -> Type | None:
    """`known` is the index itself, if it is a constant."""
    keys = types.forms(index) or [ANY]

    def result(form: Type) -> Type | None:
        if isinstance(form, DictType | Record):
            if isinstance(known, str):
                return field_of(types, form, known)
            by_name = any(is_primitive(key, "str", "Any") for key in keys)
            return value_of(types, form) if by_name else None
        if not any(is_primitive(key, "int", "bool", "Any") for key in keys):
            return None
        if isinstance(form, Row) and isinstance(known, int):
            count = len(form.positions)
            return form.positions[known] if -count <= known < count else NEVER
        return element_of(types, form)

    return types.across(owner, result)


def slice_of(types: TypeTable, owner: Type) -> Type | None:
    return types.across(owner, _sequence_like)


def part_of(types: TypeTable, whole: Type, position: int, count: int) -> Type | None:
    """One of the `count` values that unpacking gives."""

    def result(form: Type) -> Type | None:
        if isinstance(form, Row) and len(form.positions) == count:
            return form.positions[position]
        return element_of(types, form)

    return types.across(whole, result)
