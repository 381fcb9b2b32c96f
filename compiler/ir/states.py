"""The six kinds of state that the interpreter runs, and the edges between them.

A state finishes with an outcome and a value. The first of its edges that is `on` that outcome, and
whose predicate holds, says where to go. With no such edge the frame itself ends that way, and the
outcome is then that of the `call` which started it. Errors, cancellations, `break` and `goto` all
travel by this one rule.
"""

from typing import Final, Literal

from flowc.compiler.ir.expressions import Const, Expr, Target
from flowc.compiler.ir.node import Node, omitted
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.types import ANY, Type

OK: Final = "ok"
ERROR: Final = "error"
"""The value is `{kind, message, step, file, line, ...}`."""
UNWIND: Final = "unwind"
"""The run, or this part of it, is ending early. The value is `{status, output}`."""
TIMEOUT: Final = "timeout"
"""The state's own `timeout` passed."""
INTERRUPTED: Final = "interrupted"
"""The process died while an effect of this `once` state was in flight."""


class Cap(Node):
    """How often something can happen, by the word of the rewrite that keeps count of it.

    It changes nothing: analyses read it. Equal caps share one count.
    """

    counts: str
    """What is counted, in the plural."""
    most: Expr | None = omitted(None)
    """With none, only the run can tell."""
    since: str | None = omitted(None)
    """The count starts anew at this state; or with the frame that declares this cell; or else with
    the frame that it is in."""
    measure: Literal["number", "fallbacks", "groups", "levels"] = omitted("number")
    """`most` may instead be a model, or the number of items in a tree whose groups have `size`."""
    size: Expr | None = omitted(None)


class Edge(Node):
    to: str
    on: str = omitted(OK)
    when: Expr | None = omitted(None)
    into: str | None = omitted(None)
    """A variable that takes the outcome's value, before `when` is tested."""
    again: bool = omitted(False)
    """What follows is another attempt at the same step, and keeps its idempotency keys."""
    note: Expr | None = omitted(None)
    """A dict for those who watch the run, such as `{"event": "retry", ...}`. It changes nothing."""
    cap: Cap | None = omitted(None)
    """On the times that it is taken."""


class Position(Node):
    file: str
    """Relative to the folder of the file that was compiled."""
    line: int


class BaseState(Node):
    edges: tuple[Edge, ...] = omitted(())
    step: str | None = omitted(None)
    """For a state that a rewrite added, the id of the step it serves."""
    origin: str | None = omitted(None)
    """The construct that this state came from, such as `if`, `loop`, `retry` or `agent`."""
    position: Position | None = omitted(None)
    caps: tuple[Cap, ...] = omitted(())
    """On the child frames that do any work. A fork has one at most; a call's are `since` a cell."""


class Assignment(Node):
    target: Target
    value: Expr


class Set(BaseState):
    """Assigns, in order. With no assignments it only chooses an edge."""

    kind: Literal["set"] = "set"
    assignments: tuple[Assignment, ...] = omitted(())


class End(BaseState):
    """Finishes with any outcome: it returns, raises, or leaves by a tagged exit.

    An error needs only `kind` and `message`. It may add `errors` (the failures that it gathers)
    and `causes` (earlier errors: resuming the failed run goes back to their steps too).
    """

    kind: Literal["end"] = "end"
    outcome: str = omitted(OK)
    value: Expr | None = omitted(None)
    blames_last: bool = omitted(False)
    """The error judges the last result this frame got; resuming asks for that result anew."""


class Blocking(BaseState):
    """A state that takes time. These are the points where a cancellation is delivered."""

    into: str | None = omitted(None)
    timeout: Expr | None = omitted(None)
    shielded: bool = omitted(False)
    """It starts, and runs to its end, even in a frame that has been cancelled."""
    once: bool = omitted(False)
    """A cancellation waits for it. A crash with one of its effects in flight `interrupted` it."""
    options: StepOptions | None = omitted(None)
    """Those not yet rewritten. The core IR has none."""


class Effect(Blocking):
    """Asks the driver to run a function: one of the module's tools, or a `flowc.` built-in."""

    kind: Literal["effect"] = "effect"
    function: str
    arguments: Expr = Const(value={})


class Wait(Blocking):
    """Parks. `subject` is the seconds of a timer, the name of a signal, or what a person sees.

    A `condition` reads cells that other frames assign, and is its own value once it is true. One
    frame wakes at a time, and runs until it blocks, so nothing comes between its test and its act.
    """

    kind: Literal["wait"] = "wait"
    until: Literal["timer", "signal", "answer", "condition"]
    subject: Expr
    type: Type = omitted(ANY)
    question: str | None = omitted(None)
    """The kind of question: `approve`, `input`, `review`, `call` or `once`."""


class Call(Blocking):
    """Runs a graph in a child frame. `arguments` is a dict of the child's first variables.

    A `fresh` child sees no variable of its parent; a `nested` one reads them, and keeps what it
    assigns to itself; a `shared` one reads and assigns them.
    """

    kind: Literal["call"] = "call"
    graph: str
    scope: Literal["fresh", "nested", "shared"] = "fresh"
    arguments: Expr | None = omitted(None)
    cleanup: bool = omitted(False)
    """The child reacts to how something else ended, so resuming cannot take its work back."""


class Branch(Node):
    name: str
    graph: str
    after: tuple[str, ...] = omitted(())
    exports: tuple[str, ...] = omitted(())
    """Variables that the parent takes over if the branch finishes."""


class Each(Node):
    target: Target
    items: Expr
    graph: str


class Fork(Blocking):
    """Runs nested child frames at once: fixed `branches`, or one for `each` item.

    Its value lists, in written order, the values of the children that finished `ok`. It cancels
    the rest once it has the `first` so many, or when a child fails. With `collect`, failures are
    gathered until there are more than `max_failures`, and the value is `{values, errors}`.

    With `until`, the items are in a cell that grows, and each new one gets a child. The fork takes
    no more once the condition is true, and finishes when those that it has taken have.
    """

    kind: Literal["fork"] = "fork"
    branches: tuple[Branch, ...] = omitted(())
    each: Each | None = omitted(None)
    limit: Expr | None = omitted(None)
    first: Expr | None = omitted(None)
    collect: bool = omitted(False)
    max_failures: Expr | None = omitted(None)
    until: Expr | None = omitted(None)
