"""How a declared tool reaches the world: a request, a program, or a tool of an MCP server.

An expression here reads the tool's parameters as variables. One in a header, a query or an
environment may also read the tool's credentials, each only whole or as a slot of a template.
"""

import re
from typing import Final, Literal, TypeAlias

from flowc.compiler.ir.expressions import Expr, Template
from flowc.compiler.ir.node import Node, omitted

Method: TypeAlias = Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]
Pairs: TypeAlias = tuple[tuple[str, Expr], ...]
"""Names and values. `None` is left out. A list repeats its name, but is JSON in an environment."""

REQUEST_TIMEOUT: Final = 60
MAX_BYTES: Final = 4_000_000
QUEUE_NAME: Final = re.compile(r"[\w.-]{1,100}", re.ASCII)
QUEUE_ADVICE: Final = "use 1 to 100 letters, digits, `_`, `-` and `.`"


class Service(Node):
    request_timeout: int | float | None = omitted(REQUEST_TIMEOUT)
    """Seconds for one call. `None` leaves that to the step's `timeout`."""
    max_bytes: int = omitted(MAX_BYTES)


class Http(Service):
    method: Method
    origin: str
    """The scheme, the host and the port."""
    path: Template
    """Its text is sent as it is written, and its values are percent-encoded."""
    query: Pairs = omitted(())
    headers: Pairs = omitted(())
    body: Expr | None = omitted(None)
    """Sent as JSON."""
    form: Pairs = omitted(())


class Command(Service):
    program: str
    arguments: tuple[Expr, ...] = omitted(())
    """Each gives one argument, or a list of them, or `None`."""
    stdin: Expr | None = omitted(None)
    env: Pairs = omitted(())
    cwd: str = omitted(".")
    """Relative to the folder of the compiled file."""
    exit_codes: tuple[int, ...] = omitted((0,))


class Server(Node):
    """An MCP server, which has a `command` or a `url`."""

    name: str
    command: tuple[str, ...] = omitted(())
    env: Pairs = omitted(())
    cwd: str = omitted(".")
    url: str | None = omitted(None)
    headers: Pairs = omitted(())
    concurrency: int | None = omitted(None)
    rate: float | None = omitted(None)
    """Both count the calls of all its tools together."""


class Mcp(Service):
    server: Server
    name: str
    """What the server calls the tool."""
