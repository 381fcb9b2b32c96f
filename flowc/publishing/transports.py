"""Serves until told to stop. Runs that are under way are cut short, for a later call to resume."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, TextIO

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from flowc.runtime.engine import Engine


def over_stdio(server: Server[Any], engine: Engine, wire: TextIO) -> None:
    """`wire` is the standard output, which nothing else may write to."""

    async def serve() -> None:
        async with engine, stdio_server(stdout=anyio.wrap_file(wire)) as streams:
            reading, writing = streams
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve())


def over_http(
    server: Server[Any],
    engine: Engine,
    host: str,
    port: int,
    hosts: Iterable[str],
    say: Callable[[str], object],
) -> None:
    """At `/mcp`, behind the token and the checks of `flowc serve`."""
    from flowc.server import access, gate, listening  # First: it says if the extra is missing.

    # isort: split
    from fastapi import FastAPI

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with engine, server.session_manager.run():
            yield

    left_to_the_gate = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    inner = server.streamable_http_app(transport_security=left_to_the_gate)
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    token = app.state.token = access.token_for(None)
    guarded = gate.Gate(inner, access.Access(token, [host, *hosts], read_only=False))

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # A call that is open at shutdown is no fault.
            await guarded(scope, receive, send)

    app.mount("", handle)

    def announce(url: str) -> None:
        say(f"Serving at {url.partition('#')[0]}mcp")
        if not access.chosen_token(None):
            say(f"Token: {token}")

    listening.listen(app, host, port, announce)
