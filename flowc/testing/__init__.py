"""Models that cost nothing, and time that takes none.

model = ScriptedModel("A first draft", {"approved": True})
with flowc.Engine(None, model=model, clock=VirtualClock()) as engine:
    assert engine.run(flow).output == "A first draft"
"""

from typing import TYPE_CHECKING

from flowc import _late

if TYPE_CHECKING:
    from flowc.engine.clocks import VirtualClock
    from flowc.recordings import replay
    from flowc.stdlib.models.interface import ToolCall
    from flowc.testing.messages import Request, tool_call
    from flowc.testing.models import FunctionModel, MatchedModel, ScriptedModel

__all__ = [
    "FunctionModel",
    "MatchedModel",
    "Request",
    "ScriptedModel",
    "ToolCall",
    "VirtualClock",
    "replay",
    "tool_call",
]

_HOMES = {
    "flowc.engine.clocks": ("VirtualClock",),
    "flowc.recordings": ("replay",),
    "flowc.stdlib.models.interface": ("ToolCall",),
    "flowc.testing.messages": ("Request", "tool_call"),
    "flowc.testing.models": ("FunctionModel", "MatchedModel", "ScriptedModel"),
}

if not TYPE_CHECKING:  # Every pytest run imports this package for its plugin.
    __getattr__ = _late(globals(), _HOMES)

    def __dir__() -> list[str]:
        return __all__
