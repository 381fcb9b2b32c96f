"""`if` and `match`."""

from collections.abc import Sequence
from functools import partial

from flowc.compiler.checker import habits, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.control import statements
from flowc.compiler.checker.control.usage import chain_of
from flowc.compiler.checker.report import choose_from, closest, listed
from flowc.compiler.checker.symbols import REFUSED, Callee
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.inferred import Seen, widened
from flowc.compiler.checker.types.relations import Fit, TypeTable
from flowc.compiler.checker.values import conditions, expressions, names
from flowc.compiler.checker.values.narrowing import Facts, among, narrow, of_type
from flowc.compiler.checker.variables import Junction
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.spelling import spell_type
from flowc.compiler.ir.types import ANY, BOOL, FLOAT, NONE, STR, Exactly, Type, union
from flowc.dsl import syntax

_SCALAR = union(STR, FLOAT, BOOL, NONE)


def if_(cx: Context, node: syntax.If) -> tree.Statement:
    chain, otherwise = chain_of(node)
    done = Junction(cx.variables)
    arms = []
    for arm in chain:
        test = conditions.condition(cx, arm.test)
        arms.append(tree.Arm(arm, test.value.term, _arm(cx, test.if_true, arm.then, done)))
        cx.variables.update(test.if_false)
    if len(chain) > 1 and not otherwise and _is_impossible(cx, test.if_false):
        cx.dead_end()
    last = _arm(cx, {}, otherwise, done)
    done.enter()
    return tree.If(node, "if", tuple(arms), last)


def _arm(cx: Context, facts: Facts, body: syntax.Block, done: Junction) -> tree.Block:
    with cx.aside():
        cx.variables.update(facts)
        checked = statements.block(cx, body)
        done.arrive()
    return checked


def _is_impossible(cx: Context, facts: Facts) -> bool:
    """Whether a chain of tests has used up every value that some variable can have."""
    known = (type_ for each in facts.values() for type_ in (each.type, *each.fields.values()))
    return not all(map(cx.types.members, known))


def match_(cx: Context, node: syntax.Match) -> tree.Statement:
    subject = expressions.infer(cx, node.subject)
    is_judged = subject.term is not REFUSED
    left = subject.type
    done = Junction(cx.variables)
    cases: list[tree.Case] = []
    for case in node.cases:
        if cases and ANY in cases[-1].patterns:
            message = "this case is unreachable, because `case _` comes before it"
            cx.error(Code.UNREACHABLE_STATEMENT, case.span, message, "put `case _` last")
        errors = len(cx.report.errors)
        found = [_pattern(cx, pattern, subject.type) for pattern in case.patterns]
        patterns = [pattern for pattern in found if pattern is not None]
        is_judged &= len(patterns) == len(found) and len(cx.report.errors) == errors
        taken, passed = (partial(_matching, cx.types, patterns, hit) for hit in (True, False))
        body = _arm(cx, narrow(cx.variables, subject.term, taken), case.body, done)
        cases.append(tree.Case(tuple(patterns), body))
        cx.variables.update(narrow(cx.variables, subject.term, passed))
        left = passed(left)
    if is_judged and cx.types.members(left):
        _report_gap(cx, node, left)
    done.enter()
    return tree.Match(node, subject.term, tuple(cases))


def _pattern(cx: Context, node: syntax.Expr, subject: Type) -> Const | Type | None:
    if isinstance(node, syntax.Name) and node.text == "_":
        return ANY
    if annotations.names_a_type(cx, node):
        return annotations.type_of(cx, node)
    if isinstance(node, syntax.Name) and _is_new(cx, node.text):
        fix = f'write `case "{node.text}"` for the string, or `case _` for any other value'
        cx.error(Code.UNKNOWN_NAME, node.span, f"unknown name `{node.text}`", fix)
        return None
    pattern = expressions.constant(cx, node, _SCALAR, "a pattern")
    if pattern is None or pattern.value is None:
        return pattern
    if cx.types.fit(Seen(value=pattern.value), widened(subject)) is Fit.NO:
        message = f"{spelled(subject)} is never `{spell_type(Exactly(value=pattern.value))}`"
        help = choose_from(str(pattern.value), conditions.choices_of(cx, subject))
        cx.error(Code.WRONG_TYPE, node.span, message, help)
    return pattern


def _is_new(cx: Context, name: str) -> bool:
    """Whether Python would take the name for a capture, with nothing else that it could mean."""
    if names.is_variable(cx, name) or name in cx.symbols or name in habits.NAMES:
        return False
    patterns = (key for key, symbol in cx.symbols.items() if not isinstance(symbol, Callee))
    return not closest(name, patterns)


def _matching(types: TypeTable, patterns: Sequence[Const | Type], hit: bool, type_: Type) -> Type:
    """The part of a type that the patterns take, or that they leave."""
    values = [pattern.value for pattern in patterns if isinstance(pattern, Const)]
    kinds = [pattern for pattern in patterns if not isinstance(pattern, Const)]
    if hit:
        parts = (of_type(types, type_, kind, True) for kind in kinds)
        return types.join([*parts, among(types, type_, values, True)])
    for kind in kinds:
        type_ = of_type(types, type_, kind, False)
    return among(types, type_, values, False) if values else type_


def _report_gap(cx: Context, node: syntax.Match, left: Type) -> None:
    members = cx.types.members(left)
    missing = listed(
        spell_type(Exactly(value=member.value) if isinstance(member, Exactly) else widened(member))
        for member in members
    )
    is_finite = all(isinstance(member, Exactly) or member == NONE for member in members)
    message = f"this `match` does not cover {'' if is_finite else 'every '}{missing}"
    help = "add a case for each, or `case _ { }`" if is_finite else "add `case _ { }`"
    cx.error(Code.MATCH_GAP, node.span, message, help)
