"""Conditions whose outcome is written into them. A named constant is a switch, and is let be."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.report import Report
from flowc.dsl import syntax


def warn_of_conditions(nodes: Iterable[syntax.Node], report: Report) -> None:
    found: dict[int, tuple[syntax.Expr, str, str]] = {}
    for node in nodes:
        for part in (part for condition in _conditions_of(node) for part in _tested(condition)):
            if outcome := _outcome(part):
                found.setdefault(id(part), (part, outcome, _advice(node, part)))
        for part, advice in _stray_alternatives(node):
            found[id(part)] = (part, _outcome(part) or "the same", advice)
    for part, outcome, advice in found.values():
        message = f"as a condition, this is always {outcome}"
        report.warn(Code.CONSTANT_CONDITION, part.span, message, advice)


def _conditions_of(node: syntax.Node) -> Iterable[syntax.Expr]:
    match node:
        case syntax.If() | syntax.Conditional():
            return [node.test]
        case syntax.Loop(until=condition) | syntax.Goto(condition=condition) if condition:
            return [condition]
        case syntax.Clause():
            return node.conditions
        case syntax.Assert():
            # `assert False` marks a place that must not be reached, and `assert 1 < 2` is a test.
            return [part for part in _tested(node.test) if _is_text_or_display(part)]
    return []


def _tested(condition: syntax.Expr) -> Iterator[syntax.Expr]:
    """The parts of which only the truth matters."""
    match condition:
        case syntax.Logic():
            for operand in condition.operands:
                yield from _tested(operand)
        case syntax.Unary(operator="not"):
            yield from _tested(condition.operand)
        case _:
            yield condition


def _is_text_or_display(node: syntax.Expr) -> bool:
    if isinstance(node, syntax.Literal):
        return isinstance(node.value, str)
    return isinstance(node, syntax.Template | syntax.ListDisplay | syntax.DictDisplay)


def _outcome(node: syntax.Expr) -> str | None:
    match node:
        case syntax.Literal(content) | syntax.ListDisplay(content) | syntax.DictDisplay(content):
            return "true" if content else "false"
        case syntax.Template(parts) if any(part and isinstance(part, str) for part in parts):
            return "true"
        case syntax.Compare(syntax.Literal(), [(_, syntax.Literal())]):
            return "the same"
    return None


def _stray_alternatives(node: syntax.Node) -> Iterator[tuple[syntax.Expr, str]]:
    """The `"b"` of `x == "a" or "b"`, which is a mistake wherever it stands."""
    if isinstance(node, syntax.Logic) and node.operator == "or":
        for pair in pairwise(node.operands):
            match pair:
                case syntax.Compare(_, [("==" | "!=" as sign, syntax.Literal(a))]), syntax.Literal(
                    b
                ):
                    if type(a) is type(b):
                        test = "in" if sign == "==" else "not in"
                        yield pair[1], f"to compare with several values, write `x {test} [a, b]`"


def _advice(node: syntax.Node, part: syntax.Expr) -> str:
    match node, part:
        case syntax.Assert(), syntax.ListDisplay():
            return 'write `assert test, "message"` without brackets'
        case (_, syntax.Template((*_, str(end))) | syntax.Literal(str(end))) if end.endswith("?"):
            return "to have the question answered, pass it to `ask` or to `approve`"
    return "test something that can vary; for a switch, declare a constant"
