"""A step's options, as they stand until each one's rewrite spells it out in states."""

from flowc.compiler.ir.expressions import Expr
from flowc.compiler.ir.guardrails import Contract
from flowc.compiler.ir.node import Node, omitted
from flowc.compiler.ir.types import ANY, Record, Type


class Approval(Node):
    when: Expr
    callee: str
    parameters: Record
    """What an answer may edit in the state's `arguments`."""


class Retry(Node):
    """`on` gives `"any"` or a list of error kinds. Without it, transient errors are retried."""

    times: Expr | None = omitted(None)
    backoff: Expr | None = omitted(None)
    on: Expr | None = omitted(None)


class StepOptions(Node):
    """From the outside in."""

    approve: Approval | None = omitted(None)
    review: Expr | None = omitted(None)
    fallback: str | None = omitted(None)
    """A body whose value stands in for the step's."""
    max_cost: Expr | None = omitted(None)
    max_total_tokens: Expr | None = omitted(None)
    scopes: Expr | None = omitted(None)
    guardrails: Contract | None = omitted(None)
    retry: Retry | None = omitted(None)
    once: bool = omitted(False)
    timeout: Expr | None = omitted(None)
    result: Type = omitted(ANY)
    """What a person may give in place of the step's value, under `review` or `once`."""
