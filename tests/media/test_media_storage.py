import base64
import sqlite3
from contextlib import closing

import pytest

import flowc
from flowc import Media
from flowc.engine.errors import StoreError
from flowc.engine.stores.sqlite import SqliteStore
from flowc.recordings import Recording, replay
from flowc.testing import ScriptedModel
from tests.media.samples import CAT, DOG, JPEG, PNG, handle

WEIGH = flowc.loads("""
tool weigh(photo: Media) -> int
flow main(photo: Media) -> int {
  grams = weigh(photo)
  return grams
}
""")


def weigh(photo: Media) -> int:
    return len(photo.data)


TOOLS = {"weigh": weigh}


def stored(path):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(data for (data,) in connection.execute("SELECT data FROM media"))


def test_bytes_are_stored_once_and_go_with_the_last_run_that_holds_them(tmp_path):
    path = tmp_path / "runs.db"
    waits = flowc.loads('flow main(photo: Media) { approve("Keep it?") }')
    with flowc.Engine(path, tools=TOOLS) as engine:
        for photo in (CAT, DOG, Media(PNG, name="again.png")):
            engine.run(WEIGH, {"photo": photo})
        parked = engine.run(waits, {"photo": CAT})
        assert stored(path) == [PNG, JPEG]
        engine.prune(0)
        assert stored(path) == [PNG]
        engine.cancel(parked.id)
        engine.prune(0)
        assert stored(path) == []


def test_the_record_of_a_run_has_no_bytes(engine):
    flow = flowc.loads("""
    tool fetch() -> Media
    flow main(photo: Media) -> str { return ask("Alike?", attach=[photo, fetch()]) }
    """)
    events, model = [], ScriptedModel(f"See {handle(DOG)}")
    run = engine.run(
        flow, {"photo": CAT}, tools={"fetch": lambda: DOG}, model=model, on_event=events.append
    )
    assert run.artifacts == events[-1].run.artifacts == [DOG]
    record = f"{run.trace()} {events} {engine.history(run.id)} {engine.export(run.id).text()}"
    assert CAT.id in record
    for trace in ("whiskers", "wagging", *(base64.b64encode(it).decode() for it in (PNG, JPEG))):
        assert trace not in record


def test_a_reference_does_not_give_one_run_the_bytes_of_another(engine):
    assert engine.run(WEIGH, {"photo": CAT}, tools=TOOLS).output == len(PNG)
    copied = {"photo": CAT.to_json()}
    echo = flowc.loads("flow main(photo: Media) -> Media { return photo }")
    asks = flowc.loads('flow main(photo: Media) -> str { return ask("?", attach=[photo]) }')
    model = ScriptedModel("a cat")
    for flow in (WEIGH, asks):
        error = engine.run(flow, copied, tools=TOOLS, model=model).error
        assert (error.kind, error.message) == ("Invalid", f"this run was not given {handle(CAT)}")
    assert (model.requests, engine.run(echo, copied).artifacts) == ([], [])


def test_a_run_whose_id_is_taken_gives_that_run_nothing(engine):
    engine.run(WEIGH, {"photo": CAT.to_json()}, id="one", tools=TOOLS)
    with pytest.raises(flowc.Refused, match="already exists"):
        engine.run(WEIGH, {"photo": DOG}, id="one", tools=TOOLS)
    assert engine._core.store.media("one") == []


def test_answers_and_signals_bring_media_to_a_run_in_another_engine(tmp_path):
    flow = flowc.loads("""
    flow main() -> list[Media] {
      first: Media = input("A photo?")
      second: Media = wait("scan")
      return [first, second]
    }
    """)
    with flowc.Engine(tmp_path / "runs.db") as engine:
        run = engine.run(flow)
        engine.answer(run.id, run.waiting[0].id, CAT)
    with flowc.Engine(tmp_path / "runs.db") as engine:
        assert engine.signal(run.id, "scan", DOG).artifacts == [CAT, DOG]
        assert engine.get(run.id).artifacts == engine.resume(run.id).artifacts == [CAT, DOG]


@pytest.mark.parametrize(("type", "answer"), [("Media", CAT), ("list[Media]", [CAT])])
def test_a_person_answers_with_media_while_the_run_goes_on(engine, type, answer):
    def person(question):
        assert question.problem_with(answer) is None
        return answer

    flow = flowc.loads(f'flow main() -> {type} {{ return input("A photo?") }}')
    assert engine.run(flow, on_question=person).artifacts == [CAT]


def test_a_secret_in_a_name_is_not_stored(engine):
    flow = flowc.loads("""
    tool fetch() -> Media { credentials = ["TOKEN"] }
    flow main() -> Media { return fetch() }
    """)
    tools = {"fetch": lambda: Media(PNG, name="cat.png?key=hunter2hunter2")}
    run = engine.run(flow, tools=tools, credentials={"TOKEN": "hunter2hunter2"})
    assert run.artifacts == [Media(PNG)]


def test_nor_is_a_private_value_in_a_name(engine):
    flow = flowc.loads("tool fetch() -> Media\nflow main() -> Media { return fetch() }")
    tools = {"fetch": lambda: Media(PNG, name="ada@example.com.png")}
    run = engine.run(flow, tools=tools, private={"email": "ada@example.com"})
    assert run.artifacts == [Media(PNG)]


def test_a_fork_holds_the_media_of_its_origin_and_any_new_ones(engine):
    run = engine.run(WEIGH, {"photo": CAT}, tools=TOOLS)
    assert engine.fork(run.id, "grams", tools=TOOLS).output == len(PNG)
    assert engine.fork(run.id, "grams", {"photo": DOG}, tools=TOOLS).output == len(JPEG)


def test_a_recording_replays_without_the_bytes(engine, tmp_path):
    engine.export(engine.run(WEIGH, {"photo": CAT}, tools=TOOLS).id).save(tmp_path / "run.json")
    assert replay(Recording.load(tmp_path / "run.json"), WEIGH).difference is None


def test_a_result_is_not_journaled_if_its_bytes_could_not_be_stored(tmp_path, monkeypatch):
    def refuse(*_):
        raise StoreError("the disk is full")

    flow = flowc.loads("tool fetch() -> Media\nflow main() -> Media { return fetch() }")
    with flowc.Engine(tmp_path / "runs.db", tools={"fetch": lambda: CAT}) as engine:
        with monkeypatch.context() as patch:
            patch.setattr(SqliteStore, "add_media", refuse)
            run = engine.run(flow)
        assert "the disk is full" in run.error.message
        assert engine.resume(run.id).artifacts == [CAT]


def test_artifacts_outlast_an_engine_with_no_store():
    with flowc.Engine(None) as engine:
        run = engine.run(flowc.loads("flow main(m: Media) -> Media { return m }"), {"m": CAT})
    assert (run.artifacts[0].data, run.to_json()["artifacts"]) == (PNG, [run.output])


def test_metadata_cannot_hold_media(engine):
    with pytest.raises(flowc.Refused, match="pass it as an input"):
        engine.run(WEIGH, {"photo": CAT}, metadata={"photo": DOG})
