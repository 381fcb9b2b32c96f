"""The option `guardrails`, on a declaration or at a call."""

from flowc.compiler.checker import tree
from flowc.compiler.checker.calling.once import Site
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.symbols import Guard, Refused
from flowc.compiler.checker.tree import Option
from flowc.compiler.checker.values import names
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.guardrails import Contract
from flowc.compiler.ir.types import ANY
from flowc.dsl import syntax
from flowc.dsl.source import Span


def listed(cx: Context, node: syntax.Expr, of_agent: bool) -> Option:
    """Its value is the keys of the guardrails, under which the program has them."""
    keys: list[str] = []
    for item in node.items if isinstance(node, syntax.ListDisplay) else (node,):
        if item is node or not isinstance(item, syntax.Name):
            help = "write `guardrails = [no_phone, polite]`"
            cx.error(Code.WRONG_TYPE, item.span, "`guardrails` must be a list of names", help)
        elif (guard := _named(cx, item)) and (guardrail := guard.guardrail.get()):
            if guard.key in keys:
                cx.error(Code.DUPLICATE, item.span, f"`{item.text}` is listed twice")
            elif guardrail.on_fail == "retry" and not of_agent:
                message = f"`{item.text}` retries, and only an agent can be told what was wrong"
                help = 'let it raise, and write `do with retry=2, retry_on=["Guardrail"] { }`'
                cx.error(Code.MISPLACED_OPTION, item.span, message, help)
            cx.compilation.program.guardrails[guard.key] = guardrail
            keys.append(guard.key)
    return Option(Const(value=keys), ANY, node.span)


def _named(cx: Context, name: syntax.Name) -> Guard | None:
    symbol = cx.symbols.get(name.text)
    if symbol is None:
        names.unknown(cx, name, (n for n, s in cx.symbols.items() if isinstance(s, Guard)))
    elif not isinstance(symbol, Guard | Refused):
        message = f"`{name.text}` is {names.describe(symbol)}, not a guardrail"
        cx.error(Code.WRONG_TYPE, name.span, message)
    return symbol if isinstance(symbol, Guard) else None


def contract(
    cx: Context, step: tree.Step, declared: Option | None, own: syntax.Expr | None
) -> Contract | None:
    """Unlike other options, a call's own adds to what its callee declares."""
    if own and not _can_be_guarded(step):
        refuse(cx, own.span)
        return None
    added = listed(cx, own, isinstance(step.action, tree.RunAgent)) if own else None
    keys = dict.fromkeys([*keys_in(cx, declared), *keys_in(cx, added)])
    if not (guardrails := tuple(cx.compilation.program.guardrails[key] for key in keys)):
        return None
    enters = tuple(body for guardrail in guardrails for body in guardrail.bodies)
    cx.compilation.sites.append(Site(cx.owner, step.name, step.span, False, enters, cx.retried))
    return Contract(
        callee=step.name, guardrails=guardrails, parameters=step.parameters, result=step.result
    )


def refuse(cx: Context, at: Span) -> None:
    message = "`guardrails` go on an agent, a tool or a flow, or on a call of one"
    cx.error(Code.MISPLACED_OPTION, at, message)


def _can_be_guarded(step: tree.Step) -> bool:
    return isinstance(step.action, tree.RunAgent | tree.RunFlow | tree.RunFunction)


def keys_in(cx: Context, option: Option | None) -> list[str]:
    if option is None or not isinstance(option.value, Const):
        return []
    keys, known = option.value.value, cx.compilation.program.guardrails
    if isinstance(keys, list) and all(isinstance(key, str) and key in known for key in keys):
        return keys
    refuse(cx, option.span)  # A declaration that has none has read it as any other value.
    return []
