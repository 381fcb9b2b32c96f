"""Connecting, migrating, and what a person is told when either fails."""

import os
import subprocess
import sys
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import urlsplit

import psycopg
import pytest

import flowc
from flowc.engine.stores.postgres import pool
from flowc.engine.stores.postgres.schema import MIGRATIONS
from tests.support.servers import free_port

FLOW = flowc.loads("flow main() -> int { return 1 }")
SECRET = "hunter2"


def refusal_of(url):
    with pytest.raises(flowc.Refused) as caught, flowc.Engine(url) as engine:
        engine.run(FLOW)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def together(stores):
    barrier = Barrier(len(stores))

    def look(store):
        barrier.wait()
        return store.runs(1)

    with ThreadPoolExecutor(len(stores)) as threads:
        return list(threads.map(look, stores))


def test_replicas_that_start_together_migrate_once(opened, admin, monkeypatch):
    assert together([opened() for _ in range(6)]) == [[]] * 6
    later = ("CREATE TABLE later (n int)", "INSERT INTO later VALUES (1)")
    monkeypatch.setattr(pool, "MIGRATIONS", (*MIGRATIONS, later))
    assert together([opened() for _ in range(6)]) == [[]] * 6
    rows = admin.execute("SELECT version, n FROM flowc.versions, flowc.later").fetchall()
    assert rows == [(len(MIGRATIONS) + 1, 1)]


def test_a_migration_that_fails_leaves_nothing(postgres_url, admin, monkeypatch):
    monkeypatch.setattr(pool, "MIGRATIONS", (*MIGRATIONS, ("SELECT 1 / 0",)))
    assert "division by zero" in refusal_of(postgres_url)
    assert admin.execute("SELECT to_regnamespace('flowc')").fetchone() == (None,)


def test_a_newer_store_is_refused_untouched(postgres_url, opened, admin):
    opened().runs(1)
    admin.execute("UPDATE flowc.versions SET version = 99")
    assert "newer flowc" in refusal_of(postgres_url)
    query = "SELECT version, (SELECT count(*) FROM flowc.runs) FROM flowc.versions"
    assert admin.execute(query).fetchall() == [(99, 0)]


def test_a_schema_that_holds_other_tables_is_refused(postgres_url, admin):
    admin.execute("CREATE SCHEMA flowc; CREATE TABLE flowc.runs (id int)")
    assert "not a flowc store" in refusal_of(postgres_url)


def test_the_tables_of_an_application_are_left_alone(postgres_url, admin):
    admin.execute("CREATE TABLE runs (id int); CREATE TABLE sessions (id int)")
    with flowc.Engine(postgres_url) as engine:
        assert engine.run(FLOW).output == 1
    assert admin.execute("SELECT count(*) FROM public.runs").fetchone() == (0,)


def test_an_encoding_that_cannot_hold_all_text_is_refused(postgres_url, admin):
    name = f"test_{uuid.uuid4().hex}"
    admin.execute(f"CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    try:
        assert "is LATIN1" in refusal_of(urlsplit(postgres_url)._replace(path=name).geturl())
    finally:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://postgres:{secret}@{server}/none", 'database "none" does not exist. Check'),
        ("postgres://postgres@{server}/none?password={secret}", "does not exist"),
        ("postgres://postgres@{server}/none?pass%77ord={secret}", "does not exist"),
        ("postgresql://postgres:{secret}@127.0.0.1:{unused}/db", "that the server is running"),
        ("postgresql://postgres:{secret}@%2Fno%2Ffolder/db", "that the server is running"),
        ("postgresql://postgres:{secret}@127.0.0.1:port/db", "port"),
        ("postgresql://postgres:a@{secret}@{server}/db", "percent-encode"),
        ("postgresql://postgres:a/{secret}@{server}/db", "percent-encode"),
        ("postgresql://postgres:a/b?{secret}@{server}/db", "percent-encode"),
        ("postgresql://postgres:%zz{secret}@{server}/db", "percent-encode"),
        ("postgresql://postgres@{server}/db?password=a&{secret}", "not a valid URL"),
        ("postgresql://postgres:{secret}@{server}/db?colour=red", "not a valid URL"),
        ("postgresql://postgres:{secret}@{server}/db?connect_timeout=soon", "connect_timeout"),
        ("postgresql+psycopg://postgres:{secret}@{server}/db", "not supported"),
        ('"postgresql://postgres:{secret}@{server}/db"', "looks like a database"),
        (" postgresql://postgres:{secret}@{server}/db", "looks like a database"),
        ("Postgresql://postgres:{secret}@{server}/db", "looks like a database"),
        ("jdbc:postgresql://{server}/db?password={secret}", "looks like a database"),
        ('"postgresql+psycopg://postgres:{secret}@{server}/db"', "looks like a database"),
        ("postgresql//postgres:{secret}@{server}/db", "looks like a database"),
        ("host=localhost password={secret}", "looks like a database"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(postgres_url, url, cause):
    server = urlsplit(postgres_url).netloc.rpartition("@")[2]
    assert cause in refusal_of(url.format(secret=SECRET, server=server, unused=free_port()))


def test_a_role_needs_its_password_and_a_schema(own_postgres, monkeypatch):
    rules = own_postgres.folder / "data" / "pg_hba.conf"
    rules.write_text("host all app 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    own_postgres.restart()
    url = own_postgres.url.replace("postgres@", "app{}@")
    with psycopg.connect(own_postgres.url, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE app LOGIN PASSWORD '{SECRET}@/'")
        assert "Check the password" in refusal_of(url.format(f":{SECRET}"))
        assert "Check the password" in refusal_of(url.format(""))
        assert "needs CREATE" in refusal_of(url.format(f":{SECRET}%40%2F"))
        admin.execute("CREATE SCHEMA flowc AUTHORIZATION app")
    monkeypatch.setenv("PGPASSWORD", f"{SECRET}@/")
    with flowc.Engine(url.format("")) as engine:
        assert engine.run(FLOW).output == 1
        assert engine._core.store.identity()


def test_no_command_shows_the_password(stage):
    stage.url = stage.url.replace("postgres@", f"postgres:{SECRET}@")
    stage.write("approve('Go?'); return 1 // 0")
    said = [stage.start_run().ending()]
    for command in (["show", "r"], ["show", "none"], ["runs"], ["approve", "r"], ["export", "r"]):
        said.append(stage.do(*command))
    assert SECRET not in repr(said)


@pytest.mark.parametrize("is_flag", [True, False], ids=["flag", "environment"])
def test_the_commands_that_flowc_suggests_hold_no_password(postgres_url, tmp_path, is_flag):
    (tmp_path / "a.flow").write_text('flow main() { approve("Go?") }')
    url = f"{postgres_url}{'&' if '?' in postgres_url else '?'}password={SECRET}"
    command = [sys.executable, "-m", "flowc", "run", "a.flow", *(["--store", url] * is_flag)]
    environment = os.environ | ({} if is_flag else {"FLOWC_STORE": url})
    ended = subprocess.run(
        command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
    )
    said = ended.stdout + ended.stderr
    assert "flowc approve" in said
    assert SECRET not in said
    assert ("--store" in said) == is_flag
