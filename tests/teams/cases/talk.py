from flowc.testing import ToolCall
from tests.teams.kit import Case

_HANDOFF = """
agent front {}
agent billing { approve = True }
agent desk { agents = [front, billing], team = "handoff" }
flow main() -> str { return desk("Refund me", session="ada") }
"""
_SWARM = """
agent front {}
agent billing {}
agent desk { agents = [front, billing], team = "swarm" }
flow main() -> str { return desk("Refund me") }
"""
_GROUP = """
agent pro {{}}
agent con {{}}
agent panel {{ agents = [pro, con], team = "{}", {} }}
flow main() -> Any {{ return panel("Tabs?") }}
"""


def _passing(request):
    return ToolCall("transfer_to_billing", {}) if request.agent == "front" else "refunded"


def _own_name(request):
    return request.agent


CASES = {
    "handoff": Case(_HANDOFF, _passing, "refunded", {"Refund me": True}),
    "swarm": Case(_SWARM, _passing, "refunded"),
    "round_robin": Case(
        _GROUP.format("round_robin", "until = turns == 3 and tokens > 0"), _own_name, "pro"
    ),
    "random": Case(
        _GROUP.format("random", "max_turns = 3, merge = len(transcript)"), _own_name, "3"
    ),
    "manual": Case(
        _GROUP.format("manual", "max_turns = 5"),
        _own_name,
        "con",
        {"Tabs?": "con", "con: con": "end"},
    ),
}
