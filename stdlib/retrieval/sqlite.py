"""The default back end: FTS5 for words, and a scan in memory for vectors."""

import json
import math
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Final, NamedTuple

from flowc.compiler.ir.semantics.faults import Fault
from flowc.stdlib.retrieval.protocol import RETRIEVAL, Embedding, Entry, Vector
from flowc.stdlib.retrieval.rarity import most_matches, worth_scoring
from flowc.stdlib.retrieval.sqlite_file import SEQ_BITS, IndexFile
from flowc.stdlib.retrieval.terms import query_terms, terms_of

if TYPE_CHECKING:
    from flowc.stdlib.retrieval.matrix import Matrix

_MOST_IN_MEMORY: Final = 64
"""How many collections keep their vectors loaded. A memory has a collection for each scope."""
_MATCHING: Final = "FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ?"


class SqliteBackend:
    def __init__(self, path: Path | None) -> None:
        self._file = IndexFile(path)
        self._recent = lru_cache(_MOST_IN_MEMORY)(partial(_Collection, self._file))

    def collection(self, name: str) -> "_Collection":
        return self._recent(name)

    def names(self) -> list[str]:
        if not self._file.exists:
            return []
        with self._file.transaction() as db:
            return [name for (name,) in db.execute("SELECT name FROM collections ORDER BY key")]

    def close(self) -> None:
        self._file.close()


class _Header(NamedTuple):
    key: int
    embedder: str
    dimensions: int
    written: int
    size: int

    @property
    def places(self) -> tuple[int, int]:
        """Its entries lie between these."""
        return self.key << SEQ_BITS, (self.key << SEQ_BITS) + self.written


