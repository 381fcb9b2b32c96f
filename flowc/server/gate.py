"""What every request passes before a route sees it: access, then the size and depth of its body."""

import asyncio
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Final

import orjson
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flowc.compiler.ir.node import Json
from flowc.server.access import Access

MAX_BODY_BYTES: Final = 2**20
MAX_DEPTH: Final = 64
_LINGER_SECONDS: Final = 1.0


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            with suppress(ClientDisconnect):
                await self._admit(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, body = Request(scope, receive), None
        try:
            self._access.check(scope)
            body = await _body_of(request)
            _check_json(body)
        except HTTPException as refusal:
            await _refuse(refusal, receive if body is None else None, send)
            return
        # Every body is JSON, whatever `curl -d` calls it. The token is what keeps forms out.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)


async def _body_of(request: Request) -> bytes:
    too_large = HTTPException(413, f"a request may hold at most {MAX_BODY_BYTES} bytes")
    if _declared_length(request.headers) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body).removeprefix(BOM_UTF8)


def _declared_length(headers: Headers) -> int:
    length = headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


def _check_json(body: bytes) -> None:
    """Stricter than the routes' own parser, which takes NaN and lone surrogates."""
    try:
        level: list[Json] = [orjson.loads(body or b"null")]
    except orjson.JSONDecodeError as error:
        raise HTTPException(422, f"the body is not JSON: {error}") from None
    for _ in range(MAX_DEPTH):
        members = (it.values() if type(it) is dict else it for it in level if _nests(it))
        level = [member for group in members for member in group]
    if any(map(_nests, level)):
        raise HTTPException(422, f"the body is nested more than {MAX_DEPTH} levels deep")


def _nests(value: Json) -> bool:
    return type(value) in (dict, list)


async def _refuse(refusal: HTTPException, unread: Receive | None, send: Send) -> None:
    """It answers at once, then lingers: a client cut off as it sends never reads the answer."""
    response = JSONResponse({"detail": refusal.detail}, headers=refusal.headers)
    status, headers = refusal.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while unread and (await unread()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
