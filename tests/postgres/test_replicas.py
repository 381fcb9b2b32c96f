"""Several processes on one database."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

import flowc
from flowc.engine.errors import RunLost
from flowc.engine.journal import Entry
from flowc.engine.stores.postgres.schema import TAKE_WRITE_LOCK
from flowc.engine.stores.protocol import Launch
from flowc.testing import FunctionModel
from tests.faults.stage import wait_until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)


def count_waiting(admin):
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    return admin.execute(f"{query} AND wait_event_type = 'Lock'").fetchone()[0]


def race(admin, *starts):
    """Lets the processes go once they all wait for the write lock."""
    with admin.transaction():
        admin.execute(TAKE_WRITE_LOCK)
        commands = [start() for start in starts]

        def are_all_waiting():
            admin.execute("SELECT pg_stat_clear_snapshot()")
            return count_waiting(admin) == len(starts)

        wait_until(are_all_waiting)
    return commands


def test_three_processes_race_to_start_and_to_answer_one_run(stage, admin):
    stage.write("note('a'); x: str = input('Which?'); return note(x)")
    started = [it.ending().json for it in race(admin, *[stage.start_run] * 3)]
    (question,) = {run["waiting"][0]["id"] for run in started}
    answers = [lambda x=x: stage.start("answer", "r", question, x) for x in "xyz"]
    endings = [it.ending() for it in race(admin, *answers)]
    (winner,) = (it for it in endings if it.status == 0)
    assert stage.texts == ["a", winner.json["output"]]


def test_three_processes_race_to_resume_a_run_whose_owner_was_killed(stage, admin, opened):
    stage.write("return note('a') + hold('b') + note('c')")
    owner, store = stage.start_run(), opened()
    wait_until(lambda: "b" in stage.texts)
    owner.send(signal.SIGKILL)
    wait_until(lambda: store.info("r").status == "interrupted")
    rivals = race(admin, *[lambda: stage.start("resume", "r")] * 3)
    wait_until(lambda: sum("running now" in it.messages for it in rivals) == 2)
    stage.let_go()
    assert [it.json["output"] for rival in rivals if (it := rival.ending()).status == 0] == ["abc"]
    assert stage.texts == ["a", "b", "b", "c"]


def short_lease():
    from flowc.engine.stores.postgres import owners

    owners.LEASE_SECONDS = 0.5


def test_a_frozen_owner_loses_its_run_and_is_fenced(stage, opened):
    stage.write("return hold('a') + note('b')")
    frozen = stage.start_run()
    wait_until(lambda: stage.texts)
    frozen.send(signal.SIGSTOP)
    assert "running now" in stage.do("resume", "r").err
    stage.let_go()
    wait_until(lambda: stage.do("resume", "r", under=[short_lease]).status == 0)
    journal = opened().entries("r")
    frozen.send(signal.SIGCONT)
    assert "has taken run r over" in frozen.ending().err
    assert (stage.texts, opened().entries("r")) == (["a", "a", "b"], journal)


def test_a_claim_waits_for_an_append_that_has_passed_the_fence(opened, admin):
    owner, rival = opened(), opened()
    with owner.transaction():
        owner.create(Launch("r", "graph", "main", {}, {}, 0), b"")
    admin.execute("DELETE FROM flowc.owners")  # Its lease is over.

    def append(seq):
        with owner.transaction():
            owner.append_by_commit("r", [Entry(seq, 0, "cancel")], None, losses.append)

    def claim():
        with rival.transaction():
            return rival.claim("r") and len(rival.entries("r"))

    losses = []
    with ThreadPoolExecutor() as threads, rival.database.connect() as obstacle:
        with obstacle.transaction(force_rollback=True):  # It holds the append up, past the fence.
            obstacle.execute(
                "INSERT INTO journal SELECT key, 1, 0, '', '', '', '', '', 0, FALSE, '', '', ''"
                " FROM runs"
            )
            appending = threads.submit(append, 1)
            wait_until(lambda: count_waiting(admin) == 1)
            claiming = threads.submit(claim)
            wait_until(lambda: count_waiting(admin) == 2 or claiming.done())
        appending.result()
        assert (claiming.result(), losses) == (1, [])
    append(2)
    assert (list(map(type, losses)), len(rival.entries("r"))) == ([RunLost], 1)


def test_a_lost_run_does_not_fail_those_that_share_its_commit(postgres_url, admin):
    flow = flowc.loads("tool meet() {}\nflow main() -> int { meet(); now(); return 1 }")

    async def both():
        barrier = asyncio.Barrier(2)

        async def meet():
            await barrier.wait()
            admin.execute("UPDATE flowc.runs SET owner = NULL WHERE id = 'lost'")

        async with flowc.Engine(postgres_url, tools={"meet": meet}) as engine:
            runs = (engine.arun(flow, id=id) for id in ("lost", "kept"))
            return await asyncio.gather(*runs, return_exceptions=True)

    lost, kept = asyncio.run(both())
    assert (type(lost), kept.output) == (RunLost, 1)


def test_another_replica_answers_a_run_while_its_owner_works(stage, opened):
    stage.write("parallel { hold('a'); if approve('Go?') { note('b') } }; return 1")
    owner = stage.start_run()
    wait_until(lambda: stage.texts)
    (question,) = stage.do("show", "r").json["waiting"]
    answering = stage.start("answer", "r", question["id"], "true")
    wait_until(lambda: "b" in stage.texts)
    stage.let_go()
    assert [it.ending().json["output"] for it in (owner, answering)] == [1, 1]
    assert stage.texts == ["a", "b"]


def test_replicas_take_turns_in_a_session_and_share_its_media(postgres_url):
    model = FunctionModel(lambda request: "re " + request.messages[-1]["text"])
    flow = flowc.loads(
        "flow main(text: str, m: list[Media] = []) -> str {\n"
        'return ask(text, session="s", attach=m) }'
    )
    with (
        flowc.Engine(postgres_url, model=model) as first,
        flowc.Engine(postgres_url, model=model) as second,
        ThreadPoolExecutor() as threads,
    ):
        first.run(flow, {"text": "look\0", "m": [flowc.Media(PNG, name="a.png")]})
        calls = [
            threads.submit(engine.run, flow, {"text": text})
            for engine, text in zip([first, second] * 2, "abcd", strict=True)
        ]
        assert [call.result().output for call in calls] == ["re a", "re b", "re c", "re d"]
    histories = [request.messages for request in model.requests]
    assert list(map(len, histories)) == [1, 3, 5, 7, 9]
    for picture, reply, *_ in histories[1:]:
        assert (picture["media"][0]["data"][:5], reply["text"][:8]) == ("iVBOR", "re look\0")
