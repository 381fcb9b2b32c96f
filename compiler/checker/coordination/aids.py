"""Properties that are expressions over what a team or a strategy knows, such as `until`."""

from collections.abc import Callable, Mapping

from flowc.compiler.checker import tree
from flowc.compiler.checker.context import Context, unique
from flowc.compiler.checker.declaring import wrappers
from flowc.compiler.checker.symbols import Agent, Callee, Typed
from flowc.compiler.checker.types.fitting import coerce
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.values import expressions
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir.types import STR, Exactly, Type
from flowc.dsl import syntax


def name_or_expression(
    cx: Context,
    key: str,
    node: syntax.Expr,
    knows: Mapping[str, Type],
    gives: Type | None,
    brief: str | None = None,
) -> Callable[[Type], str]:
    """Like `expression`, but a bare name stands for a call of that agent, flow or function.

    A flow or a function takes what is known by name, or else in order. An agent's prompt is the
    first thing known, with the rest as its context; or else the further variable named by `brief`.
    """
    if not isinstance(node, syntax.Name) or node.text in knows:
        return expression(cx, key, node, knows, gives)
    at, callee = node.span, cx.symbols.get(node.text)
    keywords: dict[str, syntax.Expr] = {}
    if is_agent(cx, node):
        knows = {brief: STR} if brief else knows
        first, *rest = (syntax.Name(name, span=at) for name in knows)
        keywords = {"prompt": first}
        if rest:
            keywords["context"] = syntax.ListDisplay(tuple(rest), span=at)
    elif isinstance(callee, Callee):
        keywords = {name: syntax.Name(it, span=at) for name, it in _passed(callee, knows).items()}
    else:
        return expression(cx, key, node, knows, gives)
    settings = (syntax.Setting(syntax.Name(k, span=at), v, span=at) for k, v in keywords.items())
    return expression(cx, key, syntax.Call(node, (), tuple(settings), span=at), knows, gives)


def is_agent(cx: Context, node: syntax.Expr) -> bool:
    """Whether it is the bare name of one."""
    if not isinstance(node, syntax.Name):
        return False
    symbol = cx.symbols.get(node.text)
    return isinstance(symbol, Agent) if symbol else node.text == "ask"


def _passed(callee: Callee, knows: Mapping[str, Type]) -> dict[str, str]:
    """The variable for each parameter. One with a default gets only a variable of its own name."""
    fields = callee.signature.get().parameters.fields
    needed = [name for name, it in fields.items() if it.required and not it.default]
    spare = [name for name in knows if name not in fields]
    in_order = zip((name for name in needed if name not in knows), spare, strict=False)
    return {name: name for name in fields if name in knows} | dict(in_order)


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
            if gives is None and output == STR:  # Any value can be given as text.
                return expressions.infer(inner, node).term
            found = expressions.infer(inner, node, expected)
            stray = _stray_choice(inner, found.type, expected) if gives else None
            found = Typed(found.term, stray or found.type)
            return coerce(inner, found, expected, f"`{key}`", node.span)

        if repr(expected) not in routines:
            wanted = f"{key}:{cx.owner}"
            name = unique(wanted, f"{wanted}_1", cx.compilation.wrappers)
            at = syntax.Name(key, span=node.span)
            routines[repr(expected)] = wrappers.request(cx, name, at, value)
        return routines[repr(expected)]

    routine_for(gives or STR)  # So that it is checked, even if nothing calls the agent.
    return routine_for


def _stray_choice(cx: Context, found: Type, wanted: Type) -> Type | None:
    """A word that is spelt out and can never fit is a mistake, though the others would do."""
    words = (it for it in cx.types.forms(found) if isinstance(it, Exactly))
    return next((it for it in words if cx.types.fit(it, wanted) is Fit.NO), None)
