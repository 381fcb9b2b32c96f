"""The states that stand for a whole construct until a rewrite replaces them.

A body is named, and is a graph of its own. It finishes `ok` when it runs off its end, and jumps by
ending with a tag: `break`, `continue`, `goto NAME`, `return` or `yield`. For each tag that leaves
a body and that the macro does not take for itself, the macro has an edge.
"""

from typing import Final, Literal

from flowc.compiler.ir.expressions import Const, Expr, Target
from flowc.compiler.ir.node import Json, Node, omitted
from flowc.compiler.ir.states import BaseState, Blocking, Branch, Each
from flowc.compiler.ir.types import Record, Type

BREAK: Final = "break"
CONTINUE: Final = "continue"
RETURN: Final = "return"
YIELD: Final = "yield"
TRANSFER_TO: Final = "transfer_to_"
"""Before a member's name, it names the tool that passes a conversation to that member."""
DROP: Final = "drop"
"""How the body of a `map` ends when it reaches no `yield`."""
GOTO_END: Final = "goto end"


def goto(state: str) -> str:
    return f"goto {state}"


class For(BaseState):
    kind: Literal["for"] = "for"
    target: Target
    items: Expr
    body: str


class Loop(BaseState):
    kind: Literal["loop"] = "loop"
    handle: str
    """The variable that holds `{count, capped}`."""
    body: str
    until: str | None = omitted(None)
    """A body whose value is the condition."""
    max: Expr
    on_max: Literal["fail", "stop"]


class Machine(BaseState):
    kind: Literal["machine"] = "machine"
    handle: str
    """The variable that holds `{count, capped, visits}`."""
    states: dict[str, str]
    """Each state's body, the first state first."""
    max: Expr
    on_max: Literal["fail", "stop"]


class Try(BaseState):
    kind: Literal["try"] = "try"
    body: str
    catch: str | None = omitted(None)
    caught: str | None = omitted(None)
    """The variable in which `catch` finds the error as it was raised."""
    final: str | None = omitted(None)


class Undo(BaseState):
    """Notes that a step has finished, and that `body` compensates it."""

    kind: Literal["undo"] = "undo"
    body: str
    captures: tuple[str, ...] = omitted(())
    """The variables that `body` reads. It sees no others."""


class Review(BaseState):
    kind: Literal["review"] = "review"
    value: Expr
    type: Type
    into: str | None = omitted(None)


class Parallel(BaseState):
    kind: Literal["parallel"] = "parallel"
    branches: tuple[Branch, ...]
    limit: Expr | None = omitted(None)
    on_error: Literal["fail", "continue"] = "fail"


class Map(BaseState):
    """The body yields by finishing `ok`."""

    kind: Literal["map"] = "map"
    each: Each
    into: str | None = omitted(None)
    limit: Expr | None = omitted(None)
    first: Expr | None = omitted(None)
    on_error: Literal["fail", "skip"] = "fail"
    max_failures: Expr | None = omitted(None)


class Reduce(BaseState):
    """The target of `each` takes a group of the items. The body yields by finishing `ok`."""

    kind: Literal["reduce"] = "reduce"
    each: Each
    into: str | None = omitted(None)
    by: Literal["size", "tokens", "window"]
    amount: Expr
    """The most that a group holds: items, tokens, or a share of the models' context window."""
    limit: Expr | None = omitted(None)
    max_levels: Expr | None = omitted(None)


class Race(BaseState):
    kind: Literal["race"] = "race"
    entrants: tuple[Branch, ...]
    into: str | None = omitted(None)


class AgentTool(Node):
    """`body` calls the tool, with its declared options, on the dict in the variable `arguments`."""

    name: str
    doc: str | None = omitted(None)
    parameters: Record
    body: str
    sequential: bool = omitted(False)


class Ask(Blocking):
    """A call of an agent. `arguments` is a dict: `prompt`, and any of `expect`, `context`, `bind`.

    `settings` holds the agent's properties, with the call's own laid over them.
    """

    kind: Literal["ask"] = "ask"
    agent: str
    arguments: Expr
    settings: dict[str, Expr] = omitted({})
    tools: tuple[AgentTool, ...] = omitted(())
    members: tuple[AgentTool, ...] = omitted(())
    """Of a team. Each `body` finds `task` in its `arguments`, and perhaps `past` and `attach`."""
    aids: dict[str, str] = omitted({})
    """The graphs that its team or its strategy calls on, by property, such as `merge`."""
    conductor: str | None = omitted(None)
    """A graph that answers in place of the model, once a team or a strategy is rewritten."""
    screens: dict[str, str] = omitted({})
    """The graphs that its `input` and its `output` must pass, once guardrails are rewritten."""
    output: Type

    def constant(self, setting: str) -> Json:
        """The setting's value, if it is given and is a constant."""
        given = self.settings.get(setting)
        return given.value if isinstance(given, Const) else None


class Answer(BaseState):
    """Takes a model's reply as a value of a type, or finishes as `repair`, with what to tell it."""

    kind: Literal["answer"] = "answer"
    reply: Expr
    type: Type
    repairs: Expr
    repaired: Expr
    """How many replies have been sent back already."""
    keep_cut_off: Expr
    into: str
