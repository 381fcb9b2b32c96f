"""The built-in steps: people, time, chance, events, other runs and the history of a session."""

from collections.abc import Callable
from typing import Final

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import arguments, runs, steps
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.symbols import REFUSED, UNKNOWN, Typed
from flowc.compiler.checker.types.fitting import admit
from flowc.compiler.checker.types.inferred import is_any, is_primitive, widened
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.effects import (
    EMIT_EFFECT,
    HISTORY_EFFECT,
    NOW_EFFECT,
    RANDOM_EFFECT,
    RESTART_EFFECT,
    START_EFFECT,
    UUID_EFFECT,
)
from flowc.compiler.ir.expressions import Compare, Const, Expr
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    FLOAT,
    NONE,
    STR,
    Default,
    Field,
    Record,
    Type,
    record,
    union,
)
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax
from flowc.dsl.nodes import frozen


@frozen
class BuiltinStep:
    parameters: Record
    action: Callable[[Type], tree.Action]
    """Is given the type of the result."""
    returns: Type
    follows_expectation: bool = False
    """`returns` holds only where no type is expected."""


def _is_yes(answer: Expr) -> Expr:
    return Compare(first=answer, rest=(("==", Const(value=True)),))


def _approval(_: Type) -> tree.Action:
    return tree.Await("answer", union(BOOL, record(reject=STR)), "approve", _is_yes)


def _effect(function: str, parameters: Record, returns: Type) -> BuiltinStep:
    return BuiltinStep(parameters, lambda _: tree.RunFunction(function), returns)


_EVENT: Final = Record(
    fields={
        "name": Field(type=STR),
        "value": Field(type=ANY, required=False, default=Default(value=None)),
    }
)
_OPTIONAL: Final = Field(type=ANY, required=False)
_START: Final = Record(
    fields={
        "flow": Field(type=ANY),
        "inputs": _OPTIONAL,
        "id": Field(type=union(STR, NONE), required=False),
    }
)
_RESTART: Final = Record(fields={"inputs": _OPTIONAL})

BUILT_IN: Final = {
    "approve": BuiltinStep(record(prompt=ANY), _approval, BOOL),
    "input": BuiltinStep(record(prompt=ANY), lambda t: tree.Await("answer", t, "input"), STR, True),
    "review": BuiltinStep(record(value=ANY), tree.AwaitReview, ANY),
    "wait": BuiltinStep(record(name=STR), lambda t: tree.Await("signal", t), ANY, True),
    "sleep": BuiltinStep(record(duration=rules.SECONDS), lambda _: tree.Await("timer"), NONE),
    "now": _effect(NOW_EFFECT, record(), FLOAT),
    "random": _effect(RANDOM_EFFECT, record(), FLOAT),
    "uuid": _effect(UUID_EFFECT, record(), STR),
    "history": _effect(HISTORY_EFFECT, record(session=STR), rules.MESSAGES),
    "emit": _effect(EMIT_EFFECT, _EVENT, NONE),
    "start": _effect(START_EFFECT, _START, STR),
    "restart": _effect(RESTART_EFFECT, _RESTART, NONE),
}


def expectation(cx: Context, expected: Type | None) -> Type | None:
    """`Any` expects nothing in particular."""
    return None if expected is None or any(map(is_any, cx.types.forms(expected))) else expected


def call(
    cx: Context, node: syntax.Call, name: str, expected: Type | None, settings: syntax.Options
) -> Typed:
    if name == "start":
        return runs.start(cx, node, settings)
    if name == "restart":
        return runs.misplaced_restart(cx, node)
    builtin = BUILT_IN[name]
    expected = expectation(cx, expected)
    signature = Signature(builtin.parameters, builtin.returns, None, len(builtin.parameters.fields))
    if name == "review":
        given, result = _reviewed(cx, node, signature, expected)
    else:
        given = steps.checked_arguments(cx, node, name, signature)
        result = expected if expected and builtin.follows_expectation else builtin.returns
    action = builtin.action(result)
    is_effect = isinstance(action, tree.RunFunction)
    operand = tree.dict_term(given) if is_effect else next(iter(given.values()), REFUSED)
    step = tree.Step(name, action, operand, builtin.parameters, result, {}, node.span)
    value = steps.with_options(cx, step, options.known(cx, settings, rules.STEP, "a step"), None)
    if name == "approve":
        admit(cx, value, BOOL, "the answer", node.span)
        return Typed(value.term, BOOL)
    return value


def _reviewed(
    cx: Context, node: syntax.Call, signature: Signature, expected: Type | None
) -> tuple[dict[str, tree.Term], Type]:
    """The value under review, and the type that an edit of it must have."""
    given = arguments.matched(cx, node, "review", signature).get("value")
    term, type_ = expressions.infer(cx, given, expected) if given else UNKNOWN
    if expected and cx.types.fit(type_, expected) is Fit.YES:
        return {"value": term}, expected
    return {"value": term}, ANY if is_primitive(type_, "None") else widened(type_)
