"""What is particular to indexes in PostgreSQL. `test_index.py` has what every back end must do."""

import uuid
from contextlib import closing

import psycopg
import pytest

import flowc
from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import Refused
from flowc.stdlib.retrieval import postgres_tables
from flowc.stdlib.retrieval.index import Index
from tests.retrieval.opener import HOSTED, Opener


@pytest.fixture
def admin(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def opened(postgres_url):
    with closing(Opener(postgres_url)) as opened:
        yield opened


@pytest.fixture
def humble_url(postgres_url, admin):
    """Of a role that may make its schema, but no extension."""
    role = f"role_{uuid.uuid4().hex}"
    admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'humble'")
    admin.execute(f"GRANT CREATE ON DATABASE {admin.info.dbname} TO {role}")
    yield f"postgresql://{role}:humble@{postgres_url.rpartition('@')[2]}"
    admin.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_words_need_no_extension_and_vectors_say_who_can_add_it(humble_url, admin, server):
    with closing(Opener(humble_url)) as opened:
        opened("words").add(a="honey")
        assert opened("words").find("honey") == ["a"]
        index = opened(embedder=HOSTED)
        with pytest.raises(Fault, match="administrator run `CREATE EXTENSION vector`") as raised:
            index.add(a="petrol")
        assert (":humble" in str(raised.value), index.exists()) == (False, False)
        # Some hosts keep extensions in a schema of their own.
        admin.execute('CREATE SCHEMA "Add ons"; GRANT USAGE ON SCHEMA "Add ons" TO public')
        admin.execute('CREATE EXTENSION vector SCHEMA "Add ons"')
        index.add(a="petrol", b="nectar")
        assert index.find("vehicle", 1) == ["a"]


def test_a_server_without_pgvector_is_told_to_install_it(humble_url, admin, server):
    admin.execute(
        "CREATE OR REPLACE VIEW pg_catalog.pg_available_extensions AS SELECT name, default_version,"
        ' NULL::text COLLATE "C" AS installed_version, comment'
        " FROM pg_available_extensions() WHERE name != 'vector'"
    )
    with closing(Opener(humble_url)) as opened, pytest.raises(Fault, match="install it on the"):
        opened(embedder=HOSTED).add(a="petrol")


def test_older_tables_are_migrated_and_newer_ones_refused(postgres_url, opened, monkeypatch):
    opened().add(a="honey")
    newer = (*postgres_tables.MIGRATIONS, ("CREATE TABLE t (c int)",))
    with monkeypatch.context() as later, closing(Opener(postgres_url)) as other:
        later.setattr(postgres_tables, "MIGRATIONS", newer)
        assert other().find("honey") == ["a"]
    with closing(Opener(postgres_url)) as other, pytest.raises(Fault, match="newer flowc"):
        other().add(b="wax")


def test_an_index_goes_on_after_its_connections_are_cut(opened, admin):
    opened().add(a="honey")
    admin.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid != pg_backend_pid()"
    )
    assert opened().find("honey") == ["a"]


def test_a_local_qdrant_is_refused_as_it_would_be_lost(opened):
    with pytest.raises(Refused, match="beside a SQLite store"):
        opened(qdrant="local")


def test_one_replica_searches_what_another_ingested(postgres_url, folder, server):
    flow = flowc.loads(f"""
        index docs {{ embedder = "{HOSTED}" }}
        flow main() -> str {{ return docs("vehicle")[0].source }}
    """)
    with flowc.Engine(postgres_url) as one, flowc.Engine(postgres_url) as other:
        assert "flowc ingest FOLDER" in other.run(flow).error.message
        flowc.ingest(one, folder, flow)
        assert other.run(flow).output == "cars.txt"


def test_a_first_ingest_keeps_what_a_replica_that_overtook_it_wrote(
    postgres_url, folder, monkeypatch
):
    async def exists_but_is_overtaken(index):
        monkeypatch.undo()
        found = await index.exists()
        await flowc.aingest(other, folder, index="docs")
        return found

    monkeypatch.setattr(Index, "exists", exists_but_is_overtaken)
    with flowc.Engine(postgres_url) as one, flowc.Engine(postgres_url) as other:
        assert flowc.ingest(one, folder, index="docs").unchanged == ["bees.md", "cars.txt"]
