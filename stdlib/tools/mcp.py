"""Carries out a tool of an MCP server."""

from __future__ import annotations

import asyncio
import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics import codec
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.services import Mcp
from flowc.compiler.mcp.conventions import REPLY
from flowc.engine.effects import Failure, Invocation
from flowc.stdlib.media import keep
from flowc.stdlib.tools.declared import Contract, excerpt
from flowc.stdlib.tools.mcp_calls import Calls
from flowc.stdlib.tools.mcp_questions import Round

if TYPE_CHECKING:
    from mcp.types import CallToolResult

_MOST_POLLS: Final = 10
_POLL_SECONDS: Final = 0.25


async def call(
    contract: Contract, mcp: Mcp, folder: Path, arguments: dict[str, Json], invocation: Invocation
) -> Json:
    result = await _past_questions(contract, mcp, folder, arguments, invocation)
    if result.is_error:
        text = "\n".join(block.text for block in result.content if block.type == "text")
        raise Fault("ToolError", excerpt(text) or f"`{mcp.name}` failed")
    parts = [await _part(block, invocation) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    if media := [part for part in parts if not isinstance(part, str)]:
        shapes = [parts[0]] if len(parts) == 1 else []
        shapes += [parts, media, media[0], "\n".join(texts)]
        return next(filter(contract.fits, shapes), parts)
    if result.structured_content is None:
        return contract.read("\n".join(texts))
    return _structured(contract, codec.plain(result.structured_content), "\n".join(texts))


async def _past_questions(
    contract: Contract, mcp: Mcp, folder: Path, arguments: dict[str, Json], invocation: Invocation
) -> CallToolResult:
    """Fails with the next question, if there is one. The step then comes back with the answer."""
    from mcp.types import InputRequiredResult

    round = Round()
    if reply := (await invocation.read_cells([REPLY]))[REPLY]:
        invocation.spent["tool_calls"] = 0  # It is still the same call.
        round = Round.after(reply)
    calls = invocation.resources.get(Calls)
    for _ in range(_MOST_POLLS):
        if round.forms:
            raise Failure(round.question(contract.name, invocation.idempotency_key))
        result = await calls.make(mcp, folder, arguments, round, invocation)
        if len(result.model_dump_json(exclude_none=True).encode()) > contract.max_bytes:
            raise contract.too_large()
        if not isinstance(result, InputRequiredResult):
            return result
        if not (round := Round.of(result)).forms:
            await asyncio.sleep(_POLL_SECONDS)
    raise Fault("Limit", f"`{mcp.name}` asked to be called again {_MOST_POLLS} times")


def _structured(contract: Contract, value: Json, text: str) -> Json:
    # Servers wrap whatever is not an object as {"result": ...}.
    is_wrapped = isinstance(value, dict) and value.keys() == {"result"}
    if is_wrapped and (contract.is_untyped or not contract.fits(value)):
        value = value["result"]
    return text if not contract.fits(value) and contract.fits(text) else value


async def _part(block: Any, invocation: Invocation) -> Json:
    """Text, or a reference to media."""
    match block.type:
        case "text":
            return block.text
        case "image" | "audio":
            return await keep(invocation, base64.b64decode(block.data), block.mime_type)
        case "resource" if hasattr(block.resource, "text"):
            return block.resource.text
        case "resource":
            data, name = base64.b64decode(block.resource.blob), str(block.resource.uri)
            return await keep(invocation, data, block.resource.mime_type, name.rpartition("/")[2])
    return block.model_dump_json(by_alias=True, exclude_none=True)
