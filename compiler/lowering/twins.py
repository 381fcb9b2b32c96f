"""What a policy or a mark says of a tool, it says of every other declaration of the same thing."""

import inspect

from flowc.compiler.checker.rules import MARKS
from flowc.compiler.checker.tree import Program
from flowc.compiler.ir.module import Tool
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


def marked(keys: list[str], program: Program) -> dict[str, Tool]:
    """Those tools, each with the marks of its twins, unless it says otherwise itself."""
    tools = {key: program.tools[key] for key in keys}
    for mark in MARKS:
        bearers = [
            _identity(key, program) for key, it in program.tools.items() if getattr(it, mark)
        ]
        for key in keys if bearers else ():
            if mark not in program.stated_marks.get(key, ()) and _identity(key, program) in bearers:
                tools[key] = tools[key].but(**{mark: True})
    return tools


def _identity(key: str, program: Program) -> object:
    tool = program.tools[key]
    if callable(function := program.functions.get(key)):
        return inspect.unwrap(function)
    if tool.mcp:
        return tool.mcp.server, tool.mcp.name
    return tool.service or key
