"""Guardrails on tools and flows, and what they call."""

import threading

import pytest

import flowc
from flowc.building.guardrails import Guardrail
from flowc.compiler.printers.text import to_text
from flowc.flows.pipeline import STAGES
from flowc.stdlib.guardrails import detection
from flowc.testing import ScriptedModel, ToolCall
from tests.declared.test_mcp import STDIO


def guarded(properties, value, type="Any", more=""):
    return f"""guardrail g {{ on = "output"; {properties} }}\n{more}
        flow give() -> {type} with guardrails=[g] {{ return {value} }}
        flow main() -> Any {{
          try {{ return give() }}
          catch e {{ return ["{{d.test}} {{d.path}}" for d in e.violation.details] }}
        }}"""


SCHEMA = """schema = {"type": "object", "required": ["id"], "properties": {
    "tags": {"items": {"$ref": "#/$defs/tag"}}}, "$defs": {"tag": {"pattern": "^a"}}}"""


@pytest.mark.parametrize(
    ("properties", "value", "result"),
    [
        ('require = ["a", "b"]', '["a", "b"]', ["a", "b"]),
        ('require = ["a", "b"]', '{"b": "a"}', ["require $"]),
        ("min_length = 2; max_length = 3", '["a", "abcd"]', ["min_length $[0]", "max_length $[1]"]),
        (SCHEMA, '{"tags": ["b", "a", "c"]}', ["schema $", "schema $.tags[0]", "schema $.tags[2]"]),
        (SCHEMA, 'str({"id": 1})', '{"id":1}'),
        (SCHEMA, '"prose"', ["schema $"]),
        ('schema = {"enum": ["yes"]}', '"yes"', "yes"),
        ('fix = "strip_fences"', '"Here:\\n```py\\nx = 1\\n```"', "x = 1"),
        ('fix = "$.a[-1]"', 'str({"a": [1, [2]]})', "[2]"),
        ('fix = "$.b"', '{"a": 1}', ["fix $"]),
        ('deny = "a"; max_length = 2; fix = "truncate"', '"bba"', "bb"),
        ('deny = "a"; max_length = 2; fix = "truncate"', '"abb"', ["deny $"]),
    ],
)
def test_tests_and_processors(world, properties, value, result):
    assert world.run(guarded(properties, value)).output == result


def test_a_fixed_value_must_fit_the_type(world):
    text = guarded('max_length = 1; fix = "truncate"', '"yes"', '"yes" | "no"')
    assert world.run(text).output == ["max_length $", "fix $"]


@pytest.mark.parametrize(
    ("verdict", "passes"),
    [("True", True), ("None", True), ("False", False), ('"why"', False), ("1", False)],
)
def test_what_a_check_may_return(world, verdict, passes):
    check = f"flow c(value: Any) -> Any {{ return {verdict} }}"
    assert world.run(guarded("check = c", "7", more=check)).output == (7 if passes else ["check $"])


def test_a_check_may_offer_a_value_which_it_then_tests(world):
    check = 'flow c(n: int) -> Any { note(str(n)); return n < 5 or {"fixed": 4} }'
    run = world.run(guarded('check = c; on_fail = "fix"', "7", "int", check))
    assert (run.output, world.ledger) == (4, ["7", "4"])


def test_a_fix_of_text_is_given_each_string(world):
    fix = "flow up(text: str, n: int = 1) -> str { return text.upper() * n }"
    run = world.run(guarded('deny = "a"; fix = up', '{"k": ["a", 1, "b"]}', more=fix))
    assert run.output == {"k": ["A", 1, "B"]}


def test_a_crash_repeats_neither_the_tool_nor_a_finished_check(world):
    world.run_until_crash("""
        flow seen(text: str) -> bool { note("checked"); return True }
        flow dies(text: str) -> bool { crash("crash"); return True }
        guardrail a { on = "output"; check = seen }
        guardrail b { on = "output"; check = dies }
        flow main() -> str { return note("tool") with guardrails=[a, b] }""")
    assert world.resume().output == "tool"
    assert world.ledger == ["tool", "checked", "crash", "crash"]


