"""Python's operators, held to results that are plain JSON."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import surrogate_in, text_of
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.limits import (
    MAX_INT,
    MIN_INT,
    allow_bits,
    allow_chars,
    allow_items,
    allow_weight,
    weight,
)
from flowc.compiler.ir.semantics.wording import clip, listing, quote, type_name

_DIGITS = re.compile(r"\d+")
_PERCENT_SPEC = re.compile(r"%%|%(?:\([^()]*\))?([-#+ .*(\d]*)")
_NUMERIC_FORMATS = tuple("bcdeEfFgGnoxX%")
_BY_ZERO: Final = "division by zero"
"""A flow can read an error's message, and Python's own wording changes between its versions."""


class MissingKey(Fault, KeyError):
    """A `KeyError` whose message is a sentence; Python's own would put it in quotes."""

    def __init__(self, noun: str, key: Json, entries: dict[str, Json]) -> None:
        known = listing([f"`{clip(name)}`" for name in entries]) or "none"
        wanted = f"`{clip(key)}`" if type(key) is str else quote(key)
        super().__init__("KeyError", f"there is no {noun} {wanted}; the value has {known}")

    def __str__(self) -> str:
        return str(self.args[0])


def number(result: Json) -> Json:
    """The result of some arithmetic, if JSON can hold it."""
    if type(result) is int:
        if not MIN_INT <= result <= MAX_INT:
            raise Fault("Invalid", "the result is an integer that does not fit in 64 bits")
    elif type(result) is float:
        if not math.isfinite(result):
            raise Fault("Invalid", f"the result is {result}, and a float must be finite")
    elif type(result) is complex:
        raise Fault("Invalid", "the result is a complex number")
    return result


def dict_key(key: Json) -> str:
    if type(key) is not str:
        raise Fault("Invalid", f"a dict's keys must be str, got {quote(key)}; use str(key)")
    return key


def add(left: Json, right: Json) -> Json:
    if type(left) is int and type(right) is int and MIN_INT <= (total := left + right) <= MAX_INT:
        return total
    if type(left) is str and type(right) is str:
        allow_chars(len(left) + len(right))
        return left + right
    if type(left) is list and type(right) is list:
        allow_items(len(left) + len(right))
        return left + right
    return number(left + right)


def multiply(left: Json, right: Json) -> Json:
    if type(left) is int and type(right) is int and MIN_INT <= (product := left * right) <= MAX_INT:
        return product
    repeated, times = (right, left) if isinstance(left, int) else (left, right)
    if isinstance(times, int):
        if type(repeated) is str:
            allow_chars(len(repeated) * times)
        elif type(repeated) is list:
            allow_items(len(repeated) * times)
            allow_weight(weight(repeated) * times)
    return number(left * right)


def power(base: Json, exponent: Json) -> Json:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
        allow_bits((base.bit_length() - 1) * exponent)
    if base == 0 and isinstance(exponent, int | float) and exponent < 0:
        raise ZeroDivisionError(_BY_ZERO)
    return number(base**exponent)


def _dividing(divide: Callable[[Json, Json], Json]) -> Callable[[Json, Json], Json]:
    def apply(left: Json, right: Json) -> Json:
        try:
            return number(divide(left, right))
        except ZeroDivisionError:
            raise ZeroDivisionError(_BY_ZERO) from None

    return apply


def shift_left(value: Json, count: Json) -> Json:
    if isinstance(value, int) and isinstance(count, int) and value:
        allow_bits(count)
    return number(value << count)


def merge(left: Json, right: Json) -> Json:
    result = left | right
    if type(result) is dict:
        allow_items(len(result))
    return result


def modulo(left: Json, right: Json) -> Json:
    if type(left) is not str:
        try:
            return left % right
        except ZeroDivisionError:
            raise ZeroDivisionError(_BY_ZERO) from None
    allow_items(left.count("%"))
    specs = _PERCENT_SPEC.findall(left)
    if any("*" in spec or "(" in spec for spec in specs):
        raise ValueError("a % format takes neither a * width nor nested parentheses")
    uses = len(specs) if type(right) is dict else 1
    allow_chars(sum(map(_widths, specs)) + uses * weight(right))
    # Tuples are lists, so a list is the arguments.
    return _storable(left % (tuple(right) if type(right) is list else right))


def format_value(value: Json, spec: Json) -> str:
    """`{value:spec}`. What is not a number is padded and cut as its text."""
    if not spec:
        return text_of(value)
    allow_items(len(spec))
    allow_chars(_widths(spec))
    numeric = type(value) in (int, float) or spec.endswith(_NUMERIC_FORMATS)
    return _storable(format(value if numeric else text_of(value), spec))


def _widths(spec: str) -> int:
    return sum(int(digits.lstrip("0")[:20] or 0) for digits in _DIGITS.findall(spec))


def _storable(text: str) -> str:
    allow_chars(len(text))
    if surrogate_in(text) is not None:
        raise Fault("Invalid", "the result is a string with a lone surrogate")
    return text


def item(value: Json, key: Json) -> Json:
    try:
        return value[key]
    except KeyError:
        raise MissingKey("key", key, value) from None


def field(value: Json, name: Json) -> Json:
    if type(value) is not dict:
        raise AttributeError(f"{type_name(value)} has no field `{name}`")
    try:
        return value[name]
    except KeyError:
        raise MissingKey("field", name, value) from None


def slice_of(value: Json, start: Json, stop: Json, step: Json) -> Json:
    if type(value) is dict:  # Python's own error for this changed in 3.12.
        raise TypeError("a dict cannot be sliced")
    return value[start:stop:step]


def same(left: Json, right: Json) -> bool:
    """`is`. The identity of any other value would not survive a resume."""
    if right is None or left is None or type(right) is bool or type(left) is bool:
        return left is right
    raise TypeError("`is` compares only with None, True or False; use ==")


OPERATORS: Final[Mapping[str, Callable[..., Json]]] = {
    "+": add,
    "-": lambda left, right: number(left - right),
    "*": multiply,
    "/": _dividing(operator.truediv),
    "//": _dividing(operator.floordiv),
    "%": modulo,
    "**": power,
    "|": merge,
    "&": operator.and_,
    "^": operator.xor,
    "<<": shift_left,
    ">>": operator.rshift,
    "neg": lambda value: number(-value),
    "pos": operator.pos,
    "~": lambda value: ~(int(value) if type(value) is bool else value),
    "not": operator.not_,
    "item": item,
    "field": field,
    "slice": slice_of,
    "format": format_value,
}

COMPARISONS: Final[Mapping[str, Callable[[Json, Json], Json]]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda left, right: left in right,
    "not in": lambda left, right: left not in right,
    "is": same,
    "is not": lambda left, right: not same(left, right),
}
