"""A flow may compute which model it asks, but not the code, the host or the key behind it.

Otherwise whoever supplies a run's inputs could have Python imported, or a key sent away.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

from flowc.compiler.ir.expressions import Const, DictOf, Template
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.types import Default
from flowc.compiler.ir.walk import nodes
from flowc.engine.effects import Handler, Invocation
from flowc.engine.interpreter.program import Program
from flowc.stdlib.models.providers import OWN

_COMPUTED: Final = ...
"""In place of a setting that only the run can tell."""


class _Route(NamedTuple):
    """Which key goes where."""

    key: Json
    base_url: Json
    provider: Json
    """It chooses the host when there is no `base_url`."""


async def ask_if_written(
    ask: Handler, program: Program, default: object, request: dict[str, Json], call: Invocation
) -> Json:
    model = request.get("model")
    settings = model if isinstance(model, dict) else {"name": model}
    guarded = {f"`{key}`": settings.get(key) for key in ("base_url", "api_key_env")}
    name = settings.get("name")
    if isinstance(name, str) and name != default and name.strip().casefold().startswith(f"{OWN}/"):
        guarded[f"`{OWN}/` name"] = name
    for what, value in guarded.items():
        if value and encode(value) not in program.text:
            advice = "give the whole of it in a constant or a `model` declaration"
            raise Fault("Model", f"a model's {what} must be written out in the flow: {advice}")
    if settings.get("api_key_env") and not _is_written(_route_of(settings), program):
        problem = "a model's `api_key_env` must be written out beside its `base_url` or provider"
        raise Fault("Model", f"{problem}: give both in one `model` declaration")
    return await ask(request, call)


def _is_written(route: _Route, program: Program) -> bool:
    written = _routes_in(program)
    return route in written or route._replace(provider=_COMPUTED) in written


def _route_of(settings: dict[str, Json]) -> _Route:
    name, base_url = settings.get("name") or "", settings.get("base_url") or None
    provider = name.strip().partition("/")[0] if isinstance(name, str) else name
    return _Route(settings["api_key_env"], base_url, None if base_url else provider)


@lru_cache(maxsize=64)
def _routes_in(program: Program) -> list[_Route]:
    written: list[Json] = []
    for node in nodes(program.module):
        if isinstance(node, Const | Default):
            written.append(node.value)
        elif isinstance(node, DictOf):
            written.append(_outline_of(node))
    return [_route_of(each) for each in _dicts_in(written) if each.get("api_key_env")]


def _outline_of(display: DictOf) -> dict[str, Json]:
    outline = {}
    for key, value in display.entries:
        match key, value:
            case Const(value=str(name)), Const(value=constant):
                outline[name] = constant
            case Const(value="name"), Template(parts=(str(start), *_)) if "/" in start:
                outline["name"] = start
            case Const(value=str(name)), _:
                outline[name] = _COMPUTED
    return outline


def _dicts_in(value: Json) -> Iterator[dict[str, Json]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _dicts_in(item)
