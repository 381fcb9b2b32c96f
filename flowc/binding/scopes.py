"""Tells a run which scopes it has."""

from flowc.binding.terms import Binding
from flowc.compiler.ir.effects import SCOPES_EFFECT
from flowc.compiler.ir.node import Json
from flowc.engine.effects import Invocation


def bind(binding: Binding) -> None:
    if SCOPES_EFFECT not in binding.functions:
        return

    async def granted(_: dict[str, Json], __: Invocation) -> Json:
        return binding.launch.settings.get("scopes", [])

    binding.handlers[SCOPES_EFFECT] = granted
