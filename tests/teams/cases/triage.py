from flowc.testing import ToolCall
from tests.teams.kit import Case


def _reply(request):
    if request.agent == "desk":
        return {"route": "bug", "confidence": 0.4}
    return ToolCall("pay", {"text": "10"}) if request.turn == 1 else "refunded"


CASES = {
    "triage": Case(
        """
        flow pay(text: str) -> str { return note(text) with approve=True }
        agent billing { tools = [pay] }
        agent desk {
          team = "triage"
          agents = [billing, note]
          routes = [{"name": "billing", "keywords": ["refund"]}, {"name": "bug", "target": note}]
          default = "bug"
        }
        flow main() -> str { return desk("Odd charge") }
        """,
        _reply,
        "refunded",
        {"Which route": "billing", "note": True},
    )
}
