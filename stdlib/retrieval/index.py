"""An index: a back end's collection, and the embedder that goes with it."""

import asyncio
from collections.abc import Sequence
from typing import Final

from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import Refused
from flowc.engine.resources import Resources
from flowc.engine.stores.memory import MemoryStore
from flowc.stdlib.models.guard import require_real_calls
from flowc.stdlib.retrieval.backends import Backends
from flowc.stdlib.retrieval.embedders import Embedders, is_local
from flowc.stdlib.retrieval.protocol import (
    RETRIEVAL,
    Collection,
    Embedder,
    Embedding,
    Entry,
    Hit,
    Spec,
    Vector,
)

_DAMPING: Final = 60
"""The constant of reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009)."""
_LEAST_DEPTH: Final = 20
"""How far down each ranking is read, so that what both like can overtake what one does."""


def open_index(resources: Resources, spec: Spec, remedy: str = "") -> "Index":
    """Reads nothing yet. Raises `Refused` if a key or an extra is missing.

    `remedy` tells the user how to start afresh, should the index have another embedder.
    """
    if _is_a_tests(resources):
        spec = _without_services(spec)
    collection = resources.get(Backends).of(spec).collection(spec["name"])
    embedder = resources.get(Embedders).of(spec["embedder"]) if spec.get("embedder") else None
    return Index(spec["name"], collection, embedder, remedy)


def _is_a_tests(resources: Resources) -> bool:
    try:
        require_real_calls()
    except Refused:
        return isinstance(resources.store, MemoryStore)
    return False


def _without_services(spec: Spec) -> Spec:
    """So that a test needs no key, and neither reads nor writes what real runs keep on a server."""
    kept = {"name": spec["name"]}
    if spec.get("qdrant") == "local":
        kept["qdrant"] = "local"
    if spec.get("embedder") and is_local(spec["embedder"]):
        kept["embedder"] = spec["embedder"]
    return kept


class Index:
    """It keeps its work off the event loop, and fails with a `Fault` of kind `Retrieval`."""

    def __init__(
        self, name: str, collection: Collection, embedder: Embedder | None, remedy: str = ""
    ) -> None:
        self._name, self._collection, self._embedder = name, collection, embedder
        self._remedy = remedy or "use another name"

    async def exists(self) -> bool:
        """Whether it has ever been written to. It is an error if that was with another embedder."""
        return await asyncio.to_thread(self._exists)

    async def upsert(self, entries: Sequence[Entry]) -> None:
        """Each replaces any entry with its id, and becomes the most recently written."""
        if not (entries := list({entry.id: entry for entry in entries}.values())):
            return
        exists = await self.exists()
        vectors = await self._embedder.embed([e.text for e in entries]) if self._embedder else None

        def write() -> None:
            if not exists:
                self._collection.create(self._embedding(vectors[0] if vectors else None))
            self._exists(vectors[0] if vectors else None)
            self._collection.upsert(entries, vectors)

        await asyncio.to_thread(write)

    async def search(self, query: str, limit: int) -> list[Hit]:
        """The best first. With no embedder, only entries that share a word with the query."""
        if limit < 1 or not query.strip():
            return []
        vector = (await self._embedder.embed([query]))[0] if self._embedder else None

        def rank() -> list[list[Entry]]:
            depth = max(limit, _LEAST_DEPTH)
            return self._collection.rankings(query, vector, depth) if self._exists(vector) else []

        return _fused(await asyncio.to_thread(rank))[:limit]

    async def delete(self, ids: Sequence[str]) -> None:
        if ids:
            await asyncio.to_thread(self._collection.delete, ids)

    async def count(self) -> int:
        return await asyncio.to_thread(self._collection.count)

    async def listing(self) -> list[Entry]:
        """From the least recently written to the most."""
        return await asyncio.to_thread(self._collection.listing)

    async def drop(self) -> None:
        """Forgets its entries and its embedder."""
        await asyncio.to_thread(self._collection.drop)

    async def create(self) -> None:
        """Keeps whatever another process has just put there."""
        await asyncio.to_thread(self._collection.create, await self._sampled())

    async def reset(self) -> None:
        """Leaves it empty, and ready for its embedder. If that does not work, nothing is lost."""
        embedding = await self._sampled()
        await self.drop()
        await asyncio.to_thread(self._collection.create, embedding)

    async def _sampled(self) -> Embedding:
        sample = (await self._embedder.embed(["sample"]))[0] if self._embedder else None
        return self._embedding(sample)

    def _embedding(self, sample: Vector | None) -> Embedding:
        return Embedding(self._embedder.name, len(sample or ())) if self._embedder else Embedding()

    def _exists(self, sample: Vector | None = None) -> bool:
        if (stored := self._collection.embedding()) is None:
            return False
        wanted = self._embedding(sample)
        if stored.embedder != wanted.embedder:
            was, now = (
                f"the embedder `{it.embedder}`" if it.embedder else "no embedder"
                for it in (stored, wanted)
            )
        elif sample is not None and stored != wanted:
            was, now = (f"vectors of {it.dimensions} numbers" for it in (stored, wanted))
        else:
            return True
        raise Fault(
            RETRIEVAL,
            f"the index `{self._name}` was built with {was}, and now has {now}: "
            f"change it back, or {self._remedy}",
        )


def _fused(rankings: list[list[Entry]]) -> list[Hit]:
    hits: dict[str, Hit] = {}
    for ranking in reversed(rankings):  # In a tie, meaning goes before words.
        for rank, entry in enumerate(ranking):
            earlier = hits[entry.id].score if entry.id in hits else 0
            hits[entry.id] = Hit(*entry, earlier + _DAMPING / (_DAMPING + rank) / len(rankings))
    return sorted(hits.values(), key=lambda hit: -hit.score)
