"""The effects that every run has: time, chance, and ways to speak up."""

import random
import uuid
from collections.abc import Callable

from flowc.compiler.ir.effects import (
    EMIT_EFFECT,
    NOW_EFFECT,
    RANDOM_EFFECT,
    UUID_EFFECT,
    WARN_EFFECT,
)
from flowc.compiler.ir.node import Json
from flowc.engine.effects import Handler, Invocation


def builtin_handlers(clock: Callable[[], float]) -> dict[str, Handler]:
    return {
        NOW_EFFECT: _handler(lambda _: clock()),
        RANDOM_EFFECT: _handler(lambda _: random.random()),
        UUID_EFFECT: _handler(lambda _: str(uuid.uuid4())),
        # These two only put their arguments in the journal, from where they are announced.
        EMIT_EFFECT: _handler(lambda arguments: arguments),
        WARN_EFFECT: _handler(lambda arguments: arguments["messages"]),
    }


def _handler(function: Callable[[dict[str, Json]], Json]) -> Handler:
    async def handle(arguments: dict[str, Json], _: Invocation) -> Json:
        return function(arguments)

    return handle
