"""What each release stored, this version opens and finishes. See record.py."""

import asyncio
import json
import shutil
from pathlib import Path

import psycopg
import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

import flowc
from flowc.engine.temporal.workflow import RunWorkflow
from flowc.scheduling.timetable import Timetable
from flowc.serving.deployments import Deployments
from flowc.testing import VirtualClock, replay

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["sqlite", "postgres", "copied"])
def engine(request, release):
    store = "runs.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    if request.param == "postgres":
        with psycopg.connect(store) as connection:
            connection.execute(Path("postgres.sql").read_text())
    elif request.param == "copied":
        from flowc.copying.stores import copy_store

        copy_store("runs.db", store)
    with flowc.Engine(store, clock=VirtualClock()) as engine:
        yield engine


def calls():
    log = Path("calls.log")
    return sorted(log.read_text().splitlines()) if log.exists() else []


def shop(name):
    return flowc.load("shop.flow", flow=name)


def test_every_run_is_as_it_was_left(engine):
    assert {run.id: run.status for run in engine.list()} == {
        "chat": "completed",
        "failed": "failed",
        "interrupted": "interrupted",
        **dict.fromkeys(["refunds", "basket", "fork", "nap"], "waiting"),
    }
    assert engine.get("chat").output == "I collect marmalade."
    assert engine.get("failed").error.message.endswith("the post is on strike")
    assert all(replay(engine.export(id), shop(id)).matches for id in ("chat", "refunds", "basket"))
    assert calls() == []


def test_approvals_deep_in_a_run_are_answered(engine):
    run = engine.get("refunds")
    while run.waiting:
        run = engine.answer("refunds", run.waiting[0].id, True)
    assert run.output == ["refunded a", "refunded b", "refunded c"]
    assert (run.usage.model_calls, run.usage.input_tokens) == (6, 60)
    assert calls() == ["model", "model", "refund b", "refund c"]


def test_a_run_goes_on_from_its_snapshot_with_its_document(engine):
    assert engine._core.store.snapshot("basket")
    assert engine.signal("basket", "till", "close").output == "170 cents, 18 bytes, 2 words"
    assert calls() == ["weigh receipt.pdf"]


def test_a_cancelled_run_undoes_its_work(engine):
    assert engine.cancel("basket").status == "cancelled"
    assert calls() == ["note shred"]


def test_a_fork_keeps_its_values(engine):
    assert engine.signal("fork", "till", "close").output == "7 cents, 18 bytes, 1 words"


@pytest.mark.parametrize("run_id", ["failed", "interrupted"])
def test_a_run_that_was_cut_short_makes_only_its_last_call(engine, run_id):
    assert engine.resume(run_id).output == "shipped label 5"
    assert calls() == ["ship label 5"]


def test_a_timer_rings(engine):
    assert engine.resume("nap").status == "waiting"
    engine._core.clock.advance(3600)
    assert engine.resume("nap").output == "awake"


def test_the_session_goes_on(engine):
    assert [message["text"] for message in engine.session("ada")] == ["I collect marmalade."] * 2
    assert "I collect marmalade." in json.loads(
        engine.run(shop("chat"), {"message": "Recite"}).output
    )
    assert len(engine.session("ada")) == 4


def test_memories_and_the_index_are_found(engine):
    seen = engine.run(shop("recollect"), {"message": "Recite marmalade and boots for Ada"}).output
    assert "I collect marmalade." in seen
    assert "Ada: wears size 39" in seen
    assert "within 30 days" in engine.run(shop("look_up"), {"words": "boots"}).output


def test_the_deployment_and_its_schedule_stand(engine):
    assert [it.name for it in Timetable(engine._core.store).all()] == ["nightly"]
    run = engine.run(Deployments(engine._core.store).newest("nap"))
    engine._core.clock.advance(3600)
    assert engine.resume(run.id).output == "awake"


def test_the_compiled_ir_runs():
    with flowc.Engine(None) as engine:
        run = engine.run(flowc.load("shop.json", flow="refunds"), {"orders": ["z"]})
        assert engine.answer(run.id, run.waiting[0].id, True).output == ["refunded z"]
        assert engine.run(flowc.load("shop.json", flow="parcel")).output == "shipped label 5"


def test_the_recording_replays_against_its_source():
    replay("refunds.json", shop("refunds")).assert_matches()


def test_the_workflow_replays_its_history():
    history = WorkflowHistory.from_json("brief", Path("temporal.json").read_text())
    asyncio.run(Replayer(workflows=[RunWorkflow]).replay_workflow(history))
