"""Blocks, and the statements that hold no other."""

from flowc.compiler.checker import options, tree
from flowc.compiler.checker.calling import calls, contracts, runs, steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Annotation, Context
from flowc.compiler.checker.control import (
    branches,
    concurrency,
    jumps,
    loops,
    machines,
    parallel,
    recovery,
)
from flowc.compiler.checker.symbols import Typed
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.fitting import coerce
from flowc.compiler.checker.values import expressions, names
from flowc.compiler.checker.values.narrowing import as_assigned
from flowc.compiler.ir import macros
from flowc.compiler.ir.types import ListType, Type
from flowc.dsl import syntax
from flowc.dsl.source import Span


def block(cx: Context, body: syntax.Block) -> tree.Block:
    checked = []
    is_cut_off = False
    for node in body:
        if is_cut_off:
            message = "this statement is unreachable"
            cx.error(Code.UNREACHABLE_STATEMENT, node.span, message, "remove it, or move it up")
        was_reachable, dead_ends = cx.variables.reachable, cx.dead_ends
        checked.append(statement(cx, node))
        is_cut_off = was_reachable and not cx.variables.reachable and cx.dead_ends == dead_ends
    return tuple(checked)


def statement(cx: Context, node: syntax.Statement) -> tree.Statement:
    match node:
        case syntax.Assign():
            return _assign(cx, node)
        case syntax.Update():
            return _update(cx, node)
        case syntax.Evaluate() if runs.is_restart(cx, node.value):
            return runs.restart(cx, node)
        case syntax.Evaluate():
            term, _ = value(cx, node.value, None, node.options)
            return tree.Assign(node, None, term, steps.own_undo(cx, node.options))
        case syntax.If():
            return branches.if_(cx, node)
        case syntax.Match():
            return branches.match_(cx, node)
        case syntax.For():
            return loops.for_(cx, node)
        case syntax.Loop():
            return loops.loop(cx, node)
        case syntax.Machine():
            return machines.machine(cx, node)
        case syntax.Parallel():
            return parallel.parallel(cx, node)
        case syntax.Do():
            for name in (each.name for each in node.options if each.name.text == "guardrails"):
                contracts.refuse(cx, name.span)
            return recovery.do(cx, node)
        case syntax.Try():
            return recovery.try_(cx, node)
        case syntax.Fail():
            return jumps.fail(cx, node)
        case syntax.Assert():
            return jumps.assertion(cx, node)
        case syntax.Return():
            return jumps.return_(cx, node)
        case syntax.Yield():
            return jumps.yield_(cx, node)
        case syntax.Goto():
            return jumps.goto(cx, node)
        case syntax.Break():
            return jumps.plain(cx, node, macros.BREAK)
        case syntax.Continue():
            return jumps.plain(cx, node, macros.CONTINUE)


def value(
    cx: Context, node: syntax.Value, expected: Type | None, settings: syntax.Options
) -> Typed:
    """The whole right-hand side of a statement, with that statement's options."""
    if isinstance(node, syntax.Call):
        return calls.call(cx, node, expected, settings)
    options.refuse(cx, settings)
    match node:
        case syntax.Map():
            return concurrency.map_(cx, node, expected)
        case syntax.Reduce():
            return concurrency.reduce(cx, node, expected)
        case syntax.Race():
            return concurrency.race(cx, node, expected)
    return expressions.infer(cx, node, expected)


def _assign(cx: Context, node: syntax.Assign) -> tree.Statement:
    target = node.target
    name = target.text if isinstance(target, syntax.Name) else None
    annotation = cx.annotation(name) if name else None
    if node.annotation:
        annotation = Annotation(annotations.type_of(cx, node.annotation), enforced=True)
    given = value(cx, node.value, annotation.type if annotation else None, node.options)
    term, type_ = _held_to(cx, given, annotation, name or "the value", node.value.span)
    if node.annotation and annotation:
        type_ = annotation.type
        if name:
            cx.annotate(name, annotation)
    names.require_assignable(cx, target)
    bound = names.bind(cx, target, type_)
    return tree.Assign(node, bound, term, steps.own_undo(cx, node.options))


def _update(cx: Context, node: syntax.Update) -> tree.Statement:
    name = node.target.text
    annotation = cx.annotation(name)
    left = names.read(cx, node.target)
    declared = annotation.type if annotation and node.operator == "+" else None
    extends = isinstance(declared, ListType)
    right = value(cx, node.value, declared, node.options)
    if extends and annotation and annotation.enforced:
        # Checking only what is added keeps `xs += [x]` from costing the length of `xs`.
        right = _held_to(cx, right, annotation, name, node.value.span)
    result = expressions.binary(cx, node.operator, left, right, node.span)
    term, type_ = _held_to(cx, result, annotation, name, node.value.span)
    names.require_assignable(cx, node.target)
    bound = names.bind(cx, node.target, type_)
    return tree.Assign(node, bound, term, steps.own_undo(cx, node.options))


def _held_to(
    cx: Context, given: Typed, annotation: Annotation | None, name: str, at: Span
) -> Typed:
    if not (annotation and annotation.enforced):
        return given
    term = coerce(cx, given, annotation.type, f"`{name}`", at)
    return Typed(term, as_assigned(cx.types, annotation.type, given.type))
