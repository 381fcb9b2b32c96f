"""The back end of a PostgreSQL store: full-text search for words, and pgvector for vectors.

A search by vector is exact. An HNSW index is over a whole table, so it would miss the entries of a
small scope among those of others, and it makes each write many times dearer.
"""

import json
import math
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from psycopg import Connection

from flowc.compiler.ir.semantics.faults import Fault
from flowc.stdlib.retrieval.postgres_tables import IndexTables
from flowc.stdlib.retrieval.protocol import RETRIEVAL, Embedding, Entry, Vector
from flowc.stdlib.retrieval.rarity import most_matches, worth_scoring
from flowc.stdlib.retrieval.terms import query_terms, terms_of

_LONGEST_TERM: Final = 200
"""In characters. PostgreSQL refuses a lexeme of 2 KB."""
_LEXEME: Final = "quote_literal(%(key)s || '/' || (ts_lexize('index_stems', term))[1])"
"""It starts with its collection's key, so that a search never reads another scope's matches."""
_INSERT: Final = f"""
    INSERT INTO index_entries
    SELECT %(key)s, place, id, metadata, text, (
        SELECT coalesce(string_agg({_LEXEME} || ':' || at, ' '), '')::tsvector
        FROM unnest(string_to_array(terms, ' ')) WITH ORDINALITY AS _ (term, at)
    )
    FROM unnest(
        %(places)b::bigint[], %(ids)s::text[], %(metadata)s::text[], %(texts)s::text[],
        %(terms)s::text[]
    ) AS _ (place, id, metadata, text, terms)
"""
_MATCHES: Final = f"""
    SELECT word, (
        SELECT count(*)
        FROM (SELECT FROM index_entries WHERE words @@ word::tsquery LIMIT %(most)s) _
    )
    FROM (SELECT DISTINCT {_LEXEME} AS word FROM unnest(%(terms)s::text[]) AS term) _
"""
# `ts_rank` weighs how often an entry has a word, for its length. It knows nothing of rarity.
_BY_WORDS: Final = """
    SELECT id, text, metadata FROM index_entries JOIN (
        SELECT collection, place, sum(rarity * ts_rank(words, word, 1)) AS score
        FROM unnest(%s::tsquery[], %s::float8[]) AS _ (word, rarity)
        JOIN index_entries ON words @@ word
        GROUP BY collection, place ORDER BY score DESC, place DESC LIMIT %s
    ) best USING (collection, place) ORDER BY score DESC, place DESC
"""
_BY_MEANING: Final = """
    SELECT id, text, metadata FROM index_entries JOIN (
        SELECT collection, place,
            vector OPERATOR({pgvector}.<#>) (SELECT %b::float8[]::{pgvector}.vector) AS distance
        FROM index_vectors WHERE collection = %s ORDER BY distance, place DESC LIMIT %s
    ) best USING (collection, place) ORDER BY distance, place DESC
"""


class PostgresBackend:
    def __init__(self, tables: IndexTables) -> None:
        self._tables = tables

    def collection(self, name: str) -> "_Collection":
        return _Collection(self._tables, name)

    def close(self) -> None:
        """The connections are the store's."""


class _Header(NamedTuple):
    key: int
    embedder: str
    dimensions: int
    written: int
    size: int


