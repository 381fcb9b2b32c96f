"""Fixtures for PostgreSQL and Temporal, which `.ci/with-services` starts and names."""

import os

import pytest

from tests.support.servers import PostgreSQL, database_in


def setting(name):
    if not (value := os.environ.get(name)):
        pytest.skip(f"{name} is not set; `make test SERVICES=1` starts the service")
    return value


def new_database():
    """`with new_database() as url`, for a fixture of a wider scope or a test that needs two."""
    return database_in(setting("FLOWC_TEST_POSTGRES_URL"))


@pytest.fixture
def postgres_url():
    with new_database() as url:
        yield url


@pytest.fixture
def own_postgres():
    """A running server that the test may `stop`, `crash`, `start` or `restart`. It has a `url`."""
    with PostgreSQL(setting("FLOWC_TEST_POSTGRES_BIN")) as server:
        server.wait()
        yield server


@pytest.fixture(scope="session")
def temporal_address():
    return setting("FLOWC_TEST_TEMPORAL")
