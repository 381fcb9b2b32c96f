from flowc.testing import ToolCall
from tests.teams.kit import Case

_MEMBERS = """
agent drafter { role = "Drafts" }
agent filer { role = "Files", tools = [file] }
flow file(text: str) -> str { return note(text) with approve=True }
flow main() -> str { return crew("Report") }
"""


def _reply(request):
    if request.agent == "filer" and request.turn == 1:
        return ToolCall("file", {"text": "the report"})
    return {"drafter": "drafted", "filer": "filed", "crew": '"filer"'}[request.agent]


def _case(properties, output):
    flow = f"agent crew {{ agents = [drafter, filer], {properties} }}{_MEMBERS}"
    return Case(flow, _reply, output, {"the report": True})


CASES = {
    "sequential": _case('team = "sequential", gate = answer != "nothing"', "filed"),
    "parallel": _case('team = "parallel", merge = "+".join(answers)', "drafted+filed"),
    "router": _case('team = "router"', "filed"),
}
