"""Makes an index hold a folder's passages, and nothing else.

A passage's id is a digest of its source and its text. So the index itself records what has been
done: there is no manifest for an interruption to leave out of step.
"""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from flowc.stdlib.retrieval.documents import Unreadable, documents_in, passages_in
from flowc.stdlib.retrieval.index import Index
from flowc.stdlib.retrieval.protocol import Entry

_BATCH: Final = 128


@dataclass
class Ingested:
    """What became of the files, by their paths within the folder."""

    index: str
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each could not be read. The index keeps what it had from it."""
    passages: int = 0
    """How many the index now holds."""


async def mirror(
    folder: Path, index: Index, name: str, rebuild: bool, progress: Callable[[int, int], object]
) -> Ingested:
    documents, unlisted = await asyncio.to_thread(documents_in, folder)
    if rebuild:
        await index.reset()
    elif not await index.exists():
        await index.create()
    held: defaultdict[str, set[str]] = defaultdict(set)
    for entry in await index.listing():
        held[entry.metadata["source"]].add(entry.id)

    report = Ingested(name, skipped=dict(unlisted))
    fresh: list[Entry] = []
    stale: list[str] = []

    async def write() -> None:
        for start in range(0, len(fresh), _BATCH):
            await index.upsert(fresh[start : start + _BATCH])
        await index.delete(stale)  # Last, so that a changed file is never missing.
        fresh.clear()
        stale.clear()

    for done, (source, path) in enumerate(documents.items()):
        progress(done, len(documents))
        before = held.pop(source, set())
        try:
            entries = await asyncio.to_thread(_entries_of, source, path)
        except Unreadable as reason:
            report.skipped[source] = str(reason)
            continue
        fresh += (entry for id, entry in entries.items() if id not in before)
        stale += before - entries.keys()
        if before == entries.keys():
            report.unchanged.append(source)
        else:
            (report.changed if before else report.added).append(source)
        if len(fresh) >= _BATCH:
            await write()
    report.removed = sorted(source for source in held if not source.startswith(tuple(unlisted)))
    stale += (id for source in report.removed for id in held[source])
    await write()
    progress(len(documents), len(documents))
    report.passages = await index.count()
    return report


def _entries_of(source: str, path: Path) -> dict[str, Entry]:
    ids = {
        hashlib.sha256(f"{source}\0{text}".encode()).hexdigest()[:32]: text
        for text in passages_in(path)
    }
    return {id: Entry(id, text, {"source": source}) for id, text in ids.items()}
