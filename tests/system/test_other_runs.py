"""`start` and `restart`."""

import asyncio
import threading

import pytest

import flowc
from flowc.serving.deployments import Deployments

CHILD = "flow child(n: int, by: int = 2) -> int { return n * by }\n"
COUNTER = """
flow counter(total: int = 0) {
  n: int = wait("add")
  restart({"total": total + n})
}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="main.flow"):
        (tmp_path / name).write_text(text)
        return flowc.load(tmp_path / name)

    return load


@pytest.fixture
def engine(tmp_path):
    with flowc.Engine(tmp_path / "runs.db") as engine:
        yield engine


def inputs_of_the_waiting(engine):
    return [engine.history(info.id).inputs for info in engine.list(status="waiting")]


def test_an_imported_flow_is_started_once_however_often_the_step_is_retried(load, engine):
    load(CHILD, "lib.flow")
    flow = load("""from "lib.flow" import child
    flow main() {
      do with retry=2, retry_on="any", backoff=1ms { start(child, {"n": 4})
        fail "again" }
    }""")
    assert engine.run(flow).status == "failed"
    assert [engine.get(it.id).output for it in engine.list(flow="child")] == [8]


def test_an_id_with_other_inputs_fails_the_step(load, engine):
    flow = load(CHILD + 'flow main(n: int) -> str { return start(child, {"n": n}, id="c") }')
    assert [engine.run(flow, {"n": 1}).output for _ in range(2)] == ["c", "c"]
    error = engine.run(flow, {"n": 2}).error
    assert (error.kind, error.line) == ("Invalid", 2)


def test_a_child_has_only_the_scopes_in_force(load, engine):
    flow = load("""tool pay() -> int { scopes = ["bank"] }
    flow child() -> int { return pay() }
    flow main() {
      start(child, id="all")
      do with scopes=[] { start(child, id="none") }
    }""")
    engine.run(flow, scopes=["bank"], tools={"pay": lambda: 1})
    assert (engine.get("all").output, engine.get("none").error.kind) == (1, "Denied")


def test_a_chain_runs_finally_and_not_undo_and_keeps_its_signals(load, engine):
    flow = load("""tool note(what: str)
    flow main(n: int = 0) -> str {
      if n == 0 { wait("go") }
      if n == 10 { return wait("early") }
      note("step") with undo=note("undo")
      try { restart({"n": n + 1}) } finally { note("finally") }
    }""")
    notes = []
    tools = {"note": lambda what: notes.append(what)}
    engine.run(flow, id="a", tools=tools)
    engine.signal("a", "early", "kept", tools=tools)
    first = engine.signal("a", "go", tools=tools)
    assert first.status == "stopped"
    assert engine.history(first.output["successor"]).inputs == {"n": 1}
    assert notes == ["step", "finally"] * 10
    assert [engine.get(it.id).output for it in engine.list(status="completed")] == ["kept"]


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [("new: int = 7", {"total": 5, "new": 7}), ("new: int", {"total": 5})],
)
def test_a_successor_has_the_deployed_graph_if_that_takes_it(load, engine, parameter, expected):
    engine.run(load(COUNTER), id="a")
    engine.signal("a", "add", 2)
    newer = load(f'flow counter(total: int, {parameter}) {{ wait("add") }}')
    Deployments(engine._core.store).deploy([newer], 0)
    engine.signal("a", "add", 3)
    assert inputs_of_the_waiting(engine) == [expected]
    assert engine.cancel("a").status == "cancelled"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (CHILD + 'flow main() { start(child, {"n": "x"}) }', "E0200"),
        (CHILD + "flow main() { start(child) }", "needs the argument `n`"),
        ("flow main() { parallel { restart() } }", "concurrently"),
        ("flow main() { try { now() } finally { restart() } }", "`finally`"),
        ("flow main() { restart()\n now() }", "unreachable"),
        (COUNTER + "flow main() { counter() }", "cannot be called"),
        (
            "tool pay()\nflow c() { pay() }\nflow main() { start(c) }\n"
            "policy p { flows = [main]\n gated = [pay] }",
            "E0600",
        ),
        (
            "tool a()\ntool b()\nflow c() { a() }\nflow main() { start(c)\n b() }\n"
            "policy p { flows = [main]\n order = [a, b] }",
            "E0603",
        ),
        (
            'tool pay()\nflow c(real: bool) { if real { pay() }\n restart({"real": True}) }\n'
            'flow main() { start(c, {"real": False}) }\n'
            "policy p { flows = [main]\n never = [pay] }",
            "E0601",
        ),
        (
            'flow c() { ask("hi") }\nflow main() { start(c) }\n'
            "policy p { flows = [main]\n max_model_calls = 0 }",
            "E0602",
        ),
        (
            "tool read() -> str { untrusted = True }\ntool pay() { sensitive = True }\n"
            "agent a { tools = [pay] }\nflow c(t: str) { a(t) }\n"
            'flow main() { start(c, {"t": read()}) }\npolicy p { contain_untrusted = True }',
            "E0604",
        ),
    ],
)
def test_what_is_refused(load, text, complaint):
    with pytest.raises(flowc.CompileError, match=complaint):
        load(text)


def test_a_long_chain_takes_no_stack(load):
    flow = load('flow main(n: int = 0) { if n < 500 { restart({"n": n + 1}) } }')
    with flowc.Engine(None) as engine:
        engine.run(flow)
        assert engine.history(engine.list(status="completed")[0].id).inputs == {"n": 500}


def test_a_child_of_a_built_flow_has_its_tools_and_its_review_policy(engine):
    def double(n: int) -> int:
        return 2 * n

    @flowc.flow
    def child(f, n: int) -> int:
        f.wait("go")
        return f.step(double)(n)

    @flowc.flow
    def parent(f) -> str:
        return f.start(child, {"n": 4}, id="c")

    engine.run(parent, review="last")
    assert [(it.kind, it.shows) for it in engine.signal("c", "go").waiting] == [("review", 8)]


def test_a_child_that_is_cut_short_can_be_resumed(load, tmp_path):
    flow = load("""tool work() -> int
    flow child() -> int { return work() }
    flow main() { start(child, id="c") }""")
    began = threading.Event()

    async def hang():
        began.set()
        await asyncio.Event().wait()

    with flowc.Engine(tmp_path / "runs.db", tools={"work": hang}) as engine:
        engine.start(flow, id="p")
        assert began.wait(30)
    with flowc.Engine(tmp_path / "runs.db", tools={"work": lambda: 1}) as engine:
        assert engine.resume("p").status == "completed"
        assert engine.resume("c").output == 1
        assert len(engine.list()) == 2
