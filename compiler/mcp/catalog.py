"""The list of a server's tools, from the server or from the file that pins it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

from flowc import extras
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics import codec
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.services import Server
from flowc.compiler.ir.types import Record
from flowc.compiler.mcp.schemas import parameters_of
from flowc.compiler.redaction import Redactor

if TYPE_CHECKING:
    from mcp import Client

_MOST_TOOLS: Final = 1000
_LONGEST_NAME: Final = 64


class Unlisted(Exception):
    """The list cannot be had."""


class Listed(NamedTuple):
    name: str
    doc: str | None
    parameters: Record


STAND_IN: ContextVar[Callable[[Server, Path, Sequence[str], float], list[Json]] | None] = (
    ContextVar("stand_in", default=None)
)
"""What answers in place of `asked`, in an editor. No pin is written from its answer."""


def plain_name(name: str) -> str:
    """One that a flow can declare and every provider accepts: `fs.read` becomes `fs_read`."""
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)[:_LONGEST_NAME]


def tools_of(
    server: Server, folder: Path, credentials: Sequence[str], pin: Path | None, seconds: float
) -> list[Listed]:
    """In the order of their names. A `pin` that does not exist yet is written."""
    if pin and pin.exists():
        return _pinned(pin)
    ask = STAND_IN.get() or asked
    entries = sorted(ask(server, folder, credentials, seconds), key=lambda each: each["name"])
    if pin and ask is asked:
        try:
            pin.write_text(json.dumps(entries, indent=2, ensure_ascii=False) + "\n", "utf-8")
        except OSError as error:
            raise Unlisted(f"cannot write {pin.name}: {error.strerror}") from None
    return list(map(_listed, entries))


def _pinned(pin: Path) -> list[Listed]:
    try:
        entries = codec.parse(pin.read_text("utf-8-sig"))
        if not isinstance(entries, list):
            raise ValueError("it is not a list of tools")
        return list(map(_listed, entries))
    except (OSError, ValueError, Fault) as error:
        raise Unlisted(f"cannot read {pin.name}: {error}; delete it to have it written") from None


def _listed(entry: Json) -> Listed:
    match entry:
        case {"name": str(name), "inputSchema": dict(schema)}:
            doc = entry.get("description")
            return Listed(name, str(doc).strip() if doc else None, parameters_of(schema))
    raise ValueError("each tool needs a `name` and an `inputSchema`")


def asked(server: Server, folder: Path, credentials: Sequence[str], seconds: float) -> list[Json]:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from flowc.compiler.mcp.sessions import Session

    extras.require("mcp", "MCP", Unlisted)
    if missing := [name for name in credentials if not os.environ.get(name)]:
        raise Unlisted(f"the credential {missing[0]} is not in the environment")
    secrets = {name: os.environ[name] for name in credentials}
    hide = Redactor(secrets.values())

    async def ask() -> list[Json]:
        session = Session(server, folder, secrets)
        try:
            return await asyncio.wait_for(session.use(_every_page), seconds)
        finally:
            await session.aclose()

    try:
        with ThreadPoolExecutor(1) as pool:  # This thread may be running a loop already.
            entries = pool.submit(asyncio.run, ask()).result()
    except TimeoutError:
        raise Unlisted(f"it did not answer within {seconds:g} s") from None
    except Exception as error:  # A server can upset the SDK in any way.
        raise Unlisted(hide.text(str(error))) from None
    # A description or a default may quote the server's settings, and goes into the pin and the IR.
    return [
        entry | {key: hide.value(entry[key]) for key in ("description", "inputSchema")}
        for entry in entries
    ]


async def _every_page(client: Client) -> list[Json]:
    entries: list[Json] = []
    cursor = None
    while len(entries) <= _MOST_TOOLS:
        page = await client.list_tools(cursor=cursor)
        entries += (
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
            for tool in page.tools
        )
        if not (cursor := page.next_cursor) and len(entries) <= _MOST_TOOLS:
            return list(codec.plain([_within_64_bits(entry) for entry in entries]))
    raise Fault("Limit", f"it lists more than {_MOST_TOOLS} tools")


def _within_64_bits(entry: Json) -> Json:
    """Schemas made from unsigned types have bounds that only a float can hold."""
    return json.loads(
        json.dumps(entry), parse_int=lambda text: int(text) if len(text) < 19 else float(text)
    )
