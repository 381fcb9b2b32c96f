from flowc.testing import ToolCall
from tests.teams.kit import Case

CASES = {
    "react": Case(
        """
        agent clerk { tools = [note] }
        flow main() -> str { return clerk("File it") with review=True }
        """,
        lambda request: ToolCall("note", {"text": "filed"}) if request.turn == 1 else "done",
        "done",
        {"done": True},
    )
}
