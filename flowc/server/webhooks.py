"""Announces each open question to a URL, at least once."""

from __future__ import annotations

import asyncio
import hmac
import logging
from base64 import b64encode
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from typing import Final
from urllib.parse import urlsplit

import httpx
import orjson

from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused
from flowc.runtime.engine import Engine
from flowc.server.questions import Inbox

_KIND: Final = "webhook"
_TIMEOUT_SECONDS: Final = 10.0
_LEASE_SECONDS: Final = 30.0
_LONGEST_PAUSE_SECONDS: Final = 300.0
_SCAN_SECONDS: Final = 1.0
_AT_ONCE: Final = 20

_log = logging.getLogger("flowc")


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    secret: str = field(repr=False)
    """The key that requests are signed with."""

    def __post_init__(self) -> None:
        try:
            is_url = urlsplit(self.url).scheme in ("http", "https") and httpx.URL(self.url).host
        except (ValueError, httpx.InvalidURL):
            is_url = False
        if not is_url:
            raise Refused("a webhook needs an http:// or https:// URL")
        if not self.secret:
            raise Refused("a webhook needs a secret to sign with: set FLOWC_WEBHOOK_SECRET")

    def _headers(self, id: str, now: float, body: bytes) -> dict[str, str]:
        """As in the Standard Webhooks specification."""
        signature = hmac.digest(self.secret.encode(), f"{id}.{int(now)}.".encode() + body, sha256)
        return {
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now)),
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }


class Herald:
    """A keeper's duty. Servers take turns at a delivery by a lease that is kept in the store."""

    def __init__(self, engine: Engine, inbox: Inbox, webhook: Webhook) -> None:
        self._store, self._now = engine._core.store, engine._core.clock.now
        self._inbox, self._webhook = inbox, webhook
        self._delivered: dict[str, Json] = {}
        """Spares reading their records. The inbox gives the same object until its run changes."""

    async def __call__(self) -> None:
        await self.announce()
        await asyncio.sleep(_SCAN_SECONDS)

    async def announce(self) -> None:
        while leased := await asyncio.to_thread(self._lease):
            async with await asyncio.to_thread(httpx.AsyncClient, timeout=None) as client:
                await asyncio.gather(*(self._deliver(client, *each) for each in leased))

    def _lease(self) -> list[tuple[Json, int]]:
        """Some questions that are due, each with the number of this attempt."""
        asked = {_id_of(question): question for question in self._inbox.questions()}
        self._delivered = {id: it for id, it in self._delivered.items() if asked.get(id) is it}
        unsure = (it for id, it in asked.items() if id not in self._delivered)
        if not (due := list(islice(filter(self._attempt_due, unsure), _AT_ONCE))):
            return []
        with self._store.transaction():
            leased = [(it, attempt) for it in due if (attempt := self._attempt_due(it))]
            for question, attempt in leased:
                self._note(question, attempt, self._now() + _LEASE_SECONDS)
        return leased

    def _attempt_due(self, question: Json) -> int | None:
        record = self._store.records.get(_KIND, _id_of(question))
        if record is None:
            return 1
        if record["next_at"] is None:
            self._delivered[_id_of(question)] = question
            return None
        return record["attempts"] + 1 if record["next_at"] <= self._now() else None

    async def _deliver(self, client: httpx.AsyncClient, question: Json, attempt: int) -> None:
        next_at = None
        if problem := await self._post(client, question):
            _log.warning("The webhook failed for run %s: %s", question["run"], problem)
            next_at = self._now() + min(1 << min(attempt - 1, 16), _LONGEST_PAUSE_SECONDS)

        def settle() -> None:
            with self._store.transaction():
                self._note(question, attempt, next_at)

        await asyncio.to_thread(settle)

    async def _post(self, client: httpx.AsyncClient, question: Json) -> str | None:
        """What went wrong, without the URL, which may hold a secret."""
        body = orjson.dumps({"type": "question.asked", "data": question})
        url, headers = (
            self._webhook.url,
            self._webhook._headers(_id_of(question), self._now(), body),
        )
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                client.stream("POST", url, content=body, headers=headers) as response,
            ):
                return None if response.is_success else f"status {response.status_code}"
        except (httpx.HTTPError, TimeoutError) as error:
            return type(error).__name__

    def _note(self, question: Json, attempts: int, next_at: float | None) -> None:
        if self._store.info(question["run"]):  # It may have been pruned.
            record = {"attempts": attempts, "next_at": next_at}
            self._store.records.put(_KIND, _id_of(question), record, question["run"])


def _id_of(question: Json) -> str:
    return sha256(orjson.dumps([question["run"], question["id"]])).hexdigest()[:32]
