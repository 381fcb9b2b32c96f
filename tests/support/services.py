"""Fixtures for PostgreSQL and Temporal, which `.ci/with-services` starts and names."""

import os
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.servers import PostgreSQL


def setting(name):
    if not (value := os.environ.get(name)):
        pytest.skip(f"{name} is not set; `make test SERVICES=1` starts the service")
    return value


@contextmanager
def new_database():
    """The URL of an empty database, for a fixture of a wider scope or a test that needs two."""
    server = setting("FLOWC_TEST_POSTGRES_URL")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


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
