"""Expressions that are tested for truth, and what each outcome shows."""

from typing import Literal, NamedTuple, cast

from flowc.compiler.checker import tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.symbols import Typed
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.inferred import widened
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.values import expressions, operations
from flowc.compiler.checker.values.narrowing import Facts, by_truth, facts_of, on_either
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.types import BOOL, Exactly, Type
from flowc.dsl import syntax
from flowc.dsl.source import Span


class Test(NamedTuple):
    value: Typed
    if_true: Facts
    if_false: Facts


def condition(cx: Context, node: syntax.Expr) -> Test:
    return test(cx, node, BOOL)


def test(cx: Context, node: syntax.Expr, expected: Type | None) -> Test:
    match node:
        case syntax.Logic():
            return _logic(cx, node, expected)
        case syntax.Unary(operator="not"):
            operand = condition(cx, node.operand)
            value = Typed(tree.apply("not", operand.value.term), BOOL)
            return Test(value, operand.if_false, operand.if_true)
        case syntax.Compare():
            value = _comparison(cx, node)
        case _:
            value = expressions.infer(cx, node, expected)
    variables = cx.variables
    return Test(
        value, facts_of(variables, value.term, True), facts_of(variables, value.term, False)
    )


def conditional(cx: Context, node: syntax.Conditional, expected: Type | None) -> Typed:
    def assuming(facts: Facts, branch: syntax.Expr) -> Typed:
        with cx.aside():
            cx.variables.update(facts)
            return expressions.infer(cx, branch, expected)

    chooser = condition(cx, node.test)
    then, otherwise = (
        assuming(chooser.if_true, node.then),
        assuming(chooser.if_false, node.otherwise),
    )
    type_ = cx.types.join([then.type, otherwise.type])
    if tree.is_pure(then.term) and tree.is_pure(otherwise.term):
        term = tree.combine(
            lambda test, a, b: ir.Conditional(test=test, then=a, otherwise=b),
            chooser.value.term,
            then.term,
            otherwise.term,
        )
        if tree.is_pure(term):
            return Typed(term, type_)
    return Typed(tree.Choice(chooser.value.term, then.term, otherwise.term), type_)


def _logic(cx: Context, node: syntax.Logic, expected: Type | None) -> Test:
    operator: Literal["and", "or"] = "and" if node.operator == "and" else "or"
    decisive = operator == "or"
    terms: list[tree.Term] = []
    types: list[Type] = []
    undecided: Facts = {}
    decided: list[Facts] = []
    with cx.aside():
        for position, operand in enumerate(node.operands, 1):
            (term, type_), if_true, if_false = test(cx, operand, expected)
            stops, goes_on = (if_true, if_false) if decisive else (if_false, if_true)
            is_last = position == len(node.operands)
            terms.append(term)
            types.append(type_ if is_last else by_truth(cx.types, type_, decisive))
            decided.append({**undecided, **stops})
            undecided = {**undecided, **goes_on}
            cx.variables.update(goes_on)
    pure = tuple(term for term in terms if tree.is_pure(term))
    whole: tree.Term = (
        ir.Logic(operator=operator, operands=pure)
        if len(pure) == len(terms)
        else tree.Shortcut(operator, tuple(terms))
    )
    value = Typed(whole, cx.types.join(types))
    stopped = on_either(cx.variables, decided)
    return Test(value, stopped, undecided) if decisive else Test(value, undecided, stopped)


def _comparison(cx: Context, node: syntax.Compare) -> Typed:
    operators = [cast(ir.Comparison, operator) for operator, _ in node.rest]
    sides = [expressions.infer(cx, side) for side in (node.first, *(e for _, e in node.rest))]
    for operator, left, right in zip(operators, sides, sides[1:], strict=False):
        _check_pair(cx, operator, left, right, node.span)
    first, *rest = (side.term for side in sides)
    if not all(map(tree.is_pure, rest[1:])):
        return Typed(tree.Chain(first, tuple(zip(operators, rest, strict=True))), BOOL)

    def build(first: ir.Expr, *rest: ir.Expr) -> ir.Expr:
        return ir.Compare(first=first, rest=tuple(zip(operators, rest, strict=True)))

    return Typed(tree.combine(build, first, *rest), BOOL)


def _check_pair(cx: Context, operator: str, left: Typed, right: Typed, at: Span) -> None:
    if not operations.can_compare(cx.types, operator, left.type, right.type):
        message = f"`{operator}` does not work on {spelled(left.type)} and {spelled(right.type)}"
        cx.error(Code.WRONG_OPERAND, at, message)
    match operator, right.term:
        case "==" | "!=", ir.Const(value=str(text)):
            choices = choices_of(cx, left.type)
            if choices and cx.types.fit(right.type, widened(left.type)) is Fit.NO:
                message = f'{spelled(left.type)} is never "{text}"'
                cx.report.warn(Code.NEVER_EQUAL, at, message, choose_from(text, choices))


def choices_of(cx: Context, type_: Type) -> list[str]:
    """The strings that the type lists by name."""
    forms = cx.types.forms(type_)
    return [f.value for f in forms if isinstance(f, Exactly) and isinstance(f.value, str)]
