"""A published flow as a member of a team in another process."""

import json
import os
import signal
import subprocess

import pytest

import flowc
from flowc.engine.events import Progressed
from flowc.governance import Allow, Ask, Block, Rewrite
from flowc.testing import ScriptedModel, tool_call
from tests.publishing.conftest import FLOWC, PUBLISH, TOKEN, notes, status_of, until

TEAM = """
mcp desk {{ {address} }}
tool remote(task: str) -> str {{ mcp = desk; mcp_name = "{flow}" }}
agent crew {{ team = "sequential"; agents = [remote] }}
flow main(task: str) -> str {{ return crew(task) }}
"""


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("DESK", TOKEN)


def team(desk, flow):
    access = 'credentials = ["DESK"]; headers = {"Authorization": "Bearer {DESK}"}'
    return TEAM.format(address=f'url = "{desk.url}"; {access}', flow=flow)


def kill_a_caller_in_mid_call(desk, tmp_path, task):
    (tmp_path / "team.flow").write_text(team(desk, "slow"))
    command = [*FLOWC, "run", "team.flow", f"task={task}", "--id", task, "--store", "own.db"]
    with subprocess.Popen(command, cwd=tmp_path) as caller:
        try:
            until((desk.folder / f"{task}.held").exists)
        finally:
            caller.kill()


def test_its_questions_are_the_callers_and_outlive_both_processes(desk, tmp_path):
    heard = []
    with flowc.Engine(tmp_path / "own.db", on_event=heard.append) as engine:
        run = engine.run(flowc.loads(team(desk, "order")), {"task": "tea"})
    assert run.waiting[0].shows.startswith("remote asks: How many?")
    assert "noting quote tea" in [it.value for it in heard if isinstance(it, Progressed)]
    desk.kill()
    desk.start()
    with flowc.Engine(tmp_path / "own.db") as engine:
        run = engine.answer(run.id, run.waiting[0].id, "many")
        assert "cannot be used" in run.waiting[0].shows
        run = engine.answer(run.id, run.waiting[0].id, 2)
        assert (run.waiting[0].kind, "buy 2 tea" in run.waiting[0].shows) == ("approve", True)
        run = engine.answer(run.id, run.waiting[0].id, {"edit": {"text": "buy 1 tea"}})
    assert (run.output, run.usage.tool_calls) == ("buy 1 tea", 1)
    assert notes(desk.folder, "tea") == ["quote tea", "buy 1 tea"]


def test_a_server_that_is_killed_in_mid_call_is_joined_again(tmp_path):
    flow = flowc.loads(
        TEAM.format(address=f"command = {json.dumps(PUBLISH)}", flow="slow"), folder=tmp_path
    )
    with flowc.Engine(None) as engine:
        handle, held = engine.start(flow, {"task": "tea"}), tmp_path / "tea.held"
        until(lambda: held.exists() and held.read_text())
        os.kill(int(held.read_text()), signal.SIGKILL)
        (tmp_path / "tea.go").touch()
        assert handle.wait(60).output == "after tea"
    assert notes(tmp_path, "tea") == ["before tea", "after tea"]


def test_a_caller_that_is_killed_in_mid_call_resumes(desk, tmp_path):
    kill_a_caller_in_mid_call(desk, tmp_path, "jam")
    (desk.folder / "jam.go").touch()
    with flowc.Engine(tmp_path / "own.db") as engine:
        assert engine.resume("jam").output == "after jam"
    assert notes(desk.folder, "jam") == ["before jam", "after jam"]


def test_cancelling_the_caller_cancels_a_member_at_work(desk):
    with flowc.Engine(None) as engine:
        handle = engine.start(flowc.loads(team(desk, "slow")), {"task": "oil"})
        until((desk.folder / "oil.held").exists)
        assert handle.cancel().wait(60).status == "cancelled"
    assert status_of(desk.folder, "oil") == "cancelled"


def test_another_process_than_the_one_that_called_cancels_the_member(desk, tmp_path):
    kill_a_caller_in_mid_call(desk, tmp_path, "oat")
    with flowc.Engine(tmp_path / "own.db") as engine:
        assert engine.cancel("oat").status == "cancelled"
    assert status_of(desk.folder, "oat") == "cancelled"


def test_cancelling_a_parked_caller_cancels_a_member_that_waits(desk, tmp_path):
    with flowc.Engine(tmp_path / "own.db") as engine:
        run = engine.run(flowc.loads(team(desk, "order")), {"task": "salt"})
    with flowc.Engine(tmp_path / "own.db") as engine:
        assert engine.cancel(run.id).status == "cancelled"
    assert status_of(desk.folder, "salt") == "cancelled"


