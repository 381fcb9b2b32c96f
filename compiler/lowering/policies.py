"""What a policy says of a tool, it says of every other declaration of the same thing."""

import posixpath
from collections.abc import Mapping

from flowc.compiler.ir.module import Tool
from flowc.compiler.ir.policies import Policy


def widened(policy: Policy, tools: Mapping[str, Tool]) -> Policy:
    def with_twins(keys: tuple[str, ...]) -> tuple[str, ...]:
        named = [_identity(key, tools[key]) for key in keys if key in tools]
        twins = (key for key, tool in tools.items() if _identity(key, tool) in named)
        return tuple(dict.fromkeys((*keys, *twins)))

    return policy.but(
        gated=with_twins(policy.gated),
        never_tools=with_twins(policy.never_tools),
        order=tuple(map(with_twins, policy.order)),
    )


def _identity(key: str, tool: Tool) -> object:
    if tool.python:
        return tool.python, posixpath.normpath(tool.folder)
    if tool.mcp:
        return tool.mcp.server, tool.mcp.name
    return tool.service or key
