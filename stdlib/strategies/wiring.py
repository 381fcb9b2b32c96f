"""Gives a conductor to each strategy that is more than one conversation."""

from typing import Final

from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Module
from flowc.stdlib.agents.conducting import wire_conductors
from flowc.stdlib.strategies.records import keep_records
from flowc.stdlib.strategies.tries import relay_conductors

_HOMES: Final = {"reflexion": "reflexion", "plan_execute": "plan_execute", "dynamic": "dynamic"}


def wire_strategies(module: Module) -> Module:
    module = keep_records(module, "reflexion", _starts_again)
    return relay_conductors(wire_conductors(module, "strategy", __package__, _HOMES))


def _starts_again(ask: Ask) -> bool:
    return ask.constant("strategy") == "reflexion" and not ask.conductor
