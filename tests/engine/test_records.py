import pytest

import flowc


@pytest.fixture(params=["runs.db", None])
def engine(request, tmp_path):
    with flowc.Engine(request.param and tmp_path / request.param) as engine:
        yield engine


def test_records_are_found_by_kind_and_the_start_of_their_key(engine):
    store = engine._core.store
    with store.transaction():
        for kind, key in [("a", "x/2"), ("a", "x/1"), ("a", "x%"), ("a", "y"), ("b", "x/3")]:
            store.records.put(kind, key, {"key": key})
        store.records.put("a", "x/2", 2)
        store.records.delete("a", "y")
    assert list(store.records.all("a", "x/").items()) == [("x/1", {"key": "x/1"}), ("x/2", 2)]
    assert store.records.get("a", "y") is None


def test_a_record_goes_with_its_run(engine):
    store, run = engine._core.store, engine.run(flowc.loads("flow main() { pass }"))
    with store.transaction():
        store.records.put("note", "own", 1, run.id)
        store.records.put("note", "free", 2)
    with store.transaction():
        store.delete([run.id])
    assert store.records.all("note") == {"free": 2}
