"""Tools that are a request, a command or a tool of an MCP server, and those servers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Self, Unpack

from flowc.building.assembly import Assembly
from flowc.building.declarable import Declarable, name_for
from flowc.building.definitions import field_for
from flowc.building.tools import Seconds, Tool, ToolOptions
from flowc.compiler.python.callables import Unsupported, header_of
from flowc.dsl import syntax as s
from flowc.dsl.python.options import StepOptions
from flowc.dsl.python.places import caller, mistake
from flowc.dsl.python.tracing import active, current
from flowc.dsl.python.values import setting


class ServerOptions(StepOptions, total=False):
    command: Sequence[str]
    env: Mapping[str, str] | Callable[..., object]
    cwd: str
    url: str
    headers: Mapping[str, str] | Callable[..., object]
    credentials: Sequence[str]
    pin: str
    only: Sequence[str]
    exclude: Sequence[str]
    prefix: str
    sequential: bool
    untrusted: bool
    sensitive: bool
    concurrency: int
    rate: float
    queue: str
    request_timeout: Seconds
    max_bytes: int


class Server(Declarable):
    """An MCP server. Among an agent's `tools`, it stands for all of its own."""

    def __init__(self, name: str, options: ServerOptions) -> None:
        self._wanted = name_for(None, name, "server")
        self._options = options
        self._at = trace.here() if (trace := active()) else caller()
        self._tools: list[ServiceTool] = []

    def __call__(self, *_: object, **__: object) -> NoReturn:
        message = f"`{self._wanted}` is an MCP server, not a function"
        help = f"to call one of its tools, declare it: `@flowc.tool(mcp={self._wanted})`"
        raise current().refuse(message, help) if active() else TypeError(f"{message}; {help}")

    def _bound_to(self, instance: object) -> Self:
        return self

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        for tool in self._tools:  # Their options hold even if no flow mentions them.
            assembly.name_of(tool)
        properties = assembly.declared_options(self._options, self._at)
        return s.Entity(s.Name("mcp", span=self._at), name, properties, span=self._at)


def mcp(name: str, /, **options: Unpack[ServerOptions]) -> Server:
    """Declares an MCP server, with a `command` or a `url`, and the options of all its tools."""
    return Server(name, options)


class ServiceTool(Tool):
    """Its function gives the signature and the description, and is never called."""

    def __init__(
        self, function: Callable[..., Any], name: str | None, options: ToolOptions
    ) -> None:
        super().__init__(function, name, options)
        if "mcp" in options:
            if not isinstance(server := options["mcp"], Server):
                raise TypeError(f"`mcp` takes what `flowc.mcp(...)` gives, not {server!r}")
            server._tools.append(self)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if not active():
            raise TypeError(f"`{self._wanted}` is only declared here, so only a flow can call it")
        return self._step(arguments, keywords, {})

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        at = self._at
        try:
            header = header_of(self._function)
        except Unsupported as reason:
            raise mistake(at, str(reason), None) from None
        given: dict[str, object] = {"doc": header.doc} if header.doc else {}
        given |= self.tool_options
        server = given.pop("mcp", None)
        properties = assembly.declared_options(given, at)
        with assembly.declaring(at):
            fields = tuple(field_for(assembly, each, at) for each in header.parameters)
            if isinstance(server, Server):
                properties += (setting("mcp", s.Name(assembly.name_of(server), span=at)),)
        returns = None if header.returns is Any else assembly.annotation(header.returns, at)
        return s.Tool(name, fields, returns, properties, span=at)
