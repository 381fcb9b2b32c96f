"""The fixtures and scripts that other tests lean on give what they promise."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.conformance import places
from tests.support.services import new_database, setting

WITH_SERVICES = Path(__file__).resolve().parents[2] / ".ci" / "with-services"


def test_a_database_is_new_and_is_dropped_even_while_in_use(postgres_url):
    with new_database() as other:
        left_open = psycopg.connect(other, autocommit=True)
        left_open.execute("CREATE EXTENSION vector")
        with psycopg.connect(postgres_url) as connection:
            assert connection.execute("SELECT to_regtype('vector')").fetchone() == (None,)
    left_open.close()
    with pytest.raises(psycopg.OperationalError, match="does not exist"):
        psycopg.connect(other)


def test_a_server_of_ones_own_keeps_its_address_and_its_data_over_a_crash(own_postgres):
    with psycopg.connect(own_postgres.url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7")
    own_postgres.crash()
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(own_postgres.url)
    own_postgres.start()
    with psycopg.connect(own_postgres.url) as connection:
        assert connection.execute("TABLE kept").fetchall() == [(7,)]


@pytest.mark.parametrize(("ending", "status"), [("exit", 7), ("signal", 128 + signal.SIGTERM)])
def test_a_server_lasts_as_long_as_the_command(ending, status, temporal_address):
    setting("FLOWC_TEST_POSTGRES_BIN")
    script = 'echo "$FLOWC_TEST_POSTGRES_URL"; read line; exit 7'
    with subprocess.Popen(
        [sys.executable, WITH_SERVICES, "sh", "-c", script],
        env=os.environ | {"FLOWC_TEST_POSTGRES_URL": ""},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        url = process.stdout.readline().strip()
        assert url.startswith("postgresql://")
        psycopg.connect(url).close()
        process.stdin.close() if ending == "exit" else process.terminate()
        assert process.wait(60) == status
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)


@pytest.mark.skipif(not places.SUITE.exists(), reason=f"there is no {places.SUITE}")
def test_a_case_on_temporal_has_a_worker_and_can_fail(tmp_path, temporal_address):
    setting("FLOWC_TEST_POSTGRES_URL")
    case = tmp_path / "case.flow"
    case.write_text("#> run\n#> output 2\nflow main() -> int { return 1 }\n")
    complaint = places.on_temporal(case)
    assert "got 1" in complaint
    assert "Working on" in complaint
