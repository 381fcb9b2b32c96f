"""`flowc copy`, from a SQLite store to PostgreSQL."""

import asyncio
import sqlite3
from contextlib import closing
from functools import partial

import psycopg
import pytest

import flowc
from flowc.copying.tables import TABLES
from flowc.engine.stores.opening import open_store
from flowc.engine.stores.protocol import Launch, Message
from flowc.serving import Keeper, deploy
from flowc.stdlib.retrieval.sqlite_file import APPLICATION_ID
from flowc.testing import FunctionModel, VirtualClock
from tests.cli.conftest import flowc as command  # noqa: F401
from tests.retrieval.conftest import server  # noqa: F401

SOURCE = """
memory kept { kind = "long_term"; embedder = "openai/small" }
index docs {}
schedule mornings { flow = nap; every = 1d }

flow review(letter: Media) -> int {
  extra: int = input("How many more?")
  return weigh(letter) + extra
}
tool weigh(file: Media) -> int {}
flow nap() -> str {
  sleep(1h)
  return "awake"
}
flow chat(text: str, files: list[Media] = []) -> str {
  return ask(text, session="ada", session_ttl=2h, memory=[kept], attach=files)
}
flow look(query: str) -> list[str] { return [hit.source for hit in docs(query)] }
flow chain(n: int) -> str {
  if n < 2 { restart({"n": n + 1}) }
  return wait("go")
}
flow broken(n: int) -> float { return 1 / n }
"""
PDF = flowc.Media(b"%PDF-1.4\n\0\xff", name="letter.pdf")


def weigh(file: flowc.Media):
    return len(file.data)


class Site:
    def __init__(self, folder, target):
        self.source, self.target = folder / "runs.db", target
        self.file = folder / "desk.flow"
        self.file.write_text(SOURCE)
        self.clock = VirtualClock()
        self.model = FunctionModel(lambda request: request.prompt.partition("\n")[0])

    def flow(self, name):
        return flowc.load(self.file, flow=name)

    def engine(self, store):
        return flowc.Engine(store, model=self.model, clock=self.clock, tools={"weigh": weigh})

    def start(self, id="run"):
        """A store object that owns a run."""
        store = open_store(self.source)
        with store.transaction():
            store.create(Launch(id, "digest", "main", {}, {}, 1.0), b"{}")
        return closing(store)

    def copied_ids(self):
        with closing(open_store(self.target)) as store:
            return [run.id for run in store.runs(100)]


@pytest.fixture
def site(tmp_path, postgres_url):
    return Site(tmp_path, postgres_url)


@pytest.fixture
def copy(site, command):  # noqa: F811
    return partial(command, "copy", str(site.source), site.target)


def contents(place):
    with closing(open_store(place)) as store:
        runs = store.runs(100)
        readers = store.launch, store.entries, store.snapshot, store.media, store.mail
        sessions = store.sessions
        return (
            runs,
            [[read(run.id) for read in (*readers, sessions.claims_of)] for run in runs],
            [read("ada") for read in (sessions.log, sessions.expires_at, sessions.queue)],
        )


def test_everything_goes_on_in_the_copy(site, copy, server, tmp_path):  # noqa: F811
    (notes := tmp_path / "notes").mkdir()
    (notes / "bees.md").write_text("Workers gather nectar.")
    with site.engine(site.source) as engine:
        deploy(engine, site.file)
        flowc.ingest(engine, notes, site.flow("look"))
        engine.run(site.flow("review"), {"letter": PDF}, id="review")
        engine.run(site.flow("nap"), id="nap")
        engine.run(site.flow("chat"), {"text": "petrol\0", "files": [PDF]})
        engine.run(site.flow("chat"), {"text": "nectar"})
        engine.run(site.flow("chain"), {"n": 0}, id="chain")
        engine.run(site.flow("broken"), {"n": 0})
        memories = flowc.StoredMemory(engine, site.flow("chat"), "kept").items()
    before = {file: file.read_bytes() for file in tmp_path.glob("runs.db*") if file.is_file()}
    embedded = len(server.requests)

    ending = copy("--json")

    assert ending.status == 0, ending.err
    wanted = {"runs": 8, "media": 1, "sessions": 1, "indexes": 1, "passages": 1, "memories": 2}
    assert wanted.items() <= ending.json.items()
    assert {file: file.read_bytes() for file in before} == before
    assert len(server.requests) == embedded
    assert contents(site.target) == contents(site.source)
    with site.engine(site.target) as engine:
        (question,) = engine.get("review").waiting
        assert engine.answer("review", question.id, 100).output == 100 + len(PDF.data)
        assert engine.signal("chain", "go", "gone").output == "gone"
        assert engine.run(site.flow("look"), {"query": "nectar"}).output == ["bees.md"]
        assert flowc.StoredMemory(engine, site.flow("chat"), "kept").items() == memories
        engine.run(site.flow("chat"), {"text": "vehicle"}, id="newest")
        assert r'["petrol\u0000","nectar"]' in site.model.requests[-1].prompt
        assert len(engine.session("ada")) == 6
        site.clock.advance(3 * 3600)
        assert (engine.resume("nap").output, engine.session("ada")) == ("awake", [])
    assert site.copied_ids()[0] == "newest"


