"""What stored runs depend on. If a value here has to change, runs of earlier releases break."""

import pytest

import flowc
from flowc.compiler.ir import effects
from flowc.engine.errors import StoreError
from flowc.engine.interpreter.core import PAUSE, Interpreter
from flowc.engine.interpreter.digests import Digests
from flowc.engine.interpreter.program import Program
from flowc.engine.interpreter.snapshots import capture, restore

EFFECTS = """
allowance amend decide emit history history.check lineup mcp.withdraw model now random recall
remember restart scopes screen search session.close session.open session.save start uuid validate
warn window
"""
FIELDS = {
    "state": "version now seq outcome frames runnable watchers pending signals spares",
    "frame": "path slot started cancelled again visits last_seq blocked_at graph state parent "
    "variables join verdict",
    "join": "items limit first max_failures ready blockers followers values errors has_queued "
    "is_open",
    "operation": "id kind frame subject label digest began_at",
}


def begun(body):
    module = flowc.loads(f"flow main() {{ {body} }}").ir
    interpreter = Interpreter(Program(module), module.flows["main"].graph, now=0)
    interpreter.begin({})
    return interpreter


def test_every_built_in_effect_keeps_its_name():
    names = {name for constant, name in vars(effects).items() if constant.endswith("_EFFECT")}
    assert names >= {f"flowc.{name}" for name in EFFECTS.split()}


def test_a_digest_stays_the_same():
    floats = [0.1, -0.0, 1e15, 1e16, 1e-5, 1e-7, 5e-324, 1.7976931348623157e308]
    arguments = {"z": 'é\u2028"\x7f\x00😀', "a": floats, "n": [None, True, -(2**63)]}
    assert Digests().of(arguments) == "156492d722aed30e"


def test_a_busy_loop_pauses_at_the_same_pass():
    run = begun("n = 0; loop with max=10**9 { n += len(sorted([str(i) for i in range(9)])) }")
    assert (list(run.pending), run.root.scope["n"]) == ([PAUSE], 29421)


def test_a_snapshot_keeps_its_fields():
    state = capture(begun("xs = map n in [1] { yield now() }"))
    (join,) = (frame["join"] for frame in state["frames"] if frame["join"])
    parts = [state, state["frames"][0], join, state["pending"][0]]
    assert [set(part) for part in parts] == [set(names.split()) for names in FIELDS.values()]


def test_saved_state_from_a_newer_release_is_refused():
    run = begun("sleep(1)")
    with pytest.raises(StoreError, match=r"version 2.*upgrade"):
        restore(run.program, capture(run) | {"version": 2})


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        *((f"1.5 {operator} n", "division by zero") for operator in ("/", "//", "%")),
        ("n ** -1", "division by zero"),
        ("min(range(n))", "min() of an empty list"),
        ("max(range(n))", "max() of an empty list"),
        ("sqrt(n - 1)", "sqrt(-1) is undefined"),
        ("log(n)", "log(0) is undefined"),
    ],
)
def test_an_error_that_a_flow_can_read_is_worded_alike_on_every_python(expression, message):
    flow = flowc.loads(f"flow main(n: int) -> Any {{ return {expression} }}")
    with flowc.Engine(None) as engine:
        assert engine.run(flow, {"n": 0}).error.message == message
