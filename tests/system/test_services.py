"""The fixtures that other tests lean on give what they promise."""

import psycopg
import pytest

from tests.support.services import new_database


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
