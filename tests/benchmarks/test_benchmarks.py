"""The benchmarks run, and refuse what would make their figures false. No time is asserted."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from benchmarks import durability, page, services, workloads
from benchmarks.lab import Lab
from benchmarks.rows import RATE, SPACE, Ahead, Row, Under, Within
from benchmarks.table import table
from benchmarks.trials import ROOT, InvalidTrial
from benchmarks.workloads import loop
from tests.support.services import setting


@pytest.mark.parametrize("name", workloads.NAMES)
def test_flowc_gives_the_right_result_in_every_workload(name, tmp_path_factory):
    for variable in workloads.unset_variables(name):
        setting(variable)

    class TinyLab(Lab):
        def run(self, trial):
            if trial.side.is_peer:
                return {}
            return trial.side(min(trial.size, 3)).run_here(tmp_path_factory.mktemp(name))

    rows = list(workloads.load(name).compare(TinyLab(None, scale=0.01, most_rounds=1)))
    assert rows
    assert all(row.ours >= 0 and row.measure in table([row]) for row in rows)


def test_a_wrong_result_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "FLOW", loop.FLOW.replace("return n", "return n - 1"))
    with pytest.raises(InvalidTrial, match="gave 4, not 5"):
        loop.with_flowc(5).run_here(tmp_path)


def test_a_process_that_fails_gives_no_figures():
    with pytest.raises(InvalidTrial, match=r"with_flowc\(-1\) failed"):
        loop.with_flowc(-1).run_apart(sys.executable)


@pytest.mark.parametrize("weakening", ["synchronous = NORMAL", "journal_mode = DELETE"])
def test_a_store_that_promises_less_is_refused(weakening, tmp_path):
    store = tmp_path / "store.db"
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(durability.SET)
        durability.require_durable(store)
        connection.execute(f"PRAGMA {weakening}").fetchall()
        with pytest.raises(InvalidTrial, match="not WAL and FULL"):
            durability.require_durable(store)


def test_a_server_that_does_not_flush_each_commit_is_refused(own_postgres, monkeypatch):
    def commit(synchronously):
        with services.flushing(url, 200), psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"SET synchronous_commit = {synchronously}")
            connection.execute("CREATE TABLE IF NOT EXISTS steps (n integer)")
            for _ in range(200):
                connection.execute("INSERT INTO steps VALUES (1)")

    url = own_postgres.url
    commit("on")
    monkeypatch.setattr(services, "REPORTING_SECONDS", 0.5)
    with pytest.raises(InvalidTrial, match="times for 200 commits"):
        commit("off")


def test_a_store_that_was_never_opened_is_refused(tmp_path):
    with pytest.raises(InvalidTrial, match="not WAL and FULL"):
        durability.require_durable(tmp_path / "store.db")


@pytest.mark.parametrize(
    ("row", "ratio", "verdict"),
    [
        (Row("", 1, "Burr", 2, Ahead(2)), "2.00× faster", "met"),
        (Row("", 1, "Burr", 1.9, Ahead(2)), "1.90× faster", "MISSED"),
        (Row("", 30, "DBOS", 2, Ahead(1), SPACE), "15.0× larger", "MISSED"),
        (Row("", 1.1, "a floor", 1, Within(1.2)), "1.10× slower", "met"),
        (Row("", 1.3, "a floor", 1, Within(1.2)), "1.30× slower", "MISSED"),
        (Row("", 3, target=Under(2)), "", "MISSED"),
        (Row("", 1, "Burr", None, Ahead(2)), "", ""),
    ],
)
def test_a_row_is_judged_by_its_target(row, ratio, verdict):
    assert (row.ratio, row.verdict) == (ratio, verdict)


def test_a_rate_is_shown_without_the_columns_that_it_leaves_empty():
    assert table([Row("runs", 0.0005, unit=RATE)]).endswith("| runs     | 2,000 a second |")


@pytest.mark.parametrize("name", sorted(set(map(workloads.page_of, workloads.NAMES))))
def test_publishing_replaces_the_figures_and_keeps_the_prose(name):
    before = page.PAGE.with_name(name).read_text("utf-8")
    after = page.with_measured(page.with_measured(before, "stale figures"), "fresh figures")
    assert "stale figures" not in after
    assert after.startswith(before.partition(page.START)[0])
    assert after.endswith(f"fresh figures\n\n{page.END}{before.partition(page.END)[2]}")


def bench(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    environ = os.environ | {services.POSTGRES: ""}
    return subprocess.run(command, cwd=ROOT, env=environ, capture_output=True, text=True)


def test_the_command_prints_the_chosen_workloads():
    done = bench("--flowc-only", "--only=loop", "--scale=0.001", "--rounds=1")
    _, _, row = done.stdout.splitlines()
    assert "10-step loop, no store" in row


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--flowc-only", "--only=lop"], "no workload `lop`"),
        (["--flowc-only", "--only=postgres"], "`make bench` starts the service"),
        (["--publish", "--only=loop"], "needs every workload"),
        (["--flowc-only", "--rounds=-1"], "must be more than 0"),
        (["--peers=nowhere"], "`make bench` installs the peers"),
    ],
)
def test_the_command_refuses_what_it_cannot_do(arguments, message):
    done = bench(*arguments)
    assert done.returncode == 2
    assert message in done.stderr
