"""Agent and deterministic workflows, compiled to one graph and run durably.

flow = flowc.load("post.flow")
with flowc.Engine("runs.db") as engine:
    print(engine.run(flow, {"topic": "bees"}).output)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flowc.building.agents import Agent, agent
    from flowc.building.builder import Builder
    from flowc.building.definitions import bundle, flow
    from flowc.building.graphs import Graph
    from flowc.building.guardrails import Guardrail
    from flowc.building.indexes import Index
    from flowc.building.memories import Memory, scoped
    from flowc.building.policies import Policy
    from flowc.building.schedules import Schedule
    from flowc.building.services import mcp
    from flowc.building.task_lists import tasks
    from flowc.building.tools import tool
    from flowc.compiler.python.marks import Untrusted
    from flowc.deploys import Migration
    from flowc.dsl.diagnostics import CompileError, Diagnostic
    from flowc.engine.effects import Context
    from flowc.engine.errors import Refused, RunFailed, Transient
    from flowc.engine.spending import Usage
    from flowc.engine.views import Question, Run
    from flowc.flows import Flow, load, loads
    from flowc.runtime.engine import Engine
    from flowc.runtime.handles import AsyncHandle, Handle
    from flowc.runtime.ingesting import aingest, ingest
    from flowc.runtime.memories import StoredMemory
    from flowc.stdlib.media import Media

__all__ = [
    "Agent",
    "AsyncHandle",
    "Builder",
    "CompileError",
    "Context",
    "Diagnostic",
    "Engine",
    "Flow",
    "Graph",
    "Guardrail",
    "Handle",
    "Index",
    "Media",
    "Memory",
    "Migration",
    "Policy",
    "Question",
    "Refused",
    "Run",
    "RunFailed",
    "Schedule",
    "StoredMemory",
    "Transient",
    "Untrusted",
    "Usage",
    "agent",
    "aingest",
    "bundle",
    "flow",
    "ingest",
    "load",
    "loads",
    "mcp",
    "scoped",
    "tasks",
    "tool",
]

_HOMES = {
    "flowc.building.agents": ("Agent", "agent"),
    "flowc.building.builder": ("Builder",),
    "flowc.building.definitions": ("bundle", "flow"),
    "flowc.building.graphs": ("Graph",),
    "flowc.building.guardrails": ("Guardrail",),
    "flowc.building.indexes": ("Index",),
    "flowc.building.memories": ("Memory", "scoped"),
    "flowc.runtime.ingesting": ("aingest", "ingest"),
    "flowc.runtime.memories": ("StoredMemory",),
    "flowc.building.policies": ("Policy",),
    "flowc.building.schedules": ("Schedule",),
    "flowc.building.services": ("mcp",),
    "flowc.building.task_lists": ("tasks",),
    "flowc.building.tools": ("tool",),
    "flowc.compiler.python.marks": ("Untrusted",),
    "flowc.deploys": ("Migration",),
    "flowc.dsl.diagnostics": ("CompileError", "Diagnostic"),
    "flowc.engine.effects": ("Context",),
    "flowc.engine.errors": ("Refused", "RunFailed", "Transient"),
    "flowc.engine.spending": ("Usage",),
    "flowc.engine.views": ("Question", "Run"),
    "flowc.flows": ("Flow", "load", "loads"),
    "flowc.runtime.handles": ("AsyncHandle", "Handle"),
    "flowc.runtime.engine": ("Engine",),
    "flowc.stdlib.media": ("Media",),
}


def _late(namespace: dict[str, Any], homes: dict[str, tuple[str, ...]]) -> Any:
    """A module's `__getattr__`, which imports each name from its home when it is first used."""

    def find(name: str) -> Any:
        for home, names in homes.items():
            if name in names:
                return namespace.setdefault(name, getattr(import_module(home), name))
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    return find


if not TYPE_CHECKING:  # So that `import flowc` costs nothing.
    __getattr__ = _late(globals(), _HOMES)

    def __dir__() -> list[str]:
        return __all__
