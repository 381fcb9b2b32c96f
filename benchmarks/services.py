"""The servers that `.ci/with-services` starts, for the trials that need them."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from benchmarks.trials import InvalidTrial
from tests.support.servers import database_in

POSTGRES, TEMPORAL = "FLOWC_TEST_POSTGRES_URL", "FLOWC_TEST_TEMPORAL"
REPORTING_SECONDS = 12
"""An idle connection may take ten seconds to report its statistics."""


def database() -> AbstractContextManager[str]:
    return database_in(os.environ[POSTGRES])


def ask(url: str, query: str) -> Any:
    import psycopg

    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


@contextmanager
def flushing(url: str, commits: int) -> Iterator[None]:
    """Refuses a trial in which the server did not flush its log for each commit of a sequence.

    A count, because an engine could turn `synchronous_commit` off for one transaction at a time.
    """
    query = "SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal'"
    before = ask(url, query)
    yield
    deadline = time.monotonic() + REPORTING_SECONDS
    while (flushes := ask(url, query) - before) < commits:
        if time.monotonic() > deadline:
            raise InvalidTrial(f"PostgreSQL flushed its log {flushes} times for {commits} commits")
        time.sleep(0.1)
