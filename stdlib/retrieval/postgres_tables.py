"""The tables that hold a PostgreSQL store's indexes, their versions, and their transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Final

from psycopg import Connection, DatabaseError, Error

from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import StoreError
from flowc.engine.stores.postgres.database import Database
from flowc.engine.stores.postgres.failures import is_passing
from flowc.stdlib.retrieval.protocol import RETRIEVAL

MIGRATIONS: Final[tuple[tuple[str, ...], ...]] = (
    (
        # `english_stem` would drop the commonest English words, whatever the text's language.
        "CREATE TEXT SEARCH DICTIONARY index_stems (TEMPLATE = snowball, LANGUAGE = english)",
        """CREATE TABLE index_collections (
            key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            name text COLLATE "C" NOT NULL UNIQUE,
            embedder text NOT NULL,
            dimensions integer NOT NULL,
            written bigint NOT NULL DEFAULT 0,
            size bigint NOT NULL DEFAULT 0
        )""",
        # An entry's `place` counts its collection's writes.
        """CREATE TABLE index_entries (
            collection bigint NOT NULL REFERENCES index_collections ON DELETE CASCADE,
            place bigint NOT NULL,
            id text COLLATE "C" NOT NULL,
            metadata text NOT NULL,
            text text NOT NULL,
            words tsvector NOT NULL,
            PRIMARY KEY (collection, place),
            UNIQUE (id, collection)
        )""",
        # With `fastupdate`, each word of each search would read all the recent writes.
        "CREATE INDEX index_entries_by_word ON index_entries USING gin (words)"
        " WITH (fastupdate = off)",
    ),
)
VECTOR_MIGRATIONS: Final[tuple[tuple[str, ...], ...]] = (
    (
        # A vector is of length 1.
        """CREATE TABLE index_vectors (
            collection bigint NOT NULL,
            place bigint NOT NULL,
            vector {pgvector}.vector NOT NULL,
            PRIMARY KEY (collection, place),
            FOREIGN KEY (collection, place) REFERENCES index_entries ON DELETE CASCADE
        )""",
        # In the row if it fits, where a scan finds it far sooner.
        "ALTER TABLE index_vectors ALTER vector SET STORAGE MAIN",
    ),
)
"""Apart, and made at the first vector, so that words need no extension.

Tables at version N have had the first N of their migrations. Once released, one is never edited.
"""

_PGVECTOR_SCHEMA: Final = (
    "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
)
_PGVECTOR_IS_INSTALLED: Final = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"


class IndexTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._are_made = False
        self._held = threading.local()

    @contextmanager
    def transaction(self, *, vectors: bool = False) -> Iterator[Connection[Any]]:
        """One that begins within another, on the same thread, is part of it."""
        if held := getattr(self._held, "connection", None):
            yield held
            return
        try:
            if not self._are_made:
                self._database.migrate("indexes", MIGRATIONS)
                self._are_made = True
            if vectors:
                _ = self.pgvector
            with self._database.connection() as connection, connection.transaction():
                self._held.connection = connection
                yield connection
        except StoreError as failure:
            is_down = isinstance(cause := failure.__cause__, Error) and is_passing(cause)
            raise Fault(RETRIEVAL, str(failure), transient=is_down) from failure
        finally:
            self._held.connection = None

    @cached_property
    def pgvector(self) -> str:
        """The extension's schema, quoted. The first reading makes the table of vectors."""
        schema = self._find_pgvector() or self._create_pgvector()
        steps = tuple(
            tuple(it.format(pgvector=schema) for it in each) for each in VECTOR_MIGRATIONS
        )
        self._database.migrate("vectors", steps)
        return schema

    def _find_pgvector(self) -> str | None:
        with self._database.connection() as connection:
            return next((schema for (schema,) in connection.execute(_PGVECTOR_SCHEMA)), None)

    def _create_pgvector(self) -> str:
        remedy = "have an administrator run `CREATE EXTENSION vector` in its database"
        with self._database.connection() as connection:
            if not connection.execute(_PGVECTOR_IS_INSTALLED).fetchone():
                remedy = "install it on the server (https://github.com/pgvector/pgvector)"
            # The role may not, or another replica was first.
            with suppress(DatabaseError):
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        if schema := self._find_pgvector():
            return schema
        raise Fault(
            RETRIEVAL,
            f"an `embedder` needs the pgvector extension, which {self._database.name} lacks: "
            f"{remedy}. Without an `embedder`, a search is by words and needs no extension",
        )