def test_schedules_and_deployments_are_copied(site, copy, command):  # noqa: F811
    with site.engine(site.source) as engine:
        deploy(engine, site.file)
    assert copy().out == "Copied 6 deployments, 1 schedule.\n"
    old, new = (
        command("schedules", "list", "--json", "--store", store).json
        for store in (str(site.source), site.target)
    )
    assert ([it["name"] for it in new], new) == (["mornings"], old)


def test_mail_and_queues_keep_their_tickets_and_none_is_given_twice(site, copy):
    with site.start() as store, store.transaction():
        store.post("run", Message("signal", "go", 1, "ada"))
        store.sessions.grant(store.sessions.enqueue("ada", "run", "first").ticket)
        store.sessions.withdraw(used := store.sessions.enqueue("ada", "run", "second").ticket)
        store.append("run", [], b"\0snapshot")
    assert copy().out == "Copied 1 run.\n"
    assert contents(site.target) == contents(site.source)
    with closing(open_store(site.target)) as store, store.transaction():
        assert store.claim("run")
        assert store.sessions.enqueue("ada", "run", "third").ticket > used
        store.post("run", Message("cancel"))
        assert [message.kind for message in store.mail("run").values()] == ["signal", "cancel"]


def test_a_source_that_is_missing_or_no_store_is_refused(site, copy):
    assert (copy().status, site.source.exists()) == (2, False)
    assert "there is no store" in copy().err
    site.source.touch()
    assert ("there is no store" in copy().err, site.source.read_bytes()) == (True, b"")
    site.source.write_text("Not a database, but long enough to be read as one. " * 9)
    assert copy().status == 2


def test_only_sqlite_to_postgresql(site, command):  # noqa: F811
    for places in [(site.target, site.target), (str(site.source), "other.db")]:
        ending = command("copy", *places)
        assert (ending.status, "from a SQLite file to" in ending.err) == (2, True)


def test_a_source_in_use_is_refused(site, copy):
    with site.start():
        assert "stop the process" in copy().err
    with site.start("other") as store, store.transaction():
        store.hand_over("other")
    assert "Temporal is driving run other" in copy().err
    assert site.copied_ids() == []


def test_a_source_with_an_idle_worker_is_refused(site, copy):
    async def beside_a_worker():
        async with flowc.Engine(site.source) as engine, Keeper(engine):
            return await asyncio.to_thread(copy)

    assert "stop the process" in asyncio.run(beside_a_worker()).err


def test_a_target_that_holds_anything_is_refused(site, copy):
    with site.start():
        pass
    assert copy().status == 0
    ending = copy()
    assert (ending.status, "is not empty" in ending.err, site.copied_ids()) == (2, True, ["run"])


def test_a_failure_leaves_nothing_and_the_copy_can_be_made_again(site, copy):
    with site.engine(site.source) as engine:
        engine.run(site.flow("nap"), id="nap")
    index = site.source.with_name("runs.db-index")
    with closing(sqlite3.connect(index)) as newer:
        newer.executescript(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 99")
    assert ("newer flowc" in copy().err, site.copied_ids()) == (True, [])
    index.unlink()
    assert (copy().status, site.copied_ids()) == (0, ["nap"])


def test_no_table_or_column_of_the_source_is_left_out(site, copy):
    with site.start():
        pass
    assert copy().status == 0
    with closing(sqlite3.connect(site.source)) as source, psycopg.connect(site.target) as target:
        old = source.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c"
            " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%'"
        )
        new = target.execute(
            "SELECT table_name::text, column_name::text FROM information_schema.columns"
            " WHERE table_schema = 'flowc' AND table_name = ANY(%s)",
            [list(TABLES)],
        )
        assert set(old) - set(new) == {("journal", "place")}  # Which is `run` and `seq`.
