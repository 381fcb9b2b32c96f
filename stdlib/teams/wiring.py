"""Gives each kind of team, but for the manager, its conductor."""

from typing import Final

from flowc.compiler.ir.module import Module
from flowc.stdlib.agents.conducting import wire_conductors

_HOMES: Final = {
    "sequential": "sequential",
    "parallel": "parallel",
    "router": "router",
    "handoff": "transfers",
    "swarm": "transfers",
    "round_robin": "turns",
    "random": "turns",
    "manual": "turns",
    "triage": "triage",
}


def wire_teams(module: Module) -> Module:
    return wire_conductors(module, "team", __package__, _HOMES)


def is_team_conductor(graph: str) -> bool:
    return graph.partition(":")[0] in _HOMES
