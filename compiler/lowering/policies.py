"""What a policy says of a tool, it says of every other declaration of the same thing."""

import inspect

from flowc.compiler.checker.tree import Program
from flowc.compiler.ir.policies import Policy


def widened(policy: Policy, program: Program) -> Policy:
    identities = {key: _identity(key, program) for key in program.tools}

    def with_twins(keys: tuple[str, ...]) -> tuple[str, ...]:
        named = [identities[key] for key in keys if key in identities]
        twins = (key for key, identity in identities.items() if identity in named)
        return tuple(dict.fromkeys((*keys, *twins)))

    return policy.but(
        gated=with_twins(policy.gated),
        never_tools=with_twins(policy.never_tools),
        order=tuple(map(with_twins, policy.order)),
    )


def _identity(key: str, program: Program) -> object:
    tool = program.tools[key]
    if callable(function := program.functions.get(key)):
        return inspect.unwrap(function)
    if tool.mcp:
        return tool.mcp.server, tool.mcp.name
    return tool.service or key
