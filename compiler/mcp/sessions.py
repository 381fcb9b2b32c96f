"""A connection to an MCP server, through the official SDK."""

from __future__ import annotations

import asyncio
import contextlib
import importlib.util
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, TextIO, TypeVar

from flowc.compiler.ir.semantics.codec import text_of
from flowc.compiler.ir.semantics.evaluate import evaluate
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.semantics.pairs import headers_of
from flowc.compiler.ir.services import Server
from flowc.compiler.redaction import Redactor

if TYPE_CHECKING:
    import httpx2
    from mcp import Client

T = TypeVar("T")

_STDERR_KEPT: Final = 2000

# What matters of the SDK's log comes back as errors. Without a handler it prints tracebacks.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Session:
    """Connects at once, in a task of its own: the SDK must be left by the task that entered it."""

    def __init__(self, server: Server, folder: Path, credentials: Mapping[str, str]) -> None:
        self._server, self._folder, self._credentials = server, folder, dict(credentials)
        self._redactor = Redactor(credentials.values())
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._stderr = b""
        self._status: int | None = None
        """That of the last response, if it refused a request."""
        self._failure: BaseException | None = None
        self.ended = asyncio.create_task(self._hold(), name=f"mcp {server.name}")

    @property
    def is_open(self) -> bool:
        return not (self._closing.is_set() or self.ended.done())

    async def use(self, work: Callable[[Client], Awaitable[T]]) -> T:
        """Raises a `Fault` if the server refuses the request, or cannot be reached."""
        either: list[asyncio.Future[Any]] = [self._client, self.ended]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self.ended.done():
            raise self._lost()
        from mcp import MCPError
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        try:
            return await work(self._client.result())
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._failure = self._failure or error
        except MCPError as error:
            raise self._refusal(error) from None
        await self.aclose()
        raise self._lost()

    def close(self) -> None:
        if self.is_open and not self._client.done():
            self.ended.cancel()
        self._closing.set()

    def give_up_connecting(self) -> None:
        if not self._client.done():
            self.close()

    async def aclose(self) -> None:
        self.close()
        await asyncio.wait([self.ended])

    async def _hold(self) -> None:
        try:
            # Importing takes over a second, which the other runs on this loop need not wait for.
            await asyncio.to_thread(importlib.import_module, "mcp")
            async with AsyncExitStack() as stack:
                stack.enter_context(self._redactor.guarding_logs())
                connect = self._over_http if self._server.url else self._over_stdio
                self._client.set_result(await stack.enter_async_context(await connect(stack)))
                await self._closing.wait()
        except Exception as error:
            self._failure = error

    async def _over_stdio(self, stack: AsyncExitStack) -> Client:
        from mcp import StdioServerParameters
        from mcp.client.stdio import stdio_client

        program, *arguments = self._server.command
        values = {name: evaluate(expr, {}, self._credentials) for name, expr in self._server.env}
        declared = {name: text_of(value) for name, value in values.items() if value is not None}
        parameters = StdioServerParameters(
            command=program,
            args=arguments,
            env=self._credentials | declared,
            cwd=self._folder / self._server.cwd,
        )
        stderr = await stack.enter_async_context(self._keeping_stderr())
        return _client_over(stdio_client(parameters, errlog=stderr))

    async def _over_http(self, stack: AsyncExitStack) -> Client:
        import httpx2
        from mcp.client.streamable_http import streamable_http_client

        http = httpx2.AsyncClient(
            headers=headers_of(self._server.headers, {}, self._credentials),
            timeout=httpx2.Timeout(30, read=None, pool=None),
            event_hooks={"response": [self._note_status]},
        )
        await stack.enter_async_context(http)
        return _client_over(streamable_http_client(str(self._server.url), http_client=http))

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave it out."""
        if response.request.method == "POST":
            self._status = response.status_code if response.is_error else None

    @asynccontextmanager
    async def _keeping_stderr(self) -> AsyncIterator[TextIO]:
        loop = asyncio.get_running_loop()
        reading, writing = os.pipe()
        os.set_blocking(reading, False)

        def keep() -> None:
            with contextlib.suppress(BlockingIOError):
                self._stderr = (self._stderr + os.read(reading, 1 << 16))[-(1 << 16) :]

        loop.add_reader(reading, keep)
        try:
            with os.fdopen(writing, "w") as stderr:
                yield stderr
        finally:
            keep()
            loop.remove_reader(reading)
            os.close(reading)

    def _refusal(self, error: BaseException) -> Fault:
        server = f"the MCP server `{self._server.name}`"
        if (status := self._status) is None or status == 400:
            return Fault("ToolError", f"{server} refused the request: {error}")
        transient = status in (408, 429) or status >= 500
        return Fault(f"HTTP{status}", f"{server} answered {status}: {error}", transient=transient)

    def _lost(self) -> Fault:
        error = self._failure
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Fault):
            return error
        has_connected = self._client.done()
        if error and self._status and not has_connected:
            return self._refusal(error)
        what = "lost the connection to" if has_connected else "cannot connect to"
        message = f"{what} the MCP server `{self._server.name}`"
        if error:
            message += f": {str(error) or type(error).__name__}"
        if said := self._last_words():
            message += f"\nits standard error ends:\n{said}"
        cannot_start = isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError)
        return Fault("ConnectionError", message, transient=not cannot_start)

    def _last_words(self) -> str:
        text = self._stderr.decode(errors="replace").strip()
        return self._redactor.text(text)[-_STDERR_KEPT:]  # The cut could halve a secret.


def _client_over(transport: Any) -> Client:
    """It takes forms as input-required results. One in the middle of a call could not be parked."""
    from mcp import Client, types

    async def refuse(context: object, params: object) -> types.ErrorData:
        message = "this client takes questions only as input-required results"
        return types.ErrorData(code=types.INVALID_REQUEST, message=message)

    forms = types.ElicitationCapability(form=types.FormElicitationCapability())
    return Client(transport, elicitation_callback=refuse, elicitation_capabilities=forms)
