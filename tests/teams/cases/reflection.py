from flowc.testing import ToolCall
from tests.teams.kit import Case


def _told(request, words):
    return any(words in message["text"] for message in request.messages)


def _asks_first(request):
    if request.turn == 1:
        return ToolCall("ask_person", {"question": "Which day?"})
    return request.messages[-1]["text"]


def _mends_its_call(request):
    if _told(request, "critique your approach"):
        return "Use the other tool."
    if request.turn == 1:
        return ToolCall("broken", {"text": "a"})
    return "done" if request.turn > 2 else ToolCall("note", {"text": "a"})


def _learns(request):
    if _told(request, "critique that attempt"):
        return "Be right."
    if _told(request, "Be right."):
        return "right"
    return ToolCall("pay", {}) if request.turn == 1 else "wrong"


PAY = 'flow pay() -> str { return note("paid") with approve=True }\n'
MAIN = '\nflow main() -> str { return clerk("File it") }'

CASES = {
    "respact": Case(
        'agent clerk { strategy = "respact" }' + MAIN, _asks_first, "Friday", {"day": "Friday"}
    ),
    "reflact": Case(
        'agent clerk { strategy = "reflact"; tools = [broken, note] }' + MAIN,
        _mends_its_call,
        "done",
    ),
    "reflexion": Case(
        PAY
        + 'agent clerk { strategy = "reflexion"; tools = [pay]; judge = answer == "right" }'
        + MAIN,
        _learns,
        "right",
        {"paid": True},
    ),
    "fallback_agent": Case(
        PAY
        + "agent senior {}\nagent clerk { tools = [pay]; max_turns = 1; fallback_agent = senior }"
        + MAIN,
        lambda request: "done" if _told(request, "gave: paid") else ToolCall("pay", {}),
        "done",
        {"paid": True},
    ),
}
