"""The signatures of the pure built-in functions and methods."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from flowc.compiler.checker.types.inferred import NEVER, is_primitive
from flowc.compiler.checker.types.relations import TypeTable
from flowc.compiler.checker.values.operations import binary, element_of, part_of, unary, value_of
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    DictType,
    ListType,
    Record,
    Type,
    union,
)
from flowc.dsl.nodes import frozen

ANY_LIST: Final = ListType(item=ANY)
ANY_DICT: Final = DictType(item=ANY)
ITERABLE: Final = union(ANY_LIST, STR, ANY_DICT)
WHOLE: Final = union(INT, BOOL)
_NUMBER: Final = union(FLOAT, BOOL)
_STRINGS: Final = ListType(item=STR)
_MAYBE_STR: Final = union(STR, NONE)
_MAYBE_INT: Final = union(INT, NONE)


@frozen
class Given:
    """The types of a call's arguments. A method's receiver comes first."""

    types: TypeTable
    arguments: Sequence[Type]
    keywords: Mapping[str, Type]

    def element(self, position: int = 0) -> Type:
        if position >= len(self.arguments):
            return NEVER
        return element_of(self.types, self.arguments[position]) or NEVER

    def value(self) -> Type:
        return value_of(self.types, self.arguments[0]) or NEVER

    def optional(self, position: int, keyword: str = "") -> Type | None:
        given = position < len(self.arguments)
        return self.arguments[position] if given else self.keywords.get(keyword)


@dataclass(frozen=True, slots=True)
class Builtin:
    result: Type | Callable[[Given], Type]
    required: tuple[Type, ...] = ()
    optional: tuple[Type, ...] = ()
    keywords: Mapping[str, Type] = field(default_factory=dict)
    rest: Type | None = None
    """The type of any further positional arguments."""
    any_keyword: bool = False


def _elements(given: Given) -> Type:
    return ListType(item=given.element())


def _sum(given: Given) -> Type:
    start = given.optional(1, "start") or INT
    return binary(given.types, "+", start, given.types.join([start, given.element()])) or ANY


def candidate(given: Given) -> Type:
    """What `min`, `max` and `sorted` compare."""
    return given.element() if len(given.arguments) == 1 else given.types.join(given.arguments)


def _extreme(given: Given) -> Type:
    return given.types.join([candidate(given), given.keywords.get("default", NEVER)])


def _magnitude(given: Given) -> Type:
    return unary(given.types, "+", given.arguments[0]) or ANY


def _round(given: Given) -> Type:
    digits = given.optional(1, "ndigits")
    return INT if digits is None or is_primitive(digits, "None") else _magnitude(given)


def _dict(given: Given) -> Type:
    types = given.types
    if not given.arguments:
        return types.shape(dict(given.keywords))
    values = [
        value_of(types, given.arguments[0]) or NEVER,
        *(
            part_of(types, form.item, 1, 2) or ANY
            for form in types.forms(given.arguments[0])
            if isinstance(form, ListType)
        ),
    ]
    return DictType(item=types.join([*values, *given.keywords.values()]))


def _zip(given: Given) -> Type:
    return ListType(item=given.types.row(map(given.element, range(len(given.arguments)))))


_EXTREME: Final = Builtin(_extreme, (ANY,), rest=ANY, keywords={"key": ANY, "default": ANY})

FUNCTIONS: Final = {
    "len": Builtin(INT, (ITERABLE,)),
    "sum": Builtin(_sum, (ANY_LIST,), (ANY,), {"start": ANY}),
    "min": _EXTREME,
    "max": _EXTREME,
    "abs": Builtin(_magnitude, (_NUMBER,)),
    "round": Builtin(_round, (_NUMBER,), (_MAYBE_INT,), {"ndigits": _MAYBE_INT}),
    "sorted": Builtin(_elements, (ITERABLE,), keywords={"key": ANY, "reverse": WHOLE}),
    "reversed": Builtin(_elements, (ITERABLE,)),
    "range": Builtin(ListType(item=INT), (WHOLE,), (WHOLE, WHOLE)),
    "enumerate": Builtin(
        lambda given: ListType(item=given.types.row([INT, given.element()])),
        (ITERABLE,),
        (INT,),
        {"start": INT},
    ),
    "zip": Builtin(_zip, rest=ITERABLE, keywords={"strict": BOOL}),
    "any": Builtin(BOOL, (ITERABLE,)),
    "all": Builtin(BOOL, (ITERABLE,)),
    "list": Builtin(_elements, optional=(ITERABLE,)),
    "dict": Builtin(_dict, optional=(union(ANY_DICT, ANY_LIST),), any_keyword=True),
    "str": Builtin(STR, optional=(ANY,)),
    "int": Builtin(INT, optional=(union(FLOAT, STR, BOOL), INT), keywords={"base": INT}),
    "float": Builtin(FLOAT, optional=(union(FLOAT, STR, BOOL),)),
    "bool": Builtin(BOOL, optional=(ANY,)),
    "sqrt": Builtin(FLOAT, (_NUMBER,)),
    "log": Builtin(FLOAT, (_NUMBER,), (_NUMBER,)),
    "floor": Builtin(INT, (_NUMBER,)),
    "ceil": Builtin(INT, (_NUMBER,)),
    "parse_json": Builtin(ANY, (STR,)),
    "matches": Builtin(BOOL, (STR, STR)),
    "tokens": Builtin(INT, (ANY,)),
}


def _each(names: str, builtin: Builtin) -> dict[str, Builtin]:
    return dict.fromkeys(names.split(), builtin)


def _get(given: Given) -> Type:
    return given.types.join([given.value(), given.optional(2) or NONE])


def _receiver(given: Given) -> Type:
    return given.arguments[0]


_SPAN: Final = (_MAYBE_INT, _MAYBE_INT)

METHODS: Final = {
    "str": {
        **_each("capitalize casefold lower swapcase title upper", Builtin(STR)),
        **_each("isalnum isalpha isascii isdecimal isdigit isidentifier", Builtin(BOOL)),
        **_each("islower isnumeric isprintable isspace istitle isupper", Builtin(BOOL)),
        **_each("count find index rfind rindex", Builtin(INT, (STR,), _SPAN)),
        **_each("startswith endswith", Builtin(BOOL, (union(STR, _STRINGS),), _SPAN)),
        **_each("strip lstrip rstrip", Builtin(STR, optional=(_MAYBE_STR,))),
        **_each("removeprefix removesuffix", Builtin(STR, (STR,))),
        **_each("center ljust rjust", Builtin(STR, (INT,), (STR,))),
        **_each("partition rpartition", Builtin(_STRINGS, (STR,))),
        **_each(
            "split rsplit",
            Builtin(_STRINGS, (), (_MAYBE_STR, INT), {"sep": _MAYBE_STR, "maxsplit": INT}),
        ),
        "splitlines": Builtin(_STRINGS, optional=(WHOLE,), keywords={"keepends": WHOLE}),
        "zfill": Builtin(STR, (INT,)),
        "join": Builtin(STR, (union(_STRINGS, STR, ANY_DICT),)),
        "replace": Builtin(STR, (STR, STR), (INT,), {"count": INT}),
        "expandtabs": Builtin(STR, optional=(INT,), keywords={"tabsize": INT}),
    },
    "list": {
        "copy": Builtin(_receiver),
        "count": Builtin(INT, (ANY,)),
        "index": Builtin(INT, (ANY,), (INT, INT)),
    },
    "dict": {
        "copy": Builtin(_receiver),
        "get": Builtin(_get, (ANY,), (ANY,)),
        "keys": Builtin(_STRINGS),
        "values": Builtin(lambda given: ListType(item=given.value())),
        "items": Builtin(lambda given: ListType(item=given.types.row([STR, given.value()]))),
    },
}


def methods_of(form: Type) -> Mapping[str, Builtin]:
    if is_primitive(form, "Any"):
        return {**METHODS["dict"], **METHODS["list"], **METHODS["str"]} | _SHARED_METHODS
    if is_primitive(form, "str"):
        return METHODS["str"]
    if isinstance(form, ListType):
        return METHODS["list"]
    return METHODS["dict"] if isinstance(form, DictType | Record) else {}


_SHARED_METHODS: Final = _each("count index", Builtin(INT, (ANY,), _SPAN))
"""What strings and lists both have, for a receiver that may be either."""