def test_a_rejection_crosses_with_its_reason(desk):
    with flowc.Engine(None) as engine:
        run = engine.run(flowc.loads(team(desk, "order")), {"task": "gold"})
        run = engine.answer(run.id, run.waiting[0].id, 9)
        run = engine.answer(run.id, run.waiting[0].id, {"reject": "too dear"})
    assert "rejected: too dear" in str(run.error)
    assert notes(desk.folder, "gold") == ["quote gold"]


def test_a_remote_question_is_neither_a_yes_nor_another_call(desk):
    source = team(desk, "order")
    explained = flowc.loads(source).explain().to_json()
    local = flowc.loads(source.replace('{ mcp = desk; mcp_name = "order" }', ""))
    assert explained["bounds"] == local.explain().to_json()["bounds"]
    gated = "tool pay() -> str\npolicy careful { gated = [pay] }\n"
    with pytest.raises(flowc.CompileError, match="pay"):
        flowc.loads(gated + source.replace("return crew(task)", "crew(task); return pay()"))


def test_a_call_that_is_gated_and_once_is_approved_once(desk):
    source = team(desk, "order").replace("mcp = desk;", "mcp = desk; approve = True; once = True;")
    flow = flowc.loads(source + "policy careful { gated = [remote] }")
    with flowc.Engine(None) as engine:
        run, kinds = engine.run(flow, {"task": "wax"}), []
        for answer in (True, 4, True):
            kinds.append(run.waiting[0].kind)
            run = engine.answer(run.id, run.waiting[0].id, answer)
    assert (kinds, run.output) == (["call", "input", "approve"], "buy 4 wax")


def test_a_server_that_is_restarted_gently_is_joined_again(desk):
    with flowc.Engine(None) as engine:
        handle = engine.start(flowc.loads(team(desk, "slow")), {"task": "rye"})
        until((desk.folder / "rye.held").exists)
        desk.process.terminate()
        last_words = desk.process.communicate()[1]
        (desk.folder / "rye.go").touch()
        desk.start()
        assert handle.wait(60).output == "after rye"
    assert "Traceback" not in last_words
    assert notes(desk.folder, "rye") == ["before rye", "after rye"]


def test_a_manager_delegates_to_it_twice_at_once_and_hears_none_of_its_questions(desk):
    calls = [tool_call("remote", task=task) for task in ("figs", "nuts")]
    model = ScriptedModel(calls, "done")
    flow = flowc.loads(team(desk, "order").replace('"sequential"', '"manager"'))
    with flowc.Engine(None, model=model) as engine:
        run = engine.run(flow, {"task": "shop"})
        assert [it.kind for it in run.waiting] == ["input", "input"]
        while run.waiting:
            question = run.waiting[0]
            run = engine.answer(run.id, question.id, 3 if question.kind == "input" else True)
    assert (run.output, run.usage.tool_calls) == ("done", 2)
    assert model.requests[-1].tool_results == ["buy 3 figs", "buy 3 nuts"]
    assert notes(desk.folder, "figs") == ["quote figs", "buy 3 figs"]


@pytest.mark.parametrize("kind", ["sequential", "manager"])
def test_governors_see_each_attempt_and_a_person_approves_the_call_once(desk, kind):
    asked = []

    def rename(call):
        if call.kind == "model":
            return Allow()
        asked.append((call.callee, call.arguments))
        return Rewrite({"task": kind})

    def consult(call):
        return Allow() if call.kind == "model" else Ask("it spends money")

    flow = flowc.loads(team(desk, "order").replace("sequential", kind))
    model = ScriptedModel(tool_call("remote", task="x"), f"buy 5 {kind}")
    with flowc.Engine(None, model=model, governors=[rename, consult]) as engine:
        run, kinds = engine.run(flow, {"task": "x"}), []
        for answer in (True, 5, True):
            kinds.append(run.waiting[0].kind)
            run = engine.answer(run.id, run.waiting[0].id, answer)
    assert (kinds, run.output) == (["call", "input", "approve"], f"buy 5 {kind}")
    assert asked == [("remote", {"task": "x"})] * 3
    assert notes(desk.folder, kind) == [f"quote {kind}", f"buy 5 {kind}"]


def test_a_call_that_a_governor_blocks_never_leaves(desk):
    with flowc.Engine(None, governors=[lambda call: Block("closed")]) as engine:
        run = engine.run(flowc.loads(team(desk, "order")), {"task": "gems"})
    assert "closed" in run.error.message
    with flowc.Engine(desk.folder / "desk.db") as engine:
        assert {"task": "gems"} not in [engine.history(it.id).inputs for it in engine.list()]
