"""Fills an engine's index from a folder."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import Refused
from flowc.stdlib.retrieval.effect import searched_indexes
from flowc.stdlib.retrieval.index import open_index
from flowc.stdlib.retrieval.ingestion import Ingested, mirror
from flowc.stdlib.retrieval.protocol import Spec

if TYPE_CHECKING:
    from flowc.flows import Flow
    from flowc.runtime.engine import Engine


class IngestOptions(TypedDict, total=False):
    index: str | None
    rebuild: bool
    on_progress: Callable[[int, int], object] | None


async def aingest(
    engine: Engine,
    folder: str | os.PathLike[str],
    flow: Flow | None = None,
    *,
    index: str | None = None,
    rebuild: bool = False,
    on_progress: Callable[[int, int], object] | None = None,
) -> Ingested:
    """Makes the index that `flow` searches hold the folder's text and Markdown, and nothing else.

    `index` chooses among several, or with no `flow` names one that has no embedder. `on_progress`
    is told how many files are done, and of how many. After a `Refused` it is safe to call again.
    """
    if folder == "":  # As from an unset variable. `Path` would take it for the current folder.
        raise Refused("the folder's name is empty; write `.` for the current folder")
    spec = _spec_of(flow, index)
    remedy = "ingest with `--rebuild` (`rebuild=True`)"
    if flow is None:
        remedy = f"name the flow that declares it, or {remedy}"
    resources = engine._core.worker().driver.resources
    await asyncio.to_thread(resources.store.runs, 1)  # Refuses a store that no run could use.
    opened = open_index(resources, spec, remedy)
    try:
        return await mirror(Path(folder), opened, spec["name"], rebuild, on_progress or _unheard)
    except Fault as fault:
        raise Refused(str(fault)) from fault


def ingest(
    engine: Engine,
    folder: str | os.PathLike[str],
    flow: Flow | None = None,
    **options: Unpack[IngestOptions],
) -> Ingested:
    """The blocking form of `aingest`."""
    return engine._core.background().run(aingest(engine, folder, flow, **options))


def _unheard(done: int, total: int) -> None:
    pass


def _spec_of(flow: Flow | None, name: str | None) -> Spec:
    if flow is None:
        if not (name and name.isidentifier()):
            raise Refused("give the flow that declares the index, or its name: --index (index=)")
        return {"name": name}
    if isinstance(flow, str | os.PathLike):
        raise TypeError(f"`ingest` needs a Flow: pass flowc.load({str(flow)!r})")
    specs = searched_indexes(flow.ir.graphs.values())
    if not specs:
        raise Refused("no flow there uses an index: declare `index docs {}`, and search it")
    if name is None and len(specs) == 1:
        return next(iter(specs.values()))
    if name not in specs:
        problem = f"no flow there uses an index `{name}`" if name else "there are several indexes"
        raise Refused(f"{problem}; choose one with --index (index=): {', '.join(specs)}")
    return specs[name]
