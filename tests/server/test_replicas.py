"""Servers that share a PostgreSQL store are as one, whichever of them drives a run."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import flowc
from flowc.server import make_app, streams
from tests.server.served import FLOWS, TOKEN, Client, in_a_process, in_a_thread, receiving, until
from tests.support.chat_server import ChatServer, Raw, delta, events
from tests.support.servers import Worker
from tests.support.services import new_database

TIMED = """
flow main() -> float { return now() }
schedule often { flow = main; every = 1s }
"""
TOLD = "Once ", "Once ", "finished", "Once more."


def teller(model):
    return flowc.loads(f"""
        model local {{ name = "openai-chat/small"; base_url = "{model.url}" }}
        flow main() -> str {{ approve("Go?"); return ask("Tell.", model=local) }}""")


def halting_reply(looked):
    def pieces():
        yield from events(delta(content="Once ")).body
        looked.acquire(timeout=20)
        yield from events(delta(content="more."), delta("stop"), "[DONE]").body

    return Raw(pieces(), content_type="text/event-stream")


def watched(client, run_id, stream, looked):
    """What the stream and the dashboard show in the middle of the reply, and how the run ends."""
    first = next(data for _, name, data in stream if name == "text")
    step = client.get(f"api/runs/{run_id}/step", params={"path": first["path"]}).json()
    looked.release()
    _, name, run = list(stream)[-1]
    return first["text"], step["streaming"], name, run["output"]


@pytest.fixture(scope="module")
def shared_receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, shared_receiver):
    """Clients of two `flowc serve` processes, which start together on an empty database."""
    folder = tmp_path_factory.mktemp("replicas")
    for name, text in {"gate": FLOWS["gate"], "timed": TIMED}.items():
        (folder / f"{name}.flow").write_text(text)

    def start(store):
        environ = {"FLOWC_WEBHOOK": shared_receiver.url, "FLOWC_WEBHOOK_SECRET": "secret"}
        serving = in_a_process(folder, FLOWC_STORE=store, FLOWC_TOKEN=TOKEN, **environ)
        return stack.enter_context(Client(stack.enter_context(serving)[1]))

    with new_database() as store, ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        yield list(pool.map(start, [store, store]))


@pytest.mark.parametrize("answerer", [0, 1])
def test_one_streams_what_the_other_started_and_either_answers(replicas, answerer):
    run_id = replicas[0].start("gate", {"n": 7})
    stream = replicas[1].events(run_id)
    run = next(data for _, name, data in stream if name == "run" and data["waiting"])
    assert replicas[answerer].answer(run_id, run["waiting"][0]["id"], True).status_code == 200
    _, name, run = list(stream)[-1]
    assert (name, run["output"]) == ("finished", 7)


def test_of_two_answers_at_once_one_counts(replicas):
    run_id = replicas[0].start("gate", {"n": 7})
    question = replicas[1].question_of(run_id)
    with ThreadPoolExecutor(2) as pool:
        replies = pool.map(lambda at: replicas[at].answer(run_id, question, bool(at)), [0, 1])
    statuses = [reply.status_code for reply in replies]
    assert sorted(statuses) == [200, 409]
    assert replicas[0].when(run_id, "completed")["output"] == 7 * statuses.index(200)


def test_each_question_is_announced_once(replicas, shared_receiver):
    def announced():
        return Counter(json.loads(body)["data"]["run"] for _, body in shared_receiver.heard)

    def ask_ten():
        ids = [replica.start("gate", {"n": 1}) for replica in replicas * 5]
        until(lambda: announced().keys() >= set(ids))
        return ids

    ids = ask_ten()
    ask_ten()  # A repeat of the first ten would have come by then.
    assert [announced()[id] for id in ids] == [1] * 10


def test_each_tick_starts_one_run(replicas):
    def ticks():
        runs = replicas[0].get("api/runs", params={"flow": "timed", "status": "completed"})
        return [run["id"] for run in runs.json()["runs"]]

    ids = until(lambda: len(found := ticks()) >= 3 and found)
    assert len({id.removeprefix("often-")[:16] for id in ids}) == len(ids)
    for id in ids:
        names = [name for _, name, _ in replicas[1].events(id)]
        assert names == ["started", "entry", "finished"]


def test_the_dashboard_follows_and_answers_a_run_on_temporal(postgres_url, temporal_address):
    looked = threading.Semaphore(0)
    with (
        ChatServer(halting_reply(looked)) as model,
        Worker("--store", postgres_url, "--temporal", temporal_address) as worker,
        flowc.Engine(postgres_url, temporal=temporal_address) as engine,
        in_a_thread(make_app(engine, token=TOKEN, flows=[teller(model)], keep=False)) as url,
        Client(url) as client,
    ):
        worker.wait()
        (deployed,) = client.get("api/flows").json()["flows"]
        run_id = client.start(deployed["name"])
        question, stream = client.question_of(run_id), client.events(run_id)
        next(stream)
        assert [it["run"] for it in client.get("api/questions").json()["questions"]] == [run_id]
        assert client.answer(run_id, question, True).status_code == 200
        assert watched(client, run_id, stream, looked) == TOLD
        steps = client.get(f"api/runs/{run_id}/steps").json()["steps"]
        assert [step["status"] for step in steps] == ["completed", "completed"]
        assert client.get(f"api/runs/{run_id}/graph").status_code == 200


def test_text_and_entries_reach_another_replica_before_and_after_a_restart(
    own_postgres, monkeypatch
):
    monkeypatch.setattr(streams, "_NET_SECONDS", 600)  # So only word can end a stream.
    looked = threading.Semaphore(0)

    def watch(run_id):
        question = driver.run(flow, id=run_id).waiting[0]
        stream = client.events(run_id)
        next(data for _, name, data in stream if name == "run")
        answering = threading.Thread(target=driver.answer, args=(run_id, question.id, True))
        answering.start()
        seen = watched(client, run_id, stream, looked)
        answering.join()
        return seen

    with (
        ChatServer(halting_reply(looked), halting_reply(looked)) as model,
        flowc.Engine(own_postgres.url) as server,
        flowc.Engine(own_postgres.url) as driver,
        in_a_thread(make_app(server, token=TOKEN, keep=False)) as url,
        Client(url) as client,
    ):
        flow = teller(model)
        live = server._core.store.live
        until(lambda: live.tells_of_commits)
        assert watch("before") == TOLD
        own_postgres.stop()
        until(lambda: not live.tells_of_commits)
        own_postgres.start()
        until(lambda: live.tells_of_commits)
        assert watch("after") == TOLD
