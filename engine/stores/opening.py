"""From what a person calls a store to the store."""

import os
import re
from pathlib import Path
from typing import Final

from flowc import extras
from flowc.engine.errors import Refused
from flowc.engine.stores.memory import MemoryStore
from flowc.engine.stores.places import without_password
from flowc.engine.stores.protocol import Store
from flowc.engine.stores.sqlite import SqliteStore

_NEARLY_POSTGRES: Final = re.compile(
    r"://|postgres(ql)?(\+\w+)?(:/|//)|(^|[\s;'\"])(host|dbname|password)\s*=", re.IGNORECASE
)
"""Taken for a path, it would give each replica a store of its own, named with the password."""


def open_store(place: str | os.PathLike[str] | None) -> Store:
    """Touches neither the disk nor the network."""
    if place is None:
        return MemoryStore()
    place = os.fspath(place).removeprefix("sqlite:///")
    if place.startswith(("postgresql://", "postgres://")):
        extras.require("postgres", "a PostgreSQL store", Refused)
        from flowc.engine.stores.postgres.store import PostgresStore

        return PostgresStore(place, without_password(place))
    if url := re.match(r"([a-z][a-z0-9+]+):/(/|[^/]*@)", place):  # A `Path` drops one slash.
        raise Refused(
            "a store is a path, or a string that is a sqlite:/// or postgresql:// URL;"
            f" {url[1]}:{'//' if url[2] == '/' else '/'} is not supported"
        )
    if _NEARLY_POSTGRES.search(place):
        raise Refused(
            "this store looks like a database's address, so it is not taken for a file. Start it"
            " with exactly postgresql://, and no quote or space before it"
        )
    return SqliteStore(Path(os.path.expanduser(place)))  # noqa: PTH111 (`Path`'s can raise)
