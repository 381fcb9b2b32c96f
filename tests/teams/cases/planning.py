from tests.teams.kit import Case


def _planning(request):
    if "write a plan" in request.prompt:
        return {"plan": [{"id": "c", "task": "Pay", "use": "pay", "arguments": {"text": "bill"}}]}
    return "settled" if '"notes":"bill"' in request.prompt else "unsettled"


def _deciding(request):
    if '"result":"invoice"' in request.prompt:
        return {"answer": "settled"}
    return {"use": "pay", "arguments": {"text": "invoice"}}


_PAY = "flow pay(text: str) -> str { return note(text) with approve=True }"

CASES = {
    "plan_execute": Case(
        _PAY
        + """
        agent clerk { strategy = "plan_execute"; tools = [pay, broken] }
        flow main() -> str {
          return clerk("Settle it", plan=[
            {"id": "a", "task": "Think"},
            {"id": "b", "task": "Try", "use": "broken", "arguments": {"text": "b"}},
          ])
        }
        """,
        _planning,
        "settled",
        {"bill": True},
    ),
    "plan_execute under review": Case(
        """
        agent clerk { strategy = "plan_execute"; review_plan = True }
        flow main() -> str { return clerk("Settle it") }
        """,
        lambda request: {"plan": []} if "write a plan" in request.prompt else "settled",
        "settled",
        {"plan": True},
    ),
    "dynamic": Case(
        _PAY
        + """
        agent clerk { strategy = "dynamic"; tools = [pay] }
        flow main() -> str { return clerk("Settle it") }
        """,
        _deciding,
        "settled",
        {"invoice": True},
    ),
}
