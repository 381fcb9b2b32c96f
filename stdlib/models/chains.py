"""A model that lists others, by `fallback` or `round_robin`, as a flat line of lone models."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Final, NamedTuple, TypeAlias

from flowc.compiler.ir.models import MODEL_LISTS
from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused

LONGEST_CHAIN: Final = 64

HAS_FALLBACK: Final = "has_fallback"
"""Only a request with this argument true is refused by an open breaker. Any other has nowhere else
to go, and refusing it would stretch a blip of a second into half a minute of failed runs."""
OVERFLOW: Final = "context overflow: "
"""How the message of a `ContextOverflow` starts. In a flow, an error has no class to go by."""
CIRCUIT_OPEN: Final = "CircuitOpen"


class Link(NamedTuple):
    model: Json
    """With no lists of its own."""
    path: list[str | int]
    """The keys that lead to it from the top of the chain."""


Line: TypeAlias = list[Link]
Rotation: TypeAlias = Callable[[list[Line]], list[Line]]
"""Puts the members of a round robin, each a line of its own, in the order to try them."""


def is_chain(model: Json) -> bool:
    return isinstance(model, dict) and any(key in model for key in MODEL_LISTS)


def line_of(model: Json) -> list[Json]:
    return [link.model for link in links_of(model)]


def links_of(model: Json, rotate: Rotation = list, without: Iterable[Json] = ()) -> Line:
    """Depth first, and each model once. Raises `Refused` if the chain is malformed."""
    line, seen = [], [*map(_spelt_out, without)]
    for link in _bounded(_walk(model, [], rotate)):
        if (settings := _spelt_out(link.model)) not in seen:
            seen.append(settings)
            line.append(link)
    return line


def _walk(model: Json, path: list[str | int], rotate: Rotation) -> Iterator[Link]:
    def lines(key: str) -> list[Line]:
        members = enumerate(_listed(model, key))
        return [_bounded(_walk(each, [*path, key, at], rotate)) for at, each in members]

    if not is_chain(model):
        yield Link(model, path)
        return
    own = _spelt_out(model)
    if model.get("round_robin") is None:
        yield Link(own, path)
    elif own:
        raise Refused(f"a `round_robin` has no `{min(own)}` of its own: give it to its models")
    elif members := lines("round_robin"):
        yield from chain.from_iterable(rotate(members))
    else:
        raise Refused("a `round_robin` needs at least one model")
    yield from chain.from_iterable(lines("fallback"))


def _spelt_out(model: Json) -> dict[str, Json]:
    settings = model if isinstance(model, dict) else {"name": model}
    return {
        key: value
        for key, value in settings.items()
        if key not in MODEL_LISTS and value is not None
    }


def _listed(model: dict[str, Json], key: str) -> list[Json]:
    listed = [] if model.get(key) is None else model[key]
    if not (isinstance(listed, list) and all(isinstance(it, str | dict) and it for it in listed)):
        raise Refused(f'a model\'s `{key}` must be a list of models, such as ["provider/name"]')
    return listed


def _bounded(models: Iterator[Link]) -> Line:
    line = list(islice(models, LONGEST_CHAIN + 1))
    if len(line) > LONGEST_CHAIN:
        raise Refused(f"a chain may list at most {LONGEST_CHAIN} models")
    return line
