"""The tools that an agent is offered."""

from functools import partial
from typing import Final

from flowc.compiler.checker import tree
from flowc.compiler.checker.calling import steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring import agents, wrappers
from flowc.compiler.checker.symbols import Agent, Callee, Offered, Refused, Server
from flowc.compiler.checker.values import names
from flowc.compiler.ir.expressions import Const, Var
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.types import STR, Record, record
from flowc.dsl import syntax

TASK: Final = record(task=STR)


def listed(cx: Context, node: syntax.Expr) -> tuple[Offered, ...] | None:
    """`None` if any of them has been refused."""
    help = "write `tools = [search, fetch]`"
    if not isinstance(node, syntax.ListDisplay):
        cx.error(Code.WRONG_TYPE, node.span, "`tools` must be a list of names", help)
        return None
    tools: dict[str, Offered] = {}
    written: set[str] = set()
    is_complete = True
    for item in node.items:
        if not isinstance(item, syntax.Name):
            cx.error(Code.WRONG_TYPE, item.span, "a tool is given by its name alone", help)
            is_complete = False
            continue
        if item.text in written:
            cx.error(Code.DUPLICATE, item.span, f"two tools are named `{item.text}`")
        offered = None if item.text in written else _offered_by(cx, item)
        written.add(item.text)
        is_complete &= offered is not None
        for tool in offered or ():
            if tools.setdefault(tool.name, tool) != tool:
                fix = "give the server a `prefix`, or `exclude` the tool"
                cx.error(Code.DUPLICATE, item.span, f"two tools are named `{tool.name}`", fix)
    return tuple(tools.values()) if is_complete else None


def _offered_by(cx: Context, name: syntax.Name) -> tuple[Offered, ...] | None:
    match symbol := cx.symbols.get(name.text):
        case Callee():
            return (Offered(name.text, symbol),)
        case Server():
            return symbol.offered
        case None:
            usable = (n for n, s in cx.symbols.items() if isinstance(s, Callee | Server))
            names.unknown(cx, name, usable)
        case _ if not isinstance(symbol, Refused):
            message = f"`{name.text}` is {names.describe(symbol)}, not a tool, a flow or an agent"
            cx.error(Code.WRONG_TYPE, name.span, message)
    return None


def offer(cx: Context, tool: Offered) -> AgentTool:
    callee = tool.callee
    at = syntax.Name(callee.name, span=callee.span)
    return AgentTool(
        name=tool.name,
        doc=doc_of(callee),
        parameters=parameters_of(callee),
        body=wrappers.request(cx, f"tool:{callee.key}", at, partial(_called, callee)),
        sequential=callee.sequential.get(),
    )


def _called(callee: Callee, cx: Context) -> tree.Term:
    given = Var(name="arguments")
    if isinstance(callee, Agent):
        prompt = tree.dict_term({"prompt": tree.apply("field", given, Const(value="task"))})
        step = agents.bare(cx, callee.name, callee, callee.profile.get(), prompt, None, callee.span)
    else:
        step = steps.bare(callee, callee.name, given, callee.span)
    return steps.with_options(cx, step, {}, callee).term


def doc_of(callee: Callee) -> str | None:
    return callee.profile.get().doc if isinstance(callee, Agent) else callee.signature.get().doc


def parameters_of(callee: Callee) -> Record:
    return TASK if isinstance(callee, Agent) else callee.signature.get().parameters
