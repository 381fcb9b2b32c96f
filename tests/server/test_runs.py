import getpass
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import flowc
from tests.server.served import FLOWC, until
from tests.support.chat_server import ChatServer


def cli(folder, *words):
    command = [FLOWC, *words, "--store", folder / "runs.db"]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_a_run_is_started_answered_and_shown_with_who_answered(api, folder):
    run = api.start("gate", {"n": 4})
    question = api.question_of(run)
    listed = api.get("api/questions").json()["questions"]
    assert (run, "gate", question) in [(it["run"], it["flow"], it["id"]) for it in listed]
    assert api.answer(run, question, "perhaps").status_code == 422
    assert api.answer(run, question, True, by="Ada").status_code == 200
    assert api.answer(run, question, False).status_code == 409
    assert api.when(run, "completed")["output"] == 4
    assert run not in [it["run"] for it in api.get("api/questions").json()["questions"]]
    assert "answer by Ada" in cli(folder, "show", run)


def test_the_command_line_shares_the_json_and_the_stream_and_names_its_user(api, folder):
    run = api.start("gate", {"n": 5})
    api.question_of(run)
    events = api.events(run)
    assert next(events)[1] == "started"
    printed = json.loads(cli(folder, "approve", run, "--json"))
    *earlier, last = events
    assert last[1:] == ("finished", printed)
    assert api.get(f"api/runs/{run}").json() == printed
    assert getpass.getuser() in [data["by"] for _, name, data in earlier if name == "entry"]


def test_of_answers_that_race_one_is_taken(api):
    run = api.start("gate", {"n": 1})
    question = api.question_of(run)
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: api.answer(run, question, True).status_code, range(8))
    assert sorted(statuses) == [200] + [409] * 7


def test_an_id_stands_for_one_flow_and_its_inputs(api):
    assert api.start("echo", {"n": 1}, id="once") == api.start("echo", {"n": 1}, id="once")
    for flow, n in [("echo", 2), ("gate", 1)]:
        body = {"flow": flow, "inputs": {"n": n}, "id": "once"}
        assert api.post("api/runs", json=body).status_code == 409


def test_a_stream_resumes_exactly_from_each_of_its_events(api):
    run = api.start("gate", {"n": 1})
    api.answer(run, api.question_of(run), True)
    api.when(run, "completed")
    whole = list(api.events(run))
    assert [name for _, name, _ in whole] == ["started", "entry", "entry", "finished"]
    for place, (id, _, _) in enumerate(whole):
        assert list(api.events(run, after=id)) == whole[place + 1 :]


def test_text_is_streamed_live_with_no_id_and_a_failed_run_resumes(api, monkeypatch):
    run = api.start("chat", {"m": "openai-chat/x"})
    api.answer(run, api.question_of(run), True)
    assert "API key" in api.when(run, "failed")["error"]["message"]
    *_, (failed_id, _, _) = api.events(run)
    with ChatServer(respond=lambda _: "Hello there") as model:
        for name, value in model.environ.items():
            monkeypatch.setenv(name, value)
        assert api.post(f"api/runs/{run}/resume").status_code == 200
        assert list(api.events(run, after=failed_id))[-1][2]["output"] == "Hello there"

        run = api.start("chat", {"m": "openai-chat/x"})
        question = api.question_of(run)
        with api.stream("GET", f"api/runs/{run}/events") as response:
            chunks = response.iter_text()
            text = next(chunks)
            api.answer(run, question, True)
            text += "".join(chunks)
    deltas = [event for event in text.split("\n\n") if "event: text" in event]
    assert "".join(json.loads(it.partition("data: ")[2])["text"] for it in deltas) == "Hello there"
    assert all(it.startswith("event: text") for it in deltas)


def test_signals_are_checked_and_delivered(api):
    run = api.start("mail")
    for body, status in [
        ({"name": "go", "value": "x"}, 422),
        ({"name": "flowc.session"}, 422),
        ({"name": "go", "value": 7}, 200),
    ]:
        assert api.post(f"api/runs/{run}/signals", json=body).status_code == status
    assert api.when(run, "completed")["output"] == 7


def test_a_run_under_way_can_be_cancelled_but_not_resumed(api):
    run = api.start("nap")
    assert api.post(f"api/runs/{run}/resume").status_code == 409
    assert api.post(f"api/runs/{run}/cancel").status_code == 200
    api.when(run, "cancelled")
    assert api.post(f"api/runs/{run}/cancel", json={"by": "Ada"}).status_code == 409


def test_a_fork_goes_on_with_other_values(api):
    run = api.start("echo", {"n": "old"})
    api.when(run, "completed")
    body = {"at": "at", "values": {"kept": "new"}, "id": "forked"}
    assert api.post(f"api/runs/{run}/fork", json=body).json()["id"] == "forked"
    assert api.when("forked", "completed")["output"] == "new"
    assert api.post(f"api/runs/{run}/fork", json=body).status_code == 409
    assert api.post(f"api/runs/{run}/fork", json={"at": "nowhere"}).status_code == 422


def test_runs_are_paged_and_filtered_by_deployed_name(api):
    started = [api.start(flow, {"n": 0}) for flow in ["echo", "gate"] * 3]
    for run in started[::2]:
        api.when(run, "completed")
    query = {"flow": "echo", "status": "completed", "limit": 2}
    first = api.get("api/runs", params=query).json()
    second = api.get("api/runs", params=query | {"before": first["next"]}).json()
    rows = first["runs"] + second["runs"][:1]
    assert [(row["id"], row["flow"]) for row in rows] == [(it, "echo") for it in started[-2::-2]]
    assert api.get("api/runs", params={"flow": "other"}).json() == {"runs": [], "next": None}


def test_flows_are_listed_with_their_schemas(api):
    flows = {flow["name"]: flow for flow in api.get("api/flows").json()["flows"]}
    assert flows["gate"]["input_schema"]["properties"] == {"n": {"type": "integer"}}


def test_a_run_whose_id_has_a_slash_is_reached(api, folder):
    with flowc.Engine(folder / "runs.db") as engine:
        engine.run(flowc.load(folder / "mail.flow"), id="orders/7")
    api.post("api/runs/orders%2F7/signals", json={"name": "go", "value": 1})
    until(lambda: api.get("api/runs/orders%2F7").json()["output"] == 1)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        *((path, None) for path in ("", "/summary", "/events")),
        ("/answers", {"question": "q", "value": 1}),
        ("/signals", {"name": "go"}),
        ("/cancel", {}),
        ("/resume", {}),
        ("/fork", {"at": "x"}),
    ],
)
def test_an_unknown_run_is_404(api, path, body):
    response = api.request("GET" if body is None else "POST", f"api/runs/none{path}", json=body)
    assert (response.status_code, response.json()) == (404, {"detail": "there is no run none"})
