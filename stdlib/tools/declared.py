"""What `http`, `command` and MCP tools share: checked arguments, a time limit, a checked result."""

import asyncio
from typing import Final

from flowc.compiler.ir.module import Tool
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics import codec
from flowc.compiler.ir.semantics.conform import build_check, build_fits
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.services import Service
from flowc.compiler.ir.types import ANY, NONE, Types
from flowc.compiler.redaction import redacted
from flowc.engine.effects import Failure, Handler, Invocation
from flowc.stdlib.tools.failures import fault_of, storable

_LONGEST_EXCERPT: Final = 2000


class Contract:
    """A declared tool's parameters, result and limits."""

    def __init__(self, name: str, tool: Tool, service: Service, types: Types) -> None:
        self.name, self.types, self.max_bytes = name, types, service.max_bytes
        self._tool, self._seconds = tool, service.request_timeout
        self._check_arguments = build_check(tool.parameters, types, f"the arguments of `{name}`")
        # A service may add a field at any time, and that should break no flow.
        self._check_result = build_check(
            tool.returns, types, f"the result of `{name}`", drop_unknown=True
        )
        self.fits = build_fits(tool.returns, types)
        self.is_untyped = tool.returns == ANY

    def handler(self, call: Handler) -> Handler:
        async def handle(arguments: dict[str, Json], invocation: Invocation) -> Json:
            invocation.spent["tool_calls"] = 1
            limit = asyncio.timeout(self._seconds)
            try:
                async with limit:
                    result = await call(self._check_arguments(arguments), invocation)
                return None if self._tool.returns == NONE else self._check_result(result)
            except Fault as fault:
                fault.args = (storable(str(fault)),)
                raise
            except Failure:
                raise
            except Exception as error:
                if not limit.expired():
                    raise fault_of(error) from None
            message = f"`{self.name}` took longer than its `request_timeout`, {self._seconds:g} s"
            raise Fault("Timeout", message, transient=True)

        return handle

    def variables(self, arguments: dict[str, Json], invocation: Invocation) -> dict[str, Json]:
        """What the declaration's expressions read."""
        return dict.fromkeys(self._tool.parameters.fields) | arguments | {**invocation.credentials}

    def read(self, text: str, *, is_json: bool = False) -> Json:
        """The text itself where the result may be text, and otherwise the JSON that it holds."""
        if self._tool.returns == NONE or (self.fits(text) and not (is_json and self.is_untyped)):
            return text
        try:
            return codec.parse(text) if text.strip() else None
        except ValueError as error:
            raise Fault("Invalid", f"the result of `{self.name}` is {error}") from None

    def too_large(self) -> Fault:
        message = f"the result of `{self.name}` is over its `max_bytes`, {self.max_bytes:,}"
        return Fault("Limit", message)


def excerpt(text: str, *, from_end: bool = False) -> str:
    """Enough for an error's message. Secrets go first, since half of one would not be found."""
    if len(text := redacted(text).strip()) <= _LONGEST_EXCERPT:
        return text
    return f"...{text[-_LONGEST_EXCERPT:]}" if from_end else f"{text[:_LONGEST_EXCERPT]}..."
