"""A store that is full, locked or read-only: a clear error, and a run that resumes afterwards."""

import asyncio
import ctypes
import errno
import os
import resource
import sqlite3
from contextlib import closing, contextmanager
from functools import partial

import pytest

import flowc
from flowc.engine.stores.protocol import Launch
from flowc.engine.stores.sqlite import SqliteStore
from flowc.engine.stores.sqlite import database as sqlite_database
from tests.faults.stage import wait_until

ASKING = "note('a'); approve('Go?'); return note('b')"


def files_of_at_most(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def impatient():
    sqlite_database.QUIET_SECONDS, sqlite_database.LOCK_SECONDS = 0.05, 0.3


def bound_by_permissions():
    """Root is, once it has given up its capabilities."""
    if os.geteuid() == 0:
        version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, none) == 0


@contextmanager
def full(store):
    yield partial(files_of_at_most, 2000)


@contextmanager
def locked(store):
    with closing(sqlite3.connect(store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield impatient


@contextmanager
def read_only(place):
    mode = place.stat().st_mode
    place.chmod(mode & ~0o222)
    try:
        yield bound_by_permissions
    finally:
        place.chmod(mode)


def read_only_folder(store):
    return read_only(store.parent)


FULL = "neither full nor read-only, and that no quota"
LOCKED = "keeps it locked. Look for an open transaction"
READ_ONLY = "it is read-only. Allow writing to /"


def assert_refused(ending, cause):
    assert (ending.status, ending.out) == (2, "")
    assert "cannot use the store runs.db: " in ending.err
    assert cause in ending.err


@pytest.mark.parametrize(
    ("trouble", "cause"), [(full, FULL), (locked, LOCKED), (read_only_folder, READ_ONLY)]
)
def test_a_store_that_cannot_be_made_starts_nothing(stage, trouble, cause):
    stage.write("return note('a')")
    with trouble(stage.store) as condition:
        assert_refused(stage.start_run(under=[condition]).ending(), cause)
    assert stage.texts == []
    assert stage.start_run().ending().json["output"] == "a"


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [(full, FULL), (locked, LOCKED), (read_only, READ_ONLY), (read_only_folder, READ_ONLY)],
)
def test_an_answer_that_cannot_be_stored_can_be_given_again(stage, trouble, cause):
    stage.write(ASKING)
    stage.start_run().ending()
    with trouble(stage.store) as condition:
        assert_refused(stage.do("approve", "r", under=[condition]), cause)
    assert stage.texts == ["a"]
    assert stage.do("approve", "r", under=[bound_by_permissions]).json["output"] == "b"


@pytest.mark.parametrize("trouble", [locked, read_only, read_only_folder])
def test_a_store_that_cannot_be_written_can_be_read(stage, trouble):
    stage.write(ASKING)
    stage.start_run().ending()
    with trouble(stage.store) as condition:
        assert stage.do("runs", under=[condition]).json[0]["status"] == "waiting"
        assert stage.do("show", "r", under=[condition]).json["status"] == "waiting"


def assert_resumes(stage, ending, cause, texts):
    """Only the call whose result could not be stored is made again."""
    assert_refused(ending, cause)
    assert "Once that is put right: flowc resume r" in ending.err
    assert stage.status == "interrupted"
    made = len(stage.texts)
    assert 1 < made < len(texts)
    assert stage.do("resume", "r").json["output"] == texts
    assert stage.texts == texts[:made] + texts[made - 1 :]


def test_a_disk_that_fills_in_mid_run(stage):
    stage.write("return map n in range(40) with limit=1 { yield note(str(n)) }")
    ending = stage.start_run(under=[partial(files_of_at_most, 220_000)]).ending()
    assert_resumes(stage, ending, FULL, [str(n) for n in range(40)])


def test_a_disk_that_turns_read_only_in_mid_run(stage):
    stage.write("return [note('a'), seal('b'), note('c')]")
    assert_resumes(stage, stage.start_run().ending(), FULL, ["a", "b", "c"])


def test_a_store_that_is_locked_in_mid_run(stage):
    stage.write("return [note('a'), hold('b'), note('c')]")
    command = stage.start_run(under=[impatient])
    wait_until(lambda: "b" in stage.texts)
    with locked(stage.store):
        stage.let_go()
        ending = command.ending()
    assert "for another process to unlock runs.db" in ending.err
    assert_resumes(stage, ending, LOCKED, ["a", "b", "c"])


def test_a_lock_that_passes_costs_only_the_wait(stage):
    stage.write("return hold('a') + note('b')")
    command = stage.start_run()
    wait_until(lambda: stage.texts)
    with locked(stage.store):
        stage.let_go()
        wait_until(lambda: "Waiting up to 10 s" in command.messages)
    assert (command.ending().json["output"], stage.texts) == ("ab", ["a", "b"])


STEPS = "tool step() -> int {}\nflow main() -> int { return step() + step() }"


@pytest.mark.parametrize("fatal", [1, 2], ids=["in the middle", "at the end"])
def test_a_run_that_a_living_process_could_not_store_is_free_for_others(
    tmp_path, monkeypatch, fatal
):
    monkeypatch.setattr(sqlite_database, "LOCK_SECONDS", 0)
    store, calls = tmp_path / "runs.db", []
    blocker = sqlite3.connect(store, isolation_level=None, check_same_thread=False)

    def step():
        calls.append(1)
        if len(calls) == fatal:
            blocker.execute("BEGIN IMMEDIATE")
        return 1

    with flowc.Engine(store) as server, flowc.Engine(store) as other:
        with closing(blocker), pytest.raises(flowc.Refused, match=LOCKED):
            server.run(flowc.loads(STEPS), id="r", tools={"step": step})
        wait_until(lambda: other.get("r").status == "interrupted")
        assert other.resume("r", tools={"step": step}).output == 2


def test_a_run_whose_last_commit_finds_the_store_full_is_free_for_others(tmp_path):
    async def step():
        server._core.store._read("PRAGMA max_page_count = 1")
        return "x" * 50_000

    flow = flowc.loads("tool step() -> str {}\nflow main() -> int { return len(step()) }")
    with flowc.Engine(tmp_path / "runs.db") as server, flowc.Engine(tmp_path / "runs.db") as other:
        with pytest.raises(flowc.Refused, match=r"the disk is full\. Free some space"):
            server.run(flow, id="r", tools={"step": step})
        assert other.resume("r", tools={"step": step}).output == 50_000


def test_a_run_whose_caller_gave_up_is_free_for_others(tmp_path):
    async def step():
        caller.cancel()
        await asyncio.Future()

    async def give_up():
        nonlocal caller
        async with flowc.Engine(tmp_path / "runs.db", tools={"step": step}) as server:
            caller = asyncio.create_task(server.arun(flowc.loads(STEPS), id="r"))
            await asyncio.wait([caller])
            async with flowc.Engine(tmp_path / "runs.db", tools={"step": lambda: 1}) as other:
                return await other.aresume("r")

    caller = None
    assert asyncio.run(give_up()).output == 2


def test_a_run_whose_release_is_rolled_back_is_free_for_others(tmp_path):
    def release_in_a_commit_that_fails():
        with store.transaction():
            store.release("r", "completed", None)
            raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "runs.db"
    with closing(SqliteStore(path)) as store, closing(SqliteStore(path)) as other:
        with store.transaction():
            store.create(Launch("r", "digest", "main", {}, {}, 0), b"")
        assert other.info("r").status == "running"
        with pytest.raises(flowc.Refused, match="the disk is full"):
            release_in_a_commit_that_fails()
        assert other.info("r").status == "interrupted"
