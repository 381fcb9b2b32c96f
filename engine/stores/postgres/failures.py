"""What to tell a person when PostgreSQL fails: the cause, and the remedy."""

from typing import Final

import psycopg

from flowc.engine.errors import StoreError

_REMEDIES: Final = {
    "password": "Check the password, which may also come from PGPASSWORD or ~/.pgpass.",
    "permission denied": (
        "The role needs CREATE on the database, or to own the schema flowc and its tables."
    ),
    'FATAL:  database "': "Check its name, or make it with `createdb`.",
    "Is the server running": "Check that the server is running, and its host and port.",
    "lock timeout": "Another session keeps it locked. Look for it in pg_stat_activity.",
}
"""By words of the message, since a failure to connect has no code."""


def is_passing(failure: psycopg.Error) -> bool:
    """Whether the same may succeed on a new connection."""
    code = failure.sqlstate
    if code is None:
        return isinstance(failure, psycopg.OperationalError)
    # A lost connection, a shutdown, a deadlock, or a transaction ended for standing idle.
    return code.startswith(("08", "57P", "40")) or code == "25P03"


def explained(failure: psycopg.Error, store: str) -> StoreError:
    text = str(failure)
    cause = text.partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
    remedies = (remedy for words, remedy in _REMEDIES.items() if words in text)
    return StoreError(f"cannot use the store {store}: {cause}. {next(remedies, '')}".rstrip())
