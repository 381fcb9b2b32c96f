"""Finds what carries out each of a run's effects, or says what is missing before it starts."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from flowc.binding import mcp, secrets, tool_limits, tools
from flowc.binding.terms import Binding
from flowc.engine.effects import Handler
from flowc.engine.errors import Refused

_Binders: TypeAlias = tuple[Callable[[Binding], None], ...]
"""Each adds handlers, or wraps those of the ones before it."""


def handlers_for(binding: Binding) -> dict[str, Handler]:
    for bind in _FOR_TOOLS if binding.needs_only_tools else _for_everything():
        bind(binding)
    if binding.program.module.started:
        from flowc.binding import runs

        runs.bind(binding)
    if unknown := binding.functions - binding.handlers.keys():
        raise Refused(f"the IR calls {min(unknown)}, which this flowc does not have")
    return binding.handlers


_FOR_TOOLS: _Binders = (tools.bind, mcp.bind, tool_limits.bind, secrets.bind)


@cache
def _for_everything() -> _Binders:
    """Imported late, so that a flow of plain tools starts without the model layer."""
    from flowc.binding import (
        budgets,
        governance,
        guardrails,
        media,
        memory,
        model_limits,
        models,
        retrieval,
        scopes,
        sessions,
        windows,
    )

    return (
        tools.bind,
        mcp.bind,
        models.bind,
        windows.bind,
        guardrails.bind,
        sessions.bind,
        retrieval.bind,
        memory.bind,
        governance.bind,
        media.bind,
        model_limits.bind,
        tool_limits.bind,
        secrets.bind,
        scopes.bind,
        budgets.bind,
    )
