"""Finds the function behind each of a run's tools."""

import difflib
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from flowc import extras
from flowc.binding.terms import Binding, Tools
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.services import Command, Http, Mcp, Server
from flowc.compiler.python.callables import Unsupported
from flowc.compiler.python.imports import ImportFailure, import_function
from flowc.engine.effects import Handler, Invocation
from flowc.engine.errors import Refused
from flowc.engine.interpreter.program import Program
from flowc.engine.stores.protocol import Launch
from flowc.stdlib.limiter import Limiters
from flowc.stdlib.tools.python import python_handler


def bind(binding: Binding) -> None:
    """What the host gives wins over what the flow imports."""
    program, given, called = binding.program, binding.loans.get("tools") or {}, binding.functions
    for name in filter(called.__contains__, program.module.tools):
        if name not in given and program.module.tools[name].service:
            handler = _declared(program, name, _folder_of(binding.launch))
            mcp = program.module.tools[name].mcp
            binding.handlers[name] = _limited(handler, mcp.server, binding) if mcp else handler
            continue
        function = given.get(name) or _import(program, name, binding.launch, given)
        if not callable(function):
            raise Refused(f"the tool {name} must be a function, not {type(function).__name__}")
        try:
            binding.handlers[name] = _handler(program, name, _ByIdentity(function))
        except Unsupported as error:
            raise Refused(f"cannot use the function given for the tool {name}: {error}") from error


def _import(program: Program, name: str, launch: Launch, given: Tools) -> Callable[..., Any]:
    tool = program.module.tools[name]
    if tool.python is None:
        near = difflib.get_close_matches(name, given, n=1)
        remedy = (
            f"or give the engine the flow that brings it: `Engine(flows=[{launch.entry}])`"
            if launch.settings.get("built")
            else 'or add `python = "module:function"` to its declaration'
        )
        raise Refused(
            f'the tool {name} has no function behind it: pass tools={{"{name}": ...}} from Python, '
            + remedy
            + (f" (tools= has {near[0]})" if near else "")
        )
    try:
        return import_function(tool.python, _folder_of(launch) / tool.folder)
    except ImportFailure as failure:
        raise Refused(f"cannot load the tool {name}: {failure}") from failure


def _folder_of(launch: Launch) -> Path:
    # A run may outlive the folder it was started from, as when a project is deployed anew.
    folder = Path(launch.settings["folder"])
    return folder if folder.is_dir() else Path.cwd()


@lru_cache(maxsize=256)
def _declared(program: Program, name: str, folder: Path) -> Handler:
    """Each kind is imported only by a flow that has it."""
    from flowc.stdlib.tools.declared import Contract

    tool = program.module.tools[name]
    assert tool.service
    contract = Contract(name, tool, tool.service, program.module.types)
    match tool.service:
        case Http() as http:
            from flowc.stdlib.tools.requests import send

            return contract.handler(partial(send, contract, http))
        case Command() as command:
            from flowc.stdlib.tools.commands import run

            return contract.handler(partial(run, contract, command, folder))
        case Mcp() as mcp:
            from flowc.stdlib.tools.mcp import call

            extras.require("mcp", f"the MCP tool {name}", Refused)
            return contract.handler(partial(call, contract, mcp, folder))


def _limited(handler: Handler, server: Server, binding: Binding) -> Handler:
    """A server's tools share its limits. A tool's own are applied around them."""
    if (server.concurrency, server.rate) == (None, None):
        return handler
    if server.rate == 0:
        raise Refused(f"the server {server.name} could never be called: its `rate` must be above 0")
    limiter = binding.resources.get(Limiters)[f"mcp {server.name} {server.url or server.command}"]
    limiter.restrict(server.concurrency, server.rate)

    async def in_turn(arguments: dict[str, Json], invocation: Invocation) -> Json:
        async with limiter:
            return await handler(arguments, invocation)

    return in_turn


class _ByIdentity:
    """Lets any callable be a cache's key, hashable or not."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __hash__(self) -> int:
        return id(self.function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.function is self.function


@lru_cache(maxsize=256)
def _handler(program: Program, name: str, key: _ByIdentity) -> Handler:
    return python_handler(name, key.function, program.module.tools[name], program.module.types)
