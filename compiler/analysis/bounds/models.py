"""What a request's `model` says of the models that may be asked."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Final

from flowc.compiler.ir.node import Json

OF_THE_RUN: Final = "the run's model"
COMPUTED: Final = "a computed model"
_LISTS: Final = ("round_robin", "fallback")


def line_of(model: Json) -> Iterator[Json]:
    """The lone models in a chain."""
    if not isinstance(model, dict):
        yield model
        return
    if model.get("round_robin") is None:
        yield {key: value for key, value in model.items() if key not in _LISTS}
    for key in _LISTS:
        if isinstance(model.get(key), list):
            for member in model[key]:
                yield from line_of(member)


def label_of(model: Json) -> str:
    """Names only: the other settings may hold a secret."""
    names = (it.get("name") if isinstance(it, dict) else it for it in line_of(model))
    return ", ".join(dict.fromkeys(str(name or OF_THE_RUN) for name in names))


def declared_price(model: Json) -> Fraction | None:
    """Dollars for a million tokens of output."""
    match model:
        case {"price": {"output": int() | float() as dollars}}:
            return Fraction(str(dollars))
    return None
