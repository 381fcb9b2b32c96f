import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flowc
from flowc.compiler.ir.semantics.codec import decode, encode
from flowc.engine import sharing

FLOW = "flow main() -> int { return 1 }"


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def run_in(path, text=FLOW):
    with flowc.Engine(path) as engine:
        return engine.run(flowc.loads(text))


def a_text_file(path):
    path.write_text("These are somebody's notes, and not a database at all.\n" * 9)


def another_database(path):
    execute(path, "CREATE TABLE runs (id)")


def a_newer_store(path):
    run_in(path)
    execute(path, "PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (a_text_file, "not a flowc store"),
        (another_database, "some other SQLite database"),
        (a_newer_store, "newer flowc"),
    ],
)
def test_a_file_that_is_not_our_store_is_refused_untouched(tmp_path, make, cause):
    make(path := tmp_path / "runs.db")
    before = path.read_bytes(), sorted(tmp_path.rglob("*"))
    with pytest.raises(flowc.Refused, match=cause):
        run_in(path)
    assert (path.read_bytes(), sorted(tmp_path.rglob("*"))) == before


def test_a_folder_is_not_a_store(tmp_path):
    with pytest.raises(flowc.Refused, match="it is a folder"):
        run_in(tmp_path)


def test_looking_for_a_run_makes_no_store(tmp_path):
    with flowc.Engine(tmp_path / "new" / "runs.db") as engine:
        assert engine.list() == []
        with pytest.raises(flowc.Refused, match="no run nope"):
            engine.resume("nope")
    assert list(tmp_path.iterdir()) == []


def test_a_graph_is_stored_once_in_a_wal_store(tmp_path):
    for _ in range(3):
        run_in(tmp_path / "runs.db")
    assert execute(tmp_path / "runs.db", "SELECT count(*) FROM programs") == [(1,)]
    assert execute(tmp_path / "runs.db", "PRAGMA journal_mode") == [("wal",)]


def test_every_commit_is_synced(tmp_path):
    with flowc.Engine(tmp_path / "runs.db") as engine:
        engine.run(flowc.loads(FLOW))
        assert engine._core.store._read("SELECT * FROM pragma_synchronous") == [(2,)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE programs SET ir = substr(ir, 1, 90)",
        "DELETE FROM programs",
        "UPDATE journal SET place = place + 1",
        "UPDATE journal SET value = '{'",
        "UPDATE launches SET inputs = '{'",
        "INSERT INTO snapshots VALUES (1, '{\"version\": 1}')",
    ],
)
def test_a_damaged_record_is_refused_with_a_message(tmp_path, damage):
    run = run_in(tmp_path / "runs.db", "flow main() { now(); approve('Go?') }")
    execute(tmp_path / "runs.db", damage)
    with flowc.Engine(tmp_path / "runs.db") as engine, pytest.raises(flowc.Refused):
        engine.resume(run.id)


VALUES = st.recursive(
    st.none() | st.integers(0, 3) | st.text("ab", max_size=40),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["$", "a", "b"]), inner),
)


@settings(derandomize=True, database=None, deadline=None)
@given(VALUES, VALUES)
def test_packing_loses_nothing(left, right):
    value = [left, {"$": right, "again": left}, right]
    assert sharing.unpack(decode(encode(sharing.pack(value)))) == value


def test_a_shared_value_is_written_once():
    page = "text " * 100
    assert encode(sharing.pack([page, {"a": page}, [page]])).count(b"text ") == 100
