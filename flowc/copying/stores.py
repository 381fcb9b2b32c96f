"""Checks that one store may be copied to another, and copies it in one transaction."""

import logging
from contextlib import closing

from flowc.compiler.ir.semantics.faults import Fault
from flowc.copying.indexes import copy_indexes, has_vectors
from flowc.copying.tables import TABLES, copy_tables, holds_anything
from flowc.engine.errors import Refused
from flowc.engine.stores.opening import open_store
from flowc.engine.stores.postgres.store import PostgresStore
from flowc.engine.stores.sqlite import SqliteStore
from flowc.engine.stores.sqlite.owners import is_alive
from flowc.scheduling.timetable import Timetable
from flowc.serving.deployments import Deployments
from flowc.stdlib.retrieval.postgres import PostgresBackend
from flowc.stdlib.retrieval.postgres_tables import IndexTables
from flowc.stdlib.retrieval.sqlite import SqliteBackend


def copy_store(source: str, target: str) -> dict[str, int]:
    """Returns how many there were of each kind of thing."""
    with closing(open_store(source)) as old, closing(open_store(target)) as new:
        if not (isinstance(old, SqliteStore) and isinstance(new, PostgresStore)):
            raise Refused("a copy goes from a SQLite file to a postgresql:// URL")
        if old.database.path.is_dir():
            raise Refused(f"{old} is a folder: name the store's file, such as .flowc/runs.db")
        if not (old.database.path.is_file() and old.database.path.stat().st_size):
            raise Refused(f"there is no store at {old}")
        with old.transaction():  # Its write lock keeps every run as it is.
            _require_idle(old)
            try:
                counts = _copy(old, new)
            except Fault as fault:
                raise Refused(str(fault)) from fault
        if (qdrant := old.beside("qdrant")).exists():
            logging.getLogger("flowc").warning(
                'The Qdrant folder %s was not copied. Remove `qdrant = "local"`, and ingest again.',
                qdrant,
            )
        return counts


def _require_idle(store: SqliteStore) -> None:
    owners = store.beside("owners")
    if owners.is_dir() and any(is_alive(owners, file.name) for file in owners.iterdir()):
        raise Refused(f"{store} is in use: stop the processes that run flows on it")
    for run in store.runs(1, "running"):  # With no process alive, it has been handed over.
        raise Refused(f"Temporal is driving run {run.id}: let it finish or park, or cancel it")


def _copy(old: SqliteStore, new: PostgresStore) -> dict[str, int]:
    tables = IndexTables(new.database)
    with (
        closing(SqliteBackend(old.beside("index"))) as indexes,
        tables.transaction(vectors=has_vectors(indexes)) as target,
    ):
        # The server is left waiting while a large table of the source is counted.
        target.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        if holds_anything(target, [*TABLES, "index_collections"]):
            raise Refused(f"{new} is not empty, and stores are not merged: use a new database")
        rows = copy_tables(old.database.cursor.connection, target)
        counts = {kind: rows[kind] for kind in ("runs", "sessions", "media")} | {
            "deployments": len(Deployments(old).all()),
            "schedules": len(Timetable(old).all()),
        }
        return counts | copy_indexes(indexes, PostgresBackend(tables))
