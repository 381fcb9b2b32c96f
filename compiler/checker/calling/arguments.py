"""Matches the arguments of a call with the parameters of its callee."""

from collections.abc import Iterable

from flowc.compiler.checker import rules
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from, listed
from flowc.compiler.checker.values import expressions
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax


def matched(
    cx: Context, node: syntax.Call, name: str, signature: Signature, noun: str = "argument"
) -> dict[str, syntax.Expr]:
    """Each parameter that the call gives, with its expression, in written order."""
    parameters = signature.parameters.fields
    by_position = list(parameters)[: signature.positional]
    given = dict(zip(by_position, node.arguments, strict=False))
    strays = list(node.arguments[len(by_position) :])
    if strays:
        takes = counted(len(by_position), "argument")
        message = f"`{name}` takes {takes} by position, but is given {len(node.arguments)}"
        by_name = list(parameters)[len(by_position) :]
        help = f"give {listed(by_name)} by name" if by_name else None
        cx.error(Code.WRONG_ARGUMENT, strays[0].span, message, help)
    for keyword in node.keywords:
        key = keyword.name.text
        if key in parameters and key not in given:
            given[key] = keyword.value
            continue
        strays.append(keyword.value)
        if key in given:
            cx.error(Code.DUPLICATE, keyword.name.span, f"`{key}` is given twice")
        else:
            refuse_keyword(cx, keyword.name, name, parameters, noun)
    missing = [key for key, field in parameters.items() if field.required and key not in given]
    if missing and not strays:
        plural = "s" if len(missing) > 1 else ""
        message = f"`{name}` needs the {noun}{plural} {listed(missing)}"
        cx.error(Code.MISSING_ARGUMENT, node.span, message)
    check_loosely(cx, strays)
    return given


def refuse_keyword(
    cx: Context, key: syntax.Name, callee: str, known: Iterable[str], noun: str = "argument"
) -> None:
    if cx.recorder:
        cx.recorder.offer(key, "argument", known := list(known))
    help = choose_from(key.text, known)
    if noun == "argument" and key.text in rules.STEP:
        help = f"a step's options follow the call: `{callee}(...) with {key.text}=...`"
    code = Code.WRONG_ARGUMENT if noun == "argument" else Code.UNKNOWN_FIELD
    cx.error(code, key.span, f"`{callee}` has no {noun} `{key.text}`", help)


def check_loosely(cx: Context, nodes: Iterable[syntax.Expr]) -> None:
    """Looks for other mistakes in arguments whose purpose is not known."""
    for node in nodes:
        if not isinstance(node, syntax.Lambda | syntax.ListDisplay) and not (
            isinstance(node, syntax.Name) and node.text in cx.symbols
        ):
            expressions.infer(cx, node)


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"
