"""A flow's picture as JSON, with how a run stands in it."""

import hashlib
from collections import Counter
from functools import lru_cache
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Fork
from flowc.dashboard.chronicle import Chronicle, Standing
from flowc.dashboard.layout import geometry_of
from flowc.dashboard.outline import START, Box, Outline
from flowc.dashboard.sources import Sources
from flowc.engine.interpreter.program import Program

_MOST_TELLING_FIRST: Final = ("running", "waiting", "failed", "completed", "cancelled")


def graph_of(
    program: Program,
    flow: str,
    opened: frozenset[str],
    sources: Sources,
    run: Chronicle | None = None,
) -> dict[str, Json]:
    outline, geometry, digest = _drawing(program, flow, opened)
    counts, taken = (run.counts(), outline.taken(run.facts)) if run else ({}, set())
    boxes = [
        {
            "id": box.site,
            **place,
            "look": box.caption.look,
            "title": box.caption.title,
            "notes": box.caption.notes,
            "fold": box.fold,
            **sources.around(box.position),
            **(_standing_of(box, counts, run) if run else {"state": None, "counts": {}}),
        }
        for box, place in zip(outline.boxes.values(), geometry["boxes"], strict=True)
    ]
    edges = [
        {
            "source": link.source,
            "target": link.target,
            **place,
            "dashed": link.dashed,
            "taken": ends in taken if run else None,
        }
        for (ends, link), place in zip(outline.links.items(), geometry["edges"], strict=True)
    ]
    return geometry | {"layout": digest, "boxes": boxes, "edges": edges}


@lru_cache(maxsize=32)
def _drawing(
    program: Program, flow: str, opened: frozenset[str]
) -> tuple[Outline, dict[str, Json], str]:
    outline = Outline(program.module, flow, opened)
    digest = hashlib.sha256(ascii((program.digest, flow, sorted(opened))).encode()).hexdigest()
    return outline, geometry_of(outline), digest[:16]


def _standing_of(box: Box, counts: dict[str, Counter[Standing]], run: Chronicle) -> dict[str, Json]:
    """A step that is waiting for approval, or was refused it, has not itself begun."""
    if box.site == START:
        return {"state": "completed", "counts": {}}
    own = counts.get(box.site, Counter())
    helping = {each for site in box.helpers for each in counts.get(site, ())}
    standings = {*own, *(helping & {"running", "waiting"} if own else helping)}
    visits = run.at_box.get(box.site)
    if box.fold and visits and isinstance(visits[0].step.state, Fork):
        own = run.items_of(box.site)
    state = next((each for each in _MOST_TELLING_FIRST if each in standings), "idle")
    return {"state": state, "counts": dict(own)}
