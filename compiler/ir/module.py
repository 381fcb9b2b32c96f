"""A compiled program: graphs, and the flows, tools and types that they mention."""

import hashlib
from typing import Annotated, Final, Literal, TypeAlias

from flowc.compiler.ir import macros
from flowc.compiler.ir.expressions import Expr
from flowc.compiler.ir.node import ByKind, Node, omitted
from flowc.compiler.ir.policies import Policy
from flowc.compiler.ir.schedules import Schedule
from flowc.compiler.ir.services import Command, Http, Mcp
from flowc.compiler.ir.states import Call, Effect, End, Fork, Set, Wait
from flowc.compiler.ir.types import Record, Type

FORMAT_VERSION: Final = 1
SEMANTICS_VERSION: Final = 1

CoreState: TypeAlias = Set | Effect | Wait | Call | Fork | End
MacroState: TypeAlias = (
    macros.For
    | macros.Loop
    | macros.Machine
    | macros.Try
    | macros.Undo
    | macros.Review
    | macros.Parallel
    | macros.Map
    | macros.Reduce
    | macros.Race
    | macros.Ask
    | macros.Answer
)
State: TypeAlias = Annotated[CoreState | MacroState, ByKind()]


class Graph(Node):
    """States in reading order. A frame starts in the first."""

    role: Literal["flow", "agent", "body"] = "body"
    title: str | None = omitted(None)
    """An agent's name. Whatever runs in the graph, at any depth, is reported under it."""
    cells: dict[str, Expr] = omitted({})
    """The cells that each frame of this graph declares, with their first values."""
    states: dict[str, State]

    @property
    def start(self) -> str:
        return next(iter(self.states))


class Flow(Node):
    """A way into the module. `graph` starts with the inputs as its variables."""

    graph: str
    doc: str | None = omitted(None)
    parameters: Record
    returns: Type


class Tool(Node):
    """A function outside the graph. With no `python` and no service, the host binds it by name."""

    python: str | None = omitted(None)
    """`module:function`."""
    folder: str = omitted(".")
    """Where to look for the module first, relative to the folder of the compiled file."""
    http: Http | None = omitted(None)
    command: Command | None = omitted(None)
    mcp: Mcp | None = omitted(None)
    credentials: tuple[str, ...] = omitted(())
    """The names of the secrets that it is given."""
    concurrency: int | None = omitted(None)
    rate: float | None = omitted(None)
    """The most calls a second."""
    queue: str | None = omitted(None)
    """On Temporal, only the workers that serve this queue call it."""
    untrusted: bool = omitted(False)
    """What it returns may have been written by a stranger."""
    sensitive: bool = omitted(False)
    """A stranger must not be able to have it called."""
    parameters: Record
    returns: Type

    @property
    def service(self) -> Http | Command | Mcp | None:
        return self.http or self.command or self.mcp


class Module(Node):
    format: int = FORMAT_VERSION
    semantics: int = SEMANTICS_VERSION
    types: dict[str, Type] = omitted({})
    tools: dict[str, Tool] = omitted({})
    policies: dict[str, Policy] = omitted({})
    schedules: dict[str, Schedule] = omitted({})
    flows: dict[str, Flow]
    started: dict[str, Flow] = omitted({})
    """The flows that `start` and `restart` name, of any file. They are no ways in for a caller."""
    graphs: dict[str, Graph]

    def hash(self) -> str:
        """Identifies what the module does. Comments, layout and file names leave it alone."""
        return hashlib.sha256(self.model_dump_json(without={"position"}).encode()).hexdigest()
