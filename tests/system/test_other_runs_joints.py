"""`start` and `restart`, where they meet crashes, replay, migration, media and governors."""

import asyncio
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

import flowc
from flowc.engine.stores.sqlite import SqliteStore
from flowc.governance import Allow, Block
from flowc.testing import FunctionModel, replay

FAMILY = """
tool note(what: str)
flow child(n: int) -> int { note("child {n}")
  return n }
flow main(n: int = 0) -> str {
  if n == 2 { return "done" }
  start(child, {"n": n})
  try { restart({"n": n + 1}) } finally { note("finally {n}") }
}
"""
QUIET = {"note": lambda what: None}


@pytest.fixture
def engine(tmp_path):
    with flowc.Engine(tmp_path / "runs.db", tools=QUIET) as engine:
        yield engine


def census(engine):
    runs = engine.list()
    return sorted((it.flow, engine.history(it.id).inputs["n"], it.status) for it in runs)


def test_a_crash_after_any_commit_leaves_one_child_and_one_successor(tmp_path, monkeypatch):
    store, wrecks, transaction = tmp_path / "runs.db", [], SqliteStore.transaction

    @contextmanager
    def copying(self):
        with transaction(self):
            yield
        wrecks.append(wreck := tmp_path / f"{len(wrecks)}.db")
        with closing(sqlite3.connect(store)) as live, closing(sqlite3.connect(wreck)) as copy:
            live.backup(copy)

    with monkeypatch.context() as patch, flowc.Engine(store, tools=QUIET) as engine:
        patch.setattr(SqliteStore, "transaction", copying)
        engine.run(flowc.loads(FAMILY), id="first")
        patch.undo()
        whole = census(engine)
    assert whole == [
        ("child", 0, "completed"),
        ("child", 1, "completed"),
        ("main", 0, "stopped"),
        ("main", 1, "stopped"),
        ("main", 2, "completed"),
    ]
    assert len(wrecks) > 8
    for wreck in wrecks:
        with flowc.Engine(wreck, tools=QUIET) as engine:
            for run in engine.list(status="interrupted"):
                engine.resume(run.id)
            assert census(engine) == whole, wreck.name


def test_replay_matches_every_run_of_a_family_and_notices_other_inputs(engine, tmp_path):
    flow = flowc.loads(FAMILY)
    engine.run(flow, id="first")
    for run in engine.list():
        engine.export(run.id).save(path := tmp_path / f"{run.id}.json")
        replay(path, flowc.loads(FAMILY, flow=run.flow)).assert_matches()
    for old, new in (('{"n": n}', '{"n": n + 5}'), ("n + 1", "n + 2")):
        assert not replay(tmp_path / "first.json", flowc.loads(FAMILY.replace(old, new))).matches
    assert len(engine.list()) == 5


def test_a_migrated_run_hands_its_new_graph_on(engine):
    old = """flow child() -> str { wait("go")
      return "old" }
    flow main(n: int = 0) -> str {
      if n == 1 { return "old" }
      start(child, id="early")
      wait("go")
      start(child, id="late")
      restart({"n": 1})
    }"""
    new = old.replace('"old"', '"new"')
    engine.run(flowc.loads(old), id="first")
    assert [it.status for it in engine.migrate(flowc.loads(new), ["first"])] == ["moved"]
    successor = engine.signal("first", "go").output["successor"]
    assert (engine.get(successor).output, engine.signal("late", "go").output) == ("new", "new")
    moves = engine.migrate(flowc.loads(new, flow="child"), ["early"])
    assert [it.status for it in moves] == ["moved"]
    assert engine.signal("early", "go").output == "new"


def test_media_go_with_inputs_and_signals_and_outlast_the_first_run(engine):
    flow = flowc.loads("""tool read(file: Media) -> str
    flow child(file: Media) -> str { wait("go")
      return read(file) }
    flow main(file: Media, is_first: bool = True) -> str {
      wait("go")
      if is_first {
        start(child, {"file": file}, id="c")
        restart({"file": file, "is_first": False})
      }
      sent: Media = wait("file")
      return read(file) + read(sent)
    }""")

    def read(file: flowc.Media) -> str:
        return file.data.decode().removeprefix("%PDF-")

    tools = {"read": read}
    engine.run(flow, {"file": flowc.Media(b"%PDF-given ")}, id="first", tools=tools)
    engine.signal("first", "file", flowc.Media(b"%PDF-sent"), tools=tools)
    engine.signal("first", "go", tools=tools)
    assert engine.prune(0) == ["first"]
    assert engine.signal("c", "go", tools=tools).output == "given "
    assert engine.signal("first", "go", tools=tools).output == "given sent"


def test_governors_hold_children_and_successors_once_each(tmp_path):
    asked = []

    def censor(call):
        asked.append((call.arguments["what"], call.metadata["user"]))
        return Block("no") if call.arguments["what"] == "child 1" else Allow()

    with flowc.Engine(None, tools=QUIET, governors=[censor]) as engine:
        engine.run(flowc.loads(FAMILY), metadata={"user": "ada"})
        assert [engine.get(it.id).error.kind for it in engine.list(status="failed")] == ["Blocked"]
    assert sorted(asked) == [(f"{it} {n}", "ada") for it in ("child", "finally") for n in (0, 1)]


@pytest.mark.parametrize("first_step", ['note("unwanted")', "sleep(1h)"])
def test_a_cancel_during_the_finally_of_a_restart_ends_the_chain(engine, first_step):
    flow = flowc.loads(f"""tool tidy()
    tool note(what: str)
    flow main(n: int = 0) {{
      if n == 1 {{ {first_step} }}
      try {{ restart({{"n": n + 1}}) }} finally {{ tidy() }}
    }}""")
    began, notes = threading.Event(), []

    async def tidy():
        began.set()
        while not any(it.kind == "cancel" for it in engine._core.store.entries("first")):
            await asyncio.sleep(0.01)
        notes.append("tidied")

    tools = {"tidy": tidy, "note": lambda what: notes.append(what)}
    handle = engine.start(flow, id="first", tools=tools)
    assert began.wait(30)
    engine.cancel("first", by="ada", tools=tools)
    handle.wait(30)
    assert census(engine) == [("main", 0, "stopped"), ("main", 1, "cancelled")]
    assert notes == ["tidied"]
    successor = engine.get("first").output["successor"]
    assert engine._core.store.entries(successor)[0].by == "ada"


def test_a_started_run_has_the_budget_on_its_header_and_no_other():
    source = """flow child() HEADER { ask("one")
      ask("two") }
    flow main() with max_total_tokens=1 { start(child, id="c") }"""
    for header, status in (("", "completed"), ("with max_total_tokens=1", "failed")):
        with flowc.Engine(None, model=FunctionModel(lambda request: "some words")) as engine:
            run = engine.run(flowc.loads(source.replace("HEADER", header)))
            assert (run.status, engine.get("c").status) == ("completed", status)


def test_explain_names_the_runs_that_no_budget_holds():
    explanation = flowc.loads(FAMILY).explain()
    starts = [(it["kind"], it["flow"], it["line"]) for it in explanation.to_json()["starts"]]
    assert starts == [("start", "child", 7), ("restart", "main", 8)]
    assert "outside this one's budgets" in str(explanation)
    assert "budgets" not in str(flowc.loads(FAMILY, flow="child").explain())
