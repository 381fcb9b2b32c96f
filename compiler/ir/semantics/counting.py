"""Closures that apply a function, and charge the scope for the work that it takes."""

from collections.abc import Callable

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.scope import Evaluator, Scope
from flowc.compiler.ir.semantics.work import (
    SIZED,
    Estimate,
    extent,
)


def counted(
    function: Callable[..., Json],
    estimate: Estimate,
    arguments: list[Evaluator],
    keywords: dict[str, Evaluator],
) -> Evaluator:
    if len(arguments) == 1 and not keywords:
        (only,) = arguments

        def call_with_one(scope: Scope) -> Json:
            if type(operand := only(scope)) in SIZED:
                scope.spend(estimate(operand))
            if type(result := function(operand)) in SIZED:
                scope.spend(extent(result))
            return result

        return call_with_one

    if len(arguments) == 2 and not keywords:
        first, second = arguments

        def call_with_two(scope: Scope) -> Json:
            left, right = first(scope), second(scope)
            if type(left) in SIZED or type(right) in SIZED:
                scope.spend(estimate(left, right))
            if type(result := function(left, right)) in SIZED:
                scope.spend(extent(result))
            return result

        return call_with_two

    def call(scope: Scope) -> Json:
        operands = [argument(scope) for argument in arguments]
        options = {name: value(scope) for name, value in keywords.items()} if keywords else {}
        scope.spend(estimate(*operands, *options.values()))
        result = function(*operands, **options)
        scope.spend(extent(result))
        return result

    return call


def counted_comparison(
    holds: Callable[[Json, Json], Json], estimate: Estimate, first: Evaluator, second: Evaluator
) -> Evaluator:
    def compare(scope: Scope) -> Json:
        left, right = first(scope), second(scope)
        if type(right) in SIZED and (work := estimate(left, right)):
            scope.spend(work)
        return holds(left, right)

    return compare
