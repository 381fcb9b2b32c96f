"""A run's steps as a tree, a page of one level at a time, with the critical path."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import ERROR
from flowc.dashboard.chronicle import Chronicle, Standing, Visit
from flowc.engine.spending import Usage
from flowc.engine.steps import summary_of
from flowc.telemetry.capture import Capture, captured_error

_MOST_CRITICAL: Final = 100


class Timeline:
    def __init__(self, run: Chronicle, level: Capture) -> None:
        self._run, self._level = run, level
        self._critical: dict[Visit | None, set[Visit]] = {}

    def page(
        self, visits: Sequence[Visit], status: Standing | None, offset: int, limit: int, now: float
    ) -> dict[str, Json]:
        run = self._run
        if status:
            visits = [visit for visit in visits if run.standing_of(visit) == status]
        critical = [visit for visit in visits if self._is_critical(visit)]
        return {
            "seq": run.seq,
            "started_at": run.launch.at,
            "ended_at": run.last_at if run.is_finished else max(now, run.last_at),
            "total": len(visits),
            "offset": offset,
            "steps": [self.row(visit) for visit in visits[offset : offset + limit]],
            "critical": [self.row(visit) for visit in critical[-_MOST_CRITICAL:]],
        }

    def row(self, visit: Visit) -> dict[str, Json]:
        assert visit.known_as
        position, status = visit.step.state.position, self._run.standing_of(visit)
        error = summary_of(visit.value) if visit.outcome == ERROR else visit.outcome
        within = visit.path.removeprefix(visit.parent.path if visit.parent else "")
        return {
            "path": visit.path,
            "name": within.removeprefix("/"),
            "kind": visit.known_as[0],
            "function": visit.known_as[1],
            "agent": visit.agent,
            "box": visit.box,
            "file": position and position.file,
            "line": position and position.line,
            "status": status,
            "started_at": visit.started_at,
            "seconds": None if visit.ended_at is None else visit.ended_at - visit.started_at,
            "error": captured_error(error, self._level) if status == "failed" else None,
            "usage": asdict(Usage.of(self._run.spent.get(visit.path, {}))),
            "children": len(visit.children),
            "critical": self._is_critical(visit),
        }

    def _is_critical(self, visit: Visit) -> bool:
        parent = visit.parent
        if parent not in self._critical:
            siblings = parent.children if parent else self._run.top
            matters = parent is None or self._is_critical(parent)
            self._critical[parent] = _critical_among(siblings) if matters else set()
        return visit in self._critical[parent]


def _critical_among(siblings: Sequence[Visit]) -> set[Visit]:
    """The step that ended last, the one whose end let it begin, and so on back."""
    by_end = sorted(siblings, key=_end_of)
    chain, index = set(), len(by_end) - 1
    while index >= 0:
        chain.add(visit := by_end[index])
        index = bisect_left(by_end, float(visit.started), hi=index, key=_end_of) - 1
    return chain


def _end_of(visit: Visit) -> float:
    return math.inf if visit.ended is None else visit.ended
