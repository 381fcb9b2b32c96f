"""Properties that are expressions over what a team or a strategy knows, such as `until`."""

from collections.abc import Callable, Mapping

from flowc.compiler.checker import expressions, tree, wrappers
from flowc.compiler.checker.context import Context, unique
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir.types import Type
from flowc.dsl import syntax


def expression(
    cx: Context, key: str, node: syntax.Expr, knows: Mapping[str, Type], gives: Type | None
) -> Callable[[Type], str]:
    """It may call tools, agents and flows, and is run with what it `knows` as its variables.

    It `gives` a value of that type, or with `None`, of the type that the agent's caller expects.
    """
    routines: dict[str, str] = {}

    def routine_for(output: Type) -> str:
        expected = gives or output

        def value(inner: Context) -> tree.Term:
            for name, type_ in knows.items():
                inner.variables.set(name, Binding(type_))
            return expressions.expect(inner, node, expected, f"`{key}`")

        if repr(expected) not in routines:
            wanted = f"{key}:{cx.owner}"
            name = unique(wanted, f"{wanted}_1", cx.compilation.wrappers)
            at = syntax.Name(key, span=node.span)
            routines[repr(expected)] = wrappers.request(cx, name, at, value)
        return routines[repr(expected)]

    if gives:
        routine_for(gives)  # So that it is checked, even if nothing calls the agent.
    return routine_for
