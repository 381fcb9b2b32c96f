"""The built-in functions. Where Python gives a range, a tuple or an iterator, these give a list."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import parse, text_of
from flowc.compiler.ir.semantics.limits import MAX_ITEMS, allow_items
from flowc.compiler.ir.semantics.operators import dict_key, number
from flowc.compiler.ir.semantics.patterns import matches
from flowc.compiler.ir.semantics.plans import plan_problems
from flowc.compiler.ir.semantics.strings import strings_in, with_strings
from flowc.compiler.ir.semantics.wording import quote, type_name

_COARSEST_ROUNDING = -400
"""Every number rounds to zero here. Python would compute `10 ** -ndigits` to find that out."""


def _listable(items: Json) -> Json:
    """A string may be longer than a list may."""
    if type(items) is str:
        allow_items(len(items))
    return items


def _numeric(function: Callable[..., Json]) -> Callable[..., Json]:
    return lambda *arguments, **keywords: number(function(*arguments, **keywords))


def _sum(items: Json, /, start: Json = 0) -> Json:
    if type(start) is str:
        raise TypeError('sum() cannot add strings; use "".join(items)')
    if type(start) is not list:
        # Strictly left to right: the built-in rounds floats differently since Python 3.12.
        return number(functools.reduce(operator.add, items, start))
    joined = list(start)
    for item in items:
        if type(item) is not list:
            raise TypeError(f"sum() cannot add {type_name(item)} to a list")
        allow_items(len(joined) + len(item))
        joined += item
    return joined


def _extreme(pick: Callable[..., Json]) -> Callable[..., Json]:
    def extreme(*operands: Json, **options: Json) -> Json:
        is_empty = len(operands) == 1 and operands[0] in ([], "", {})
        if is_empty and "default" not in options:  # Python's own message changed in 3.12.
            raise ValueError(f"{pick.__name__}() of an empty {type_name(operands[0])}")
        return pick(*operands, **options)

    return extreme


def _where_defined(function: Callable[..., float]) -> Callable[..., float]:
    """Python's own message for a number outside the domain changed in 3.14."""

    def apply(*operands: Json) -> float:
        try:
            return function(*operands)
        except (ValueError, ZeroDivisionError) as error:
            call = f"{function.__name__}({', '.join(map(quote, operands))})"
            raise type(error)(f"{call} is undefined") from None

    return apply


def _round(value: Json, /, ndigits: Json = None) -> Json:
    if isinstance(ndigits, int):
        ndigits = max(ndigits, _COARSEST_ROUNDING)
    return number(round(value, ndigits))


def _range(*bounds: Json) -> list[int]:
    span = range(*bounds)
    allow_items(len(span[: MAX_ITEMS + 1]))
    return list(span)


def _enumerate(items: Json, /, start: Json = 0) -> list[Json]:
    pairs = [[index, item] for index, item in enumerate(_listable(items), start)]
    if pairs:
        number(pairs[-1][0])
    return pairs


def _zip(*columns: Json, strict: Json = False) -> list[Json]:
    allow_items(min(map(len, columns), default=0))
    return [list(row) for row in zip(*columns, strict=strict)]


def _dict(*source: Json, **entries: Json) -> dict[str, Json]:
    return {dict_key(key): value for key, value in dict(*source, **entries).items()}


def parse_json(text: Json) -> Json:
    if type(text) is not str:
        raise TypeError(f"parse_json() takes a str, not {type_name(text)}")
    return parse(text)


def tokens(value: Json) -> int:
    """An estimate, the same for every model.

    A token is four ASCII characters, two Greek or Cyrillic ones, or one Chinese one; an emoji is
    one and a half. The length of a character in UTF-8 tells these apart well enough.
    """
    text = text_of(value)
    quarters = len(text)
    if not text.isascii():
        quarters = len(text.encode("ascii", "ignore")) + 2 * (len(text.encode()) - len(text))
    return (quarters + 3) // 4


def _require_groupable(items: Json, option: str, amount: Json, least: int) -> None:
    if type(items) is not list:
        raise TypeError(f"`reduce` takes a list, not {type_name(items)}")
    if type(amount) is not int or amount < least:
        raise ValueError(f"`{option}` must be an int of at least {least}, got {quote(amount)}")


def groups_by_size(items: Json, size: Json) -> list[list[Json]]:
    _require_groupable(items, "size", size, least=1)
    return [items[start : start + size] for start in range(0, len(items), size)]


def groups_by_tokens(items: Json, budget: Json) -> list[list[Json]]:
    """Fills each group, in order, up to the budget. An item that exceeds it goes alone."""
    _require_groupable(items, "tokens", budget, least=1)
    groups: list[list[Json]] = []
    room = -1
    for item in items:
        cost = tokens(item)
        if cost > room:
            groups.append([])
            room = budget
        groups[-1].append(item)
        room -= cost
    return groups


def public_error(error: Json) -> dict[str, Json]:
    """What `catch` shows of an error, without what the engine notes on it for itself."""
    shown = {
        name: error.get(name) for name in ("kind", "message", "step", "file", "line", "violation")
    }
    return shown | {"errors": [public_error(inner) for inner in error.get("errors") or ()]}


FUNCTIONS: Final[Mapping[str, Callable[..., Json]]] = {
    "len": len,
    "sum": _sum,
    "min": _extreme(min),
    "max": _extreme(max),
    "abs": _numeric(abs),
    "round": _round,
    "sorted": lambda items, /, **order: sorted(_listable(items), **order),
    "reversed": lambda items, /: list(reversed(_listable(items))),
    "range": _range,
    "enumerate": _enumerate,
    "zip": _zip,
    "any": any,
    "all": all,
    "list": lambda items=(), /: list(_listable(items)),
    "dict": _dict,
    "str": lambda value="", /: text_of(value),
    "int": _numeric(int),
    "float": _numeric(float),
    "bool": bool,
    "sqrt": _where_defined(math.sqrt),
    "log": _where_defined(math.log),
    "floor": _numeric(math.floor),
    "ceil": _numeric(math.ceil),
    "parse_json": parse_json,
    "matches": matches,
    "tokens": tokens,
    "groups_by_size": groups_by_size,
    "groups_by_tokens": groups_by_tokens,
    "plan_problems": plan_problems,
    "public_error": public_error,
    "strings_in": strings_in,
    "with_strings": with_strings,
}

TAKE_A_KEY: Final = frozenset({"sorted", "min", "max"})
"""The only functions that are handed a lambda. None of them can return it."""
STOP_EARLY: Final = frozenset({"any", "all"})
"""The only functions that are handed a generator. The rest get its items as a list."""
