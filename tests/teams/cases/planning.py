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
        agent clerk { strategy = "plan_execute"; tools = [pay, flaky]; review_plan = True }
        flow main() -> str {
          return clerk("Settle it", plan=[
            {"id": "a", "task": "Think"},
            {"id": "b", "task": "Try", "use": "flaky", "arguments": {"text": "b", "failures": 9}},
          ])
        }
        """,
        _planning,
        "settled",
        {"plan": True, "bill": True},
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
