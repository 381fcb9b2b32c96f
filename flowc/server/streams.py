"""A run's events, read from its journal, so that it is no matter which process drives it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import fields
from time import monotonic
from typing import Annotated, Final

import orjson
from fastapi import APIRouter, Header
from fastapi.responses import Response
from sse_starlette import EventSourceResponse, ServerSentEvent

from flowc.compiler.ir.node import Json
from flowc.engine.archive import Archive
from flowc.engine.errors import Refused
from flowc.engine.events import TextStreamed
from flowc.engine.journal import Entry
from flowc.engine.stores.protocol import FINISHED, Status
from flowc.engine.subscriptions import Subscription
from flowc.runtime.engine import Engine
from flowc.server.problems import described, known_run

_POLL_SECONDS: Final = 0.1
_NET_SECONDS: Final = 1.0
"""The poll of a store that tells of its commits, since word of one may be lost."""
_REST_SECONDS: Final = 0.02
"""The least time between two chunks, however busy the run."""
_REPLAY_SECONDS: Final = 1.0
"""How often a busy run is replayed, to see whether it has asked something."""
_ENTRY_FIELDS: Final = [field.name for field in fields(Entry)]


class _Reader:
    """The start is event 1, entry n is event n + 1, and the end follows the last entry.

    If a failed run is resumed, its `rewind` entry takes the number that its end had.
    """

    def __init__(self, archive: Archive, run_id: str, last_id: int) -> None:
        self._archive, self._run_id, self._last_id = archive, run_id, last_id
        self._status: Status | None = None
        self._told: object = None
        self._replayed_at, self._replayed_id = 0.0, 0
        self.has_ended = False

    def news(self) -> bytes:
        return b"".join(self._events())

    def _events(self) -> Iterator[bytes]:
        archive, run_id = self._archive, self._run_id
        status = archive.info(run_id).status
        if self._last_id == 0:
            launch = archive.launch(run_id)
            start = {"id": run_id, "flow": launch.flow, "at": launch.at, "inputs": launch.inputs}
            yield self._numbered(1, "started", start)
        # The run before the entries, so that it is never ahead of those that are sent.
        run = archive.run(run_id) if self._is_worth_replaying(status) else None
        entries = archive.store.entries(run_id, after=self._last_id - 1)
        for entry in entries:
            data = {name: getattr(entry, name) for name in _ENTRY_FIELDS}
            yield self._numbered(entry.seq + 1, "entry", data)
        if run is None or (run.status in FINISHED and entries and entries[-1].seq > run._seq):
            return  # In the second case it had failed, and has just been resumed.
        self._status, self._replayed_at, self._replayed_id = status, monotonic(), run._seq + 1
        self.has_ended = run.status in FINISHED
        state = run.status, [question.id for question in run.waiting]
        if self.has_ended and self._last_id < run._seq + 2:
            yield self._numbered(run._seq + 2, "finished", run.to_json())
        elif not self.has_ended and state != self._told:
            self._told = state
            yield _event("run", run.to_json())

    def _is_worth_replaying(self, status: Status) -> bool:
        has_rested = status != "running" or monotonic() > self._replayed_at + _REPLAY_SECONDS
        return status != self._status or (has_rested and self._last_id > self._replayed_id)

    def _numbered(self, id: int, name: str, data: Json) -> bytes:
        self._last_id = id
        return _event(name, data, str(id))


def router(engine: Engine) -> APIRouter:
    routes, live = APIRouter(), engine._core.store.live

    async def stream(run_id: str, last_id: int) -> AsyncIterator[bytes]:
        reader = _Reader(engine._core.archive, run_id, last_id)
        # A client that reconnects is told why it was refused.
        with Subscription(live, run_id) as word, suppress(Refused):
            due = 0.0
            while True:
                news = b""
                if word.has_moved or monotonic() >= due:
                    word.has_moved = False
                    due = monotonic() + (_NET_SECONDS if live.tells_of_commits else _POLL_SECONDS)
                    news = await asyncio.to_thread(reader.news)
                texts = (it for it in word.take_reports() if isinstance(it, TextStreamed))
                if chunk := b"".join(map(_text, texts)) + news:
                    yield chunk
                if reader.has_ended:
                    return
                await asyncio.sleep(_REST_SECONDS)
                await word.changed(due - monotonic())

    @routes.get(
        "/runs/{id:path}/events",
        response_class=Response,
        responses={200: {"content": {"text/event-stream": {}}}, **described(404)},
    )
    async def follow_run(
        id: str, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0
    ) -> Response:
        """Server-sent events, until the run has finished.

        `started`, each `entry` of the journal and `finished` have ids to resume from. `run` and
        `text` are live, and have none.
        """
        await asyncio.to_thread(known_run, engine._core.store, id)
        return EventSourceResponse(stream(id, last_event_id), sep="\n")

    return routes


def _text(event: TextStreamed) -> bytes:
    return _event(
        "text", {name: getattr(event, name) for name in ("path", "step", "agent", "text")}
    )


def _event(name: str, data: Json, id: str | None = None) -> bytes:
    return ServerSentEvent(orjson.dumps(data).decode(), event=name, id=id, sep="\n").encode()
