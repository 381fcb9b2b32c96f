"""Qdrant as a back end. An index is a collection, with a sparse vector of each entry's words."""

from __future__ import annotations

import hashlib
import os
import re
import threading
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from flowc import extras
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.redaction import Redactor
from flowc.engine.errors import Refused
from flowc.stdlib.retrieval.protocol import RETRIEVAL, Embedding, Entry, Vector
from flowc.stdlib.retrieval.terms import query_terms, terms_of

if TYPE_CHECKING:  # It takes seconds to import, which is done off the event loop.
    from qdrant_client import QdrantClient, models

_WORDS, _MEANING = "words", "meaning"
_PAGE: Final = 1000
_K1, _B, _USUAL_TERMS = 1.2, 0.75, 150
"""BM25's constants. Qdrant supplies its other factor, the rarity of each term."""


class QdrantBackend:
    """`address` is a server's URL, or `local` for `folder`, or for memory if there is none."""

    def __init__(self, address: str, key_variable: str | None, folder: Path | None) -> None:
        extras.require("qdrant", "an index in Qdrant", Refused)
        self._key = os.environ.get(key_variable, "").strip() if key_variable else ""
        if key_variable and not self._key:
            raise Refused("`qdrant_key_env` must name an environment variable that is set")
        self._address, self._folder = address, folder
        self._lock = threading.Lock()  # The local mode is not safe among threads.
        self._client: QdrantClient | None = None

    def collection(self, name: str) -> _Collection:
        return _Collection(self, name)

    def close(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        from qdrant_client.http.exceptions import ApiException, ResponseHandlingException

        try:
            with self._lock:
                self._client = self._client or self._connect()
                yield self._client
        except (ApiException, OSError, RuntimeError, ValueError) as error:
            said = Redactor((self._key,) if self._key else ()).text(str(error))
            is_down = isinstance(error, ResponseHandlingException)
            raise Fault(RETRIEVAL, f"cannot use Qdrant: {said}", transient=is_down) from None

    def _connect(self) -> QdrantClient:
        from qdrant_client import QdrantClient

        if self._address != "local":
            return QdrantClient(self._address, api_key=self._key or None, check_compatibility=False)
        if self._folder is None:
            return QdrantClient(":memory:")
        return QdrantClient(path=str(self._folder), force_disable_check_same_thread=True)


class _Collection:
    def __init__(self, backend: QdrantBackend, name: str) -> None:
        self._client, self._name = backend.client, _collection_for(name)

    def embedding(self) -> Embedding | None:
        with self._client() as client:
            if not client.collection_exists(self._name):
                return None
            metadata = client.get_collection(self._name).config.metadata or {}
        if metadata.get("format") != 1:
            raise Fault(RETRIEVAL, f"this flowc cannot read the Qdrant collection {self._name}")
        return Embedding(metadata["embedder"], metadata["dimensions"])

    def create(self, embedding: Embedding) -> None:
        from qdrant_client.models import Distance, Modifier, SparseVectorParams, VectorParams

        size = embedding.dimensions
        with self._client() as client:
            if not client.collection_exists(self._name):
                client.create_collection(
                    self._name,
                    {_MEANING: VectorParams(size=size, distance=Distance.COSINE)} if size else {},
                    {_WORDS: SparseVectorParams(modifier=Modifier.IDF)},
                    metadata={"format": 1, **embedding._asdict()},
                )

    def drop(self) -> None:
        with self._client() as client:
            client.delete_collection(self._name)

    def upsert(self, entries: Sequence[Entry], vectors: Sequence[Vector] | None) -> None:
        from qdrant_client.models import PointStruct

        with self._client() as client:
            now = time.time_ns() // 1000
            points = [
                PointStruct(
                    id=_point_of(entry.id),
                    vector={_WORDS: _weighted(terms_of(entry.text))}
                    | ({_MEANING: list(vectors[at])} if vectors else {}),
                    payload=entry._asdict() | {"written": [now, at]},
                )
                for at, entry in enumerate(entries)
            ]
            client.upsert(self._name, points)

    def delete(self, ids: Sequence[str]) -> None:
        with self._client() as client:
            if client.collection_exists(self._name):
                client.delete(self._name, [_point_of(id) for id in ids])

    def count(self) -> int:
        with self._client() as client:
            return client.count(self._name).count if client.collection_exists(self._name) else 0

    def listing(self) -> list[Entry]:
        payloads: list[dict[str, Any]] = []
        with self._client() as client:
            offset, has_more = None, client.collection_exists(self._name)
            while has_more:
                page, offset = client.scroll(self._name, limit=_PAGE, offset=offset)
                payloads += (point.payload for point in page if point.payload)
                has_more = offset is not None
        payloads.sort(key=lambda payload: payload["written"])
        return [_entry_of(payload) for payload in payloads]

    def rankings(self, query: str, vector: Vector | None, limit: int) -> list[list[Entry]]:
        def ranking(using: str, wanted: models.SparseVector | list[float]) -> list[Entry]:
            with self._client() as client:
                points = client.query_points(self._name, wanted, using, limit=limit).points
            return [_entry_of(point.payload) for point in points if point.payload]

        by_words = ranking(_WORDS, _weighted(terms)) if (terms := query_terms(query)) else []
        return [by_words] if vector is None else [by_words, ranking(_MEANING, list(vector))]


def _collection_for(name: str) -> str:
    """Qdrant names a folder after it, so it must be short, and distinct where case is ignored."""
    plain = re.sub("[^a-z0-9_]", "_", name.lower())[:64]
    if plain == name:
        return f"flowc-{name}"
    return f"flowc-{plain}-{hashlib.sha256(name.encode()).hexdigest()[:32]}"


def _entry_of(payload: dict[str, Any]) -> Entry:
    return Entry(payload["id"], payload["text"], payload["metadata"])


def _point_of(id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, id))


def _weighted(terms: list[str]) -> models.SparseVector:
    from qdrant_client.models import SparseVector

    counts = Counter(zlib.crc32(term.encode()) for term in terms)
    damping = _K1 * (1 - _B + _B * len(terms) / _USUAL_TERMS)
    weights = [count * (_K1 + 1) / (count + damping) for count in counts.values()]
    return SparseVector(indices=list(counts), values=weights)
