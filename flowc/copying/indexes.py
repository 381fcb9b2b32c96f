"""Copies indexes and memories, with their vectors."""

from typing import Final

from flowc.engine.errors import StoreError
from flowc.stdlib.retrieval.postgres import PostgresBackend
from flowc.stdlib.retrieval.protocol import Embedding
from flowc.stdlib.retrieval.sqlite import SqliteBackend

_BATCH: Final = 256


def has_vectors(source: SqliteBackend) -> bool:
    embeddings = (source.collection(name).embedding() for name in source.names())
    return any(embedding and embedding.dimensions for embedding in embeddings)


def copy_indexes(source: SqliteBackend, target: PostgresBackend) -> dict[str, int]:
    counts = {"indexes": 0, "passages": 0, "memories": 0}
    for name in source.names():
        old, new = source.collection(name), target.collection(name)
        new.create(old.embedding() or Embedding())
        for entries, vectors in old.batches(_BATCH):
            new.upsert(entries, vectors)
        if (count := new.count()) != old.count():
            raise StoreError(f"`{name}` changed while it was being copied; nothing was copied")
        if name.startswith("memory/"):
            counts["memories"] += count
        else:
            counts["indexes"] += 1
            counts["passages"] += count
    return counts
