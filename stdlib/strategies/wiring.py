"""Gives a conductor to each strategy that is more than one conversation."""

from typing import Final

from flowc.compiler.ir.module import Module
from flowc.stdlib.agents.conducting import wire_conductors

_HOMES: Final = {"reflexion": "reflexion", "plan_execute": "plan_execute", "dynamic": "dynamic"}


def wire_strategies(module: Module) -> Module:
    return wire_conductors(module, "strategy", __package__, _HOMES)
