import pytest

import flowc
from flowc.dsl.parser import parse
from flowc.dsl.source import Source
from flowc.flows import pipeline
from flowc.stdlib.scopes import enforce_scopes
from flowc.testing import FunctionModel, ScriptedModel, replay, tool_call

TOOLS = """
tool look() -> str { scopes = ["read"] }
tool pay(amount: int = 1) -> str { scopes = ["read", "pay"] }
tool free() -> str {}
"""
ALL = ["read", "pay"]


class Desk:
    def __init__(self, engine):
        self.engine, self.called = engine, []
        self.tools = {name: self._tool(name) for name in ("look", "pay", "free", "wire")}

    def _tool(self, name):
        def tool(amount: int = 1):
            self.called.append(name)
            return name

        return tool

    def run(self, source, *replies, **options):
        self.model = options.pop("model", None) or ScriptedModel(*replies)
        self.flow = flowc.loads(TOOLS + source)
        return self.engine.run(self.flow, tools=self.tools, model=self.model, **options)

    @property
    def offered(self):
        return [request.tools for request in self.model.requests]


@pytest.fixture
def desk():
    with flowc.Engine(None) as engine:
        yield Desk(engine)


def eager(request):
    """Calls the last tool that it is offered, once."""
    if request.turn > 1 or not request.tools:
        return "done"
    tool = request.raw["tools"][-1]
    return tool_call(tool["name"], **dict.fromkeys(tool["parameters"].get("required", ()), "go"))


@pytest.mark.parametrize(("scopes", "lacking"), [(None, "pay, read"), (["read"], "pay")])
def test_a_tool_is_denied_unless_the_run_has_all_its_scopes(desk, scopes, lacking):
    run = desk.run('flow main() { pay() with retry=3, retry_on="any" }', scopes=scopes)
    assert (run.error.kind, run.error.step, run.error.line) == ("Denied", "pay", 5)
    assert f"here: {lacking}. " in run.error.message
    assert desk.called == []


def test_a_granted_tool_runs_and_the_run_replays(desk):
    run = desk.run("flow main() -> str { return pay() }", scopes=ALL)
    assert run.output == "pay"
    replay(desk.engine.export(run.id), desk.flow)


@pytest.mark.parametrize("options", ["", ", max_total_tokens=9", ", fallback=free(), once=True"])
def test_nobody_is_asked_to_approve_what_would_be_denied(desk, options):
    source = f"flow main() {{ pay() with approve=True{options} }}"
    assert (desk.run(source).waiting, "pay" in desk.called) == ([], False)
    assert desk.run(source, scopes=ALL).status == "waiting"


@pytest.mark.parametrize("step", ["free()", "now()", "sleep(1)"])
def test_the_approval_of_an_earlier_step_is_still_asked(desk, step):
    run = desk.run(f"flow main() {{\n x = {step} with approve=True\n pay() }}")
    assert run.status == "waiting"


def test_scopes_outlast_a_wait(desk):
    run = desk.run("flow main() { look() with approve=True\n pay() }", scopes=["read"])
    run = desk.engine.answer(run.id, run.waiting[0].id, True, tools=desk.tools)
    assert (run.error.kind, desk.called) == ("Denied", ["look"])
    with pytest.raises(TypeError, match="scopes"):
        desk.engine.resume(run.id, scopes=ALL)


@pytest.mark.parametrize(
    "extra", ["", "approve = True", "fallback = free()", "max_total_tokens = 9", "undo = free()"]
)
def test_a_model_is_not_shown_a_tool_and_is_refused_it(desk, extra):
    source = f"""
    tool wire(amount: int) -> str {{ scopes = ["pay"]\n {extra} }}
    agent clerk {{ tools = [look, wire, free] }}
    flow main() -> str {{ return clerk("go") }}"""
    calls = [tool_call("wire", wrong=1), tool_call("nothing"), tool_call("look")]
    assert desk.run(source, calls, "done", scopes=["read"]).output == "done"
    assert (desk.offered, desk.called) == ([["look", "free"]] * 2, ["look"])
    refused, unknown, _ = (message["text"] for message in desk.model.requests[1].messages[-3:])
    assert refused.startswith("Denied: the tool wire")
    assert "wire" not in unknown


def test_a_call_is_answered_when_every_tool_is_hidden(desk):
    source = 'agent a { tools = [pay]\n tool_choice = "pay" }\nflow main() { a("go") }'
    assert desk.run(source, tool_call("pay"), "done").status == "completed"
    assert desk.model.requests[1].messages[-1]["text"].startswith("Denied")