@pytest.mark.parametrize(("once", "calls"), [(False, 2), (True, 1)])
def test_resuming_calls_a_tool_anew_unless_it_is_once(world, once, calls):
    world.run(f"""guardrail g {{ on = "output"; deny = "x" }}
        flow main() -> str {{ return note("x") with guardrails=[g], once={once} }}""")
    assert (world.resume().error.kind, len(world.ledger)) == ("Guardrail", calls)


def test_an_edit_at_approval_is_screened_and_a_fallback_takes_the_refusal(world):
    world.run("""guardrail g { on = "input"; deny = "bad" }
        flow main() -> str { return note("ok") with guardrails=[g], approve=True, fallback="-" }""")
    assert (world.answer("ok", {"edit": {"text": "bad"}}).output, world.ledger) == ("-", [])


def test_the_entry_flow_is_guarded(world):
    text = """guardrail g { on = "input"; detect = "email"; fix = "redact" }
        flow main(text: str) -> str with guardrails=[g] { return text }"""
    assert world.run(text, {"text": "to a@b.org."}).output == "to [EMAIL]."


def test_a_missing_extra_is_told_before_any_work(world, monkeypatch):
    monkeypatch.setattr("flowc.extras.find_spec", lambda _: None)
    with pytest.raises(flowc.Refused, match=r"flowc\[schemas\]"):
        world.run(guarded(SCHEMA, 'note("x")'))
    assert world.ledger == []


def test_the_builder_takes_plain_functions():
    def is_short(text: str) -> bool:
        return len(text) < 4

    short = Guardrail("short", on="input", check=is_short, fix=lambda given: {"text": "cut"})
    loud = Guardrail("loud", on="output", require="^[A-Z]+$")

    @flowc.tool(guardrails=[short])
    def shout(text: str) -> str:
        return text.upper()

    @flowc.flow
    def main(f: flowc.Builder, text: str) -> str:
        return f.step(shout, guardrails=[loud])(text)

    with flowc.Engine(None) as engine:
        assert engine.run(main, {"text": "too long"}).output == "CUT"
        assert engine.run(main, {"text": "1"}).error.kind == "Guardrail"


def test_before_and_after(snapshot):
    flow = flowc.loads("""guardrail g { on = "output"; deny = "x" }
        tool work() -> str { guardrails = [g] }
        flow main() -> str { return work() }""")
    assert to_text(flow.stage(STAGES[STAGES.index("guardrail") - 1])) == snapshot(name="before")
    assert to_text(flow.stage("guardrail")) == snapshot(name="after")


def test_a_large_value_is_tested_and_fixed_off_the_event_loop(monkeypatch):
    threads = []

    def holds(text, kind):
        threads.append(threading.current_thread())
        return detection.holds(text, kind)

    async def here() -> str:
        threads.append(threading.current_thread())
        return "word " * 1000 + "a@b.org"

    monkeypatch.setattr("flowc.stdlib.guardrails.findings.holds", holds)
    more = "tool here() -> str {}"
    flow = flowc.loads(guarded('detect = "email"; fix = "redact"', "here()", more=more))
    with flowc.Engine(None, tools={"here": here}) as engine:
        assert engine.run(flow).output.endswith("word [EMAIL]")
    assert len(threads) == 3
    assert threads[0] not in threads[1:]


def test_a_server_guards_each_of_its_tools(tmp_path):
    flow = flowc.loads(
        f"""guardrail g {{ on = "input"; deny = "bad" }}
        mcp notes {{ {STDIO}; guardrails = [g] }}
        tool variable(name: str) -> str {{ mcp = notes }}
        flow main() -> str {{ ask("x", tools=[notes]); return variable("bad") }}""",
        folder=tmp_path,
    )
    model = ScriptedModel(ToolCall("text_measure", {"text": "bad"}), "done")
    with flowc.Engine(None, model=model) as engine:
        run = engine.run(flow)
    assert model.requests[1].messages[-1]["text"].startswith("Guardrail: ")
    assert (run.error.kind, run.usage.tool_calls) == ("Guardrail", 0)