class _Collection:
    def __init__(self, tables: IndexTables, name: str) -> None:
        self._tables, self._name = tables, name

    def embedding(self) -> Embedding | None:
        with self._tables.transaction() as db:
            header = self._header(db)
        return Embedding(header.embedder, header.dimensions) if header else None

    def count(self) -> int:
        with self._tables.transaction() as db:
            return header.size if (header := self._header(db)) else 0

    def create(self, embedding: Embedding) -> None:
        with self._tables.transaction(vectors=embedding.dimensions > 0) as db:
            db.execute(
                "INSERT INTO index_collections (name, embedder, dimensions) VALUES (%s, %s, %s)"
                " ON CONFLICT (name) DO NOTHING",
                (self._name, *embedding),
            )

    def drop(self) -> None:
        with self._tables.transaction() as db:
            db.execute("DELETE FROM index_collections WHERE name = %s", (self._name,))

    def upsert(self, entries: Sequence[Entry], vectors: Sequence[Vector] | None) -> None:
        columns = {
            "ids": [entry.id for entry in entries],
            "metadata": [json.dumps(entry.metadata) for entry in entries],
            "texts": [entry.text for entry in entries],
            "terms": [" ".join(_clipped(terms_of(entry.text))) for entry in entries],
        }
        with self._tables.transaction(vectors=bool(vectors)) as db:
            header = self._header(db, "FOR UPDATE")
            if header is None or header.dimensions != (len(vectors[0]) if vectors else 0):
                raise Fault(RETRIEVAL, f"the index `{self._name}` was rebuilt during a write")
            _make_room(db, header, [entry.id for entry in entries], len(entries))
            places = list(range(header.written + 1, header.written + len(entries) + 1))
            db.execute(_INSERT, {"key": header.key, "places": places, **columns})
            if vectors:
                db.cursor().executemany(
                    "INSERT INTO index_vectors VALUES (%s, %s, %b::float8[])",
                    ((header.key, at, _unit(it)) for at, it in zip(places, vectors, strict=True)),
                )

    def delete(self, ids: Sequence[str]) -> None:
        with self._tables.transaction() as db:
            if header := self._header(db, "FOR UPDATE"):
                _make_room(db, header, list(ids), 0)

    def listing(self) -> list[Entry]:
        query = (
            "SELECT id, text, metadata FROM index_entries WHERE collection ="
            " (SELECT key FROM index_collections WHERE name = %s) ORDER BY place"
        )
        with self._tables.transaction() as db:
            return _entries(db, query, self._name)

    def rankings(self, query: str, vector: Vector | None, limit: int) -> list[list[Entry]]:
        with self._tables.transaction(vectors=vector is not None) as db:
            # The planner cannot see the words, and would read every entry for each of them.
            db.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off", prepare=False)
            if not (header := self._header(db)):
                return []
            rankings = [_by_words(db, header, query, limit)]
            if vector is not None:
                by_meaning = _BY_MEANING.format(pgvector=self._tables.pgvector)
                rankings.append(_entries(db, by_meaning, _unit(vector), header.key, limit))
            return rankings

    def _header(self, db: Connection[Any], lock: str = "") -> _Header | None:
        """Its lock has the writers of one collection take turns."""
        query = f"SELECT {', '.join(_Header._fields)} FROM index_collections WHERE name = %s {lock}"
        return next(map(_Header._make, db.execute(query, (self._name,))), None)


def _by_words(db: Connection[Any], header: _Header, query: str, limit: int) -> list[Entry]:
    has_vectors, terms = header.dimensions > 0, _clipped(query_terms(query))
    wanted = {"key": header.key, "terms": terms, "most": most_matches(has_vectors) + 1}
    matches = dict(db.execute(_MATCHES, wanted).fetchall())
    if not (words := worth_scoring(matches, has_vectors)):
        return []
    # As in BM25.
    rarities = [math.log((header.size + 1) / (matches[word] + 0.5)) for word in words]
    return _entries(db, _BY_WORDS, words, rarities, limit)


def _make_room(db: Connection[Any], header: _Header, ids: list[str], added: int) -> None:
    """Removes the entries of these ids, and counts those that are about to be added."""
    statement = "DELETE FROM index_entries WHERE collection = %s AND id = ANY(%s)"
    removed = db.execute(statement, (header.key, ids), prepare=False).rowcount
    db.execute(
        "UPDATE index_collections SET written = written + %s, size = size + %s WHERE key = %s",
        (added, added - removed, header.key),
    )


def _entries(db: Connection[Any], query: str, *parameters: object) -> list[Entry]:
    rows = db.execute(query, parameters)
    return [Entry(id, text, json.loads(metadata)) for id, text, metadata in rows]


def _clipped(terms: list[str]) -> list[str]:
    return [term[:_LONGEST_TERM] for term in terms]


def _unit(vector: Vector) -> list[float]:
    length = math.hypot(*vector) or 1
    return [part / length for part in vector]