def test_a_tool_is_not_hidden_for_what_its_fallback_needs(desk):
    source = """
    tool wire() -> str { fallback = pay() }
    agent clerk { tools = [wire] }
    flow main() { clerk("go") }"""
    desk.run(source, "done")
    assert desk.offered == [["wire"]]


HELPERS = """
flow payer() -> str { return pay() }
flow greedy() -> str with scopes=["read", "pay"] { return pay() }
flow broken() -> str { fail "no" }
agent inner { tools = [look, pay] }
agent outer { tools = [inner] }
agent piped { tools = [payer] }
"""
WAYS_IN = [
    "pay()",
    "payer()",
    "greedy()",
    'payer() with scopes=["read", "pay"]',
    'do with scopes=["pay", "read"] { pay() }',
    "xs = map x in [1, 2] { yield pay(x) }",
    "parallel {\n free()\n pay()\n }",
    "for x in [1] { payer() }",
    "broken() with fallback=pay()",
    "free() with undo=pay()",
    "free() with undo=payer()",
    "try { broken() } finally { pay() }",
    'inner("go")',
    'outer("go")',
    'piped("go") with max_total_tokens=10000',
]
LIMITS = [
    "flow main() {{ do with scopes={scopes} {{\n {body}\n }}\n broken() }}",
    "flow part() {{\n {body}\n broken() }}\nflow main() {{ part() with scopes={scopes} }}",
    "flow main() with scopes={scopes} {{\n {body}\n broken() }}",
]


@pytest.mark.parametrize("limit", LIMITS, ids=["do", "call", "declared"])
@pytest.mark.parametrize("body", WAYS_IN)
def test_scopes_only_narrow(desk, limit, body):
    def pays(scopes, granted):
        desk.called.clear()
        source = HELPERS + limit.format(scopes=scopes, body=body)
        desk.run(source, model=FunctionModel(eager), scopes=granted)
        return "pay" in desk.called

    assert not pays(["read"], granted=ALL)
    assert not pays(ALL, granted=["read"])
    assert pays(ALL, granted=ALL)


def test_a_limit_ends_with_its_step_and_spares_its_neighbours(desk):
    source = """flow main() -> list[str] {
      try { payer() with scopes=[] } catch e { free() }
      for x in [1] { do with scopes=["read"] { seen = look()\n break } }
      parallel {
        a = payer() with scopes=[], fallback="denied"
        b = payer()
      }
      return [a, b, pay()]
    }"""
    assert desk.run(HELPERS + source, scopes=ALL).output == ["denied", "pay", "pay"]


def test_a_call_cannot_lift_the_limit_that_its_callee_declares(desk):
    source = """
    agent reader { tools = [look, pay]\n scopes = ["read"] }
    flow main() { reader("go") with scopes=["read", "pay"] }"""
    desk.run(source, "done", scopes=ALL)
    assert desk.offered == [["look"]]


def test_a_call_cannot_lower_what_a_tool_needs():
    with pytest.raises(flowc.CompileError, match="cannot change the scopes"):
        flowc.loads(TOOLS + "flow main() { pay() with scopes=[] }")


def test_a_run_with_a_time_limit_has_its_scopes(desk):
    assert desk.run("flow main() -> str { return pay() }", scopes=ALL, timeout=60).output == "pay"


def test_neither_a_resume_nor_a_fork_gains_a_scope(desk):
    run = desk.run("flow main() { look()\n pay() }", scopes=["read"])
    assert desk.engine.resume(run.id, tools=desk.tools).error.kind == "Denied"
    assert desk.engine.fork(run.id, "look", tools=desk.tools).error.kind == "Denied"
    assert desk.called == ["look", "look"]


def test_the_undo_of_a_cancelled_run_has_its_scopes(desk):
    run = desk.run("flow main() { look() with undo=pay()\n approve(1) }", scopes=ALL)
    assert desk.engine.cancel(run.id, tools=desk.tools).status == "cancelled"
    assert desk.called == ["look", "pay"]


def test_a_graph_without_scopes_is_left_alone(tmp_path):
    file = parse(Source("a.flow", TOOLS + "flow main() { free() }"))
    module = pipeline.compile_file(file, tmp_path).lowered
    assert enforce_scopes(module) is module
