"""The connections to MCP servers, and the calls that go over them."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, TypeVar

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.services import Mcp
from flowc.compiler.mcp.conventions import CANCEL, EXTENSION, KEY
from flowc.compiler.mcp.sessions import Session
from flowc.engine.effects import Invocation
from flowc.engine.resources import Resources
from flowc.stdlib.tools.mcp_questions import Round

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, InputRequiredResult

T = TypeVar("T")

_PAUSES: Final = (0.1, 0.4, 1, 1, 2, 2, 4, 4, 8, 8)
"""Before each new connection to a published flow that was lost in the middle of a call."""
_WITHDRAWAL_SECONDS: Final = 10
_UNFINISHED: Final = "mcp.unfinished"
"""The key of a call that a published flow may still be working on. Any process may withdraw it."""
_AFTER_THE_STEP: Final = re.compile(r"(\.withdraw)?(#\d+)?$")


class Calls:
    """One session for each server, and for each set of credentials that runs bring to it."""

    def __init__(self, resources: Resources) -> None:
        self._records, self._commit = resources.store.records, resources.committer.commit
        self._current: dict[Hashable, Session] = {}
        self._unended: set[Session] = set()
        self._callers: Counter[Session] = Counter()

    async def make(
        self,
        mcp: Mcp,
        folder: Path,
        arguments: dict[str, Json],
        round: Round,
        invocation: Invocation,
    ) -> CallToolResult | InputRequiredResult:
        key, step = invocation.idempotency_key, _step_of(invocation)
        meta: Any = {KEY: key}
        has_reached_a_flow = False

        async def hear(progress: float, total: float | None, message: str | None) -> None:
            invocation.progress(message or {"progress": progress, "total": total})

        async def send(client: Client) -> CallToolResult | InputRequiredResult:
            nonlocal has_reached_a_flow
            if _is_published(client) and not has_reached_a_flow:
                await self._commit(
                    partial(self._records.put, _UNFINISHED, step, key, invocation.run_id)
                )
                has_reached_a_flow = True
            return await client.session.call_tool(
                mcp.name,
                arguments,
                progress_callback=hear,
                input_responses=round.filled or None,
                request_state=round.state,
                meta=meta,
                allow_input_required=True,
            )

        pauses = list(_PAUSES)
        while True:
            try:
                result = await self._use(mcp, folder, invocation.credentials, send)
            except Fault as fault:
                if not (fault.transient and has_reached_a_flow and pauses):
                    raise
                await asyncio.sleep(pauses.pop(0))
            else:
                if has_reached_a_flow:
                    self._forget(step)
                return result

    def take_unfinished(self, withdrawal: Invocation) -> str | None:
        key: str | None = self._records.get(_UNFINISHED, step := _step_of(withdrawal))
        if key:
            self._forget(step)
        return key

    async def cancel(
        self, mcp: Mcp, folder: Path, key: str, credentials: Mapping[str, str]
    ) -> None:
        async def send(client: Client) -> None:
            from mcp import types

            if _is_published(client):
                params = {"name": mcp.name, "key": key}
                request = types.Request[Any, str](method=CANCEL, params=params)
                await client.session.send_request(request, types.EmptyResult)

        async with asyncio.timeout(_WITHDRAWAL_SECONDS):
            await self._use(mcp, folder, credentials, send)

    async def aclose(self) -> None:
        await asyncio.gather(*(session.aclose() for session in self._unended))

    def _forget(self, step: str) -> None:
        """Nobody waits for it: one that is left behind cancels only a run that has ended."""
        forgotten = self._commit(partial(self._records.delete, _UNFINISHED, step))
        forgotten.add_done_callback(asyncio.Future.exception)

    async def _use(
        self,
        mcp: Mcp,
        folder: Path,
        credentials: Mapping[str, str],
        work: Callable[[Client], Awaitable[T]],
    ) -> T:
        session = self._session(mcp, folder, credentials)
        self._callers[session] += 1
        try:
            return await session.use(work)
        finally:
            self._callers -= Counter([session])
            if session not in self._callers:  # So that a server which hangs is started afresh.
                session.give_up_connecting()

    def _session(self, mcp: Mcp, folder: Path, credentials: Mapping[str, str]) -> Session:
        key = (mcp.server.model_dump_json(), folder, frozenset(credentials.items()))
        if (known := self._current.get(key)) and known.is_open:
            return known
        session = self._current[key] = Session(mcp.server, folder, credentials)
        self._unended.add(session)
        session.ended.add_done_callback(lambda _: self._unended.discard(session))
        return session


def _is_published(client: Client) -> bool:
    return EXTENSION in (client.server_capabilities.extensions or ())


def _step_of(invocation: Invocation) -> str:
    """The same for every visit to a step in one frame, and for the step's withdrawal."""
    return _AFTER_THE_STEP.sub("", invocation.idempotency_key, count=1)