class _Collection:
    def __init__(self, file: IndexFile, name: str) -> None:
        self._file, self._name = file, name
        self._cached: tuple[_Header, Matrix] | None = None
        self._common: tuple[_Header | None, set[str]] = None, set()
        """Terms with too many matches. They are the slowest to count, and come up again."""

    def embedding(self) -> Embedding | None:
        header = self._look()
        return Embedding(header.embedder, header.dimensions) if header else None

    def count(self) -> int:
        return header.size if (header := self._look()) else 0

    def create(self, embedding: Embedding) -> None:
        with self._file.transaction(writes=True) as db:
            db.execute(
                "INSERT OR IGNORE INTO collections (name, embedder, dimensions) VALUES (?, ?, ?)",
                (self._name, *embedding),
            )

    def drop(self) -> None:
        with self._file.transaction(writes=True) as db:
            if header := self._header(db):
                db.execute("DELETE FROM entries WHERE collection = ?", (header.key,))
                db.execute("DELETE FROM collections WHERE key = ?", (header.key,))

    def upsert(self, entries: Sequence[Entry], vectors: Sequence[Vector] | None) -> None:
        blobs = [_packed(vector) for vector in vectors] if vectors else [None] * len(entries)
        terms = [" ".join(terms_of(entry.text)) for entry in entries]
        with self._file.transaction(writes=True) as db:
            header = self._header(db)
            if header is None or header.dimensions != (len(vectors[0]) if vectors else 0):
                raise Fault(RETRIEVAL, f"the index `{self._name}` was rebuilt during a write")
            _remove(db, header, [entry.id for entry in entries])
            first = header.places[1] + 1
            db.executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (place, header.key, entry.id, json.dumps(entry.metadata), entry.text, blob)
                    for place, (entry, blob) in enumerate(zip(entries, blobs, strict=True), first)
                ),
            )
            db.executemany(
                "INSERT INTO words (rowid, terms) VALUES (?, ?)", enumerate(terms, first)
            )

    def delete(self, ids: Sequence[str]) -> None:
        with self._file.transaction(writes=True) as db:
            if header := self._header(db):
                _remove(db, header, ids)

    def listing(self) -> list[Entry]:
        if not (header := self._look()):
            return []
        query = "SELECT id, text, metadata FROM entries WHERE place BETWEEN ? AND ? ORDER BY place"
        with self._file.transaction() as db:
            rows = db.execute(query, header.places)
            return [Entry(id, text, json.loads(metadata)) for id, text, metadata in rows]

    def batches(self, size: int) -> Iterator[tuple[list[Entry], list[Vector] | None]]:
        """The listing in parts, each as `upsert` takes it."""
        query = "SELECT id, text, metadata, vector FROM entries WHERE place BETWEEN ? AND ?"
        if not (header := self._look()):
            return
        with self._file.transaction() as db:
            cursor = db.execute(f"{query} ORDER BY place", header.places)
            while rows := cursor.fetchmany(size):
                entries = [Entry(id, text, json.loads(metadata)) for id, text, metadata, _ in rows]
                yield entries, [_unpacked(row[-1]) for row in rows] if header.dimensions else None

    def rankings(self, query: str, vector: Vector | None, limit: int) -> list[list[Entry]]:
        with self._file.transaction() as db:
            if not (header := self._header(db)):
                return []
            rankings = [self._by_words(db, header, query, limit)]
            if vector is not None:
                rankings.append(self._matrix(db, header).nearest(vector, limit))
            return [[_entry_at(db, place) for place in ranking] for ranking in rankings]

    def _by_words(self, db: Connection, header: _Header, query: str, limit: int) -> list[int]:
        most = most_matches(header.dimensions > 0)
        if self._common[0] != header:
            self._common = header, set()
        common = self._common[1]
        counting = f"SELECT count(*) FROM (SELECT 1 {_MATCHING} LIMIT {most + 1})"
        # A term is letters and digits alone, so that within quotes it is never syntax.
        matches = {f'"{term}"': most + 1 for term in query_terms(query)}
        for term in matches.keys() - common:
            (matches[term],) = db.execute(counting, (term, *header.places)).fetchone()
            if matches[term] > most:
                common.add(term)
        if not (chosen := worth_scoring(matches, header.dimensions > 0)):
            return []
        ranking = f"SELECT rowid {_MATCHING} ORDER BY bm25(words), rowid DESC LIMIT ?"
        return [at for (at,) in db.execute(ranking, (" OR ".join(chosen), *header.places, limit))]

    def _matrix(self, db: Connection, header: _Header) -> "Matrix":
        """Reads only what has changed since the last search, whichever process changed it."""
        from flowc.stdlib.retrieval.matrix import Matrix  # Brings in NumPy.

        if not self._cached or self._cached[0].key != header.key:
            self._cached = header._replace(written=0, size=0), Matrix.empty(header.dimensions)
        known, matrix = self._cached
        if known.written != header.written:
            query = "SELECT place, vector FROM entries WHERE place > ? AND place <= ?"
            matrix = matrix.extended(db.execute(query, (known.places[1], header.places[1])))
        if len(matrix) != header.size:
            query = "SELECT place FROM entries WHERE collection = ?"
            matrix = matrix.only([place for (place,) in db.execute(query, (header.key,))])
        self._cached = header, matrix
        return matrix

    def _look(self) -> _Header | None:
        """Looking does not make the file."""
        if not self._file.exists:
            return None
        with self._file.transaction() as db:
            return self._header(db)

    def _header(self, db: Connection) -> _Header | None:
        query = f"SELECT {', '.join(_Header._fields)} FROM collections WHERE name = ?"
        return next(map(_Header._make, db.execute(query, (self._name,)).fetchall()), None)


def _entry_at(db: Connection, place: int) -> Entry:
    query = "SELECT id, text, metadata FROM entries WHERE place = ?"
    id, text, metadata = db.execute(query, (place,)).fetchone()
    return Entry(id, text, json.loads(metadata))


def _remove(db: Connection, header: _Header, ids: Sequence[str]) -> None:
    statement = "DELETE FROM entries WHERE collection = ? AND id = ?"
    db.executemany(statement, ((header.key, id) for id in ids))


def _packed(vector: Vector) -> bytes:
    length = math.hypot(*vector) or 1
    return struct.pack(f"<{len(vector)}f", *[part / length for part in vector])


def _unpacked(blob: bytes) -> Vector:
    return struct.unpack(f"<{len(blob) // 4}f", blob)
