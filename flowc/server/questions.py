"""The open questions of every run in a store."""

from contextlib import suppress
from functools import lru_cache
from typing import Final, NamedTuple

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Wait
from flowc.engine.archive import Archive
from flowc.engine.errors import Refused
from flowc.engine.interpreter.program import Program
from flowc.engine.stores.protocol import RunInfo, Status
from flowc.engine.views import view_of

_UNFINISHED: Final[tuple[Status, ...]] = ("running", "interrupted", "waiting")
_ALL: Final = 2**31


class _Reading(NamedTuple):
    started_at: float | None
    seq: int
    questions: list[dict[str, Json]]


class Inbox:
    """Replays only the runs whose journals have grown since it last looked."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._store = archive, archive.store
        self._readings: dict[str, _Reading] = {}

    def questions(self) -> list[dict[str, Json]]:
        """Those of the newest run first. This blocks, so call it in a thread."""
        runs = {info.id: info for status in _UNFINISHED for info in self._store.runs(_ALL, status)}
        seqs = self._store.waiting_seqs()
        readings: dict[str, _Reading] = {}
        for info in sorted(runs.values(), key=lambda it: it.started_at, reverse=True):
            with suppress(Refused):  # One run that is damaged, or just pruned, hides no other.
                readings[info.id] = self._read(info, seqs.get(info.id))
        self._readings = readings
        return [question for reading in readings.values() for question in reading.questions]

    def _read(self, info: RunInfo, seq: int | None) -> _Reading:
        """`seq` is known for a run that waits, which spares a query for each of very many."""
        if info.status == "running" and not self._can_ask(info.id):
            return _Reading(None, 0, [])
        last = self._readings.get(info.id)
        if last and last.started_at == info.started_at:
            has_grown = self._store.entries(info.id, last.seq) if seq is None else seq != last.seq
            if not has_grown:
                return last
        run = view_of(self._archive.replica(info.id))
        asked = (question.to_json() for question in run.waiting if question.kind != "signal")
        whose = {"run": run.id, "flow": info.flow}
        return _Reading(info.started_at, run._seq, [whose | question for question in asked])

    def _can_ask(self, run_id: str) -> bool:
        return _has_questions(self._archive.program(self._archive.launch(run_id)))


@lru_cache(maxsize=32)
def _has_questions(program: Program) -> bool:
    states = (state for graph in program.module.graphs.values() for state in graph.states.values())
    return any(isinstance(state, Wait) and state.until == "answer" for state in states)
