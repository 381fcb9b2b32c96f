"""`try` and `do`: blocks that may be left at any moment, and from which the flow goes on."""

from dataclasses import replace

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import CAUGHT_ERROR, Context, Exits
from flowc.compiler.checker.control import jumps, loops, statements
from flowc.compiler.checker.control.usage import assignments_in
from flowc.compiler.checker.values import names
from flowc.compiler.checker.variables import Binding, Junction, Mark
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import RETURN
from flowc.compiler.ir.types import ANY, record
from flowc.dsl import syntax

_AT_THE_END = {"review": (), "undo": (RETURN,)}
"""Nothing is left to undo once the flow has returned."""


def _after_a_failure(cx: Context, start: Mark) -> None:
    """Goes on from wherever, since the mark, an error may have been raised."""
    cx.variables.update(cx.variables.throughout(start))
    cx.variables.reachable = start.reachable


def try_(cx: Context, node: syntax.Try) -> tree.Statement:
    start = cx.variables.mark()
    done = Junction(cx.variables)
    delayed: dict[str, Junction] = {}
    catch = final = None
    with cx.within(Exits(delayed=None if node.final is None else delayed)):
        body = statements.block(cx, node.body)
        done.arrive()
        if node.catch:
            _after_a_failure(cx, start)
            catch = _catch(cx, node.catch)
            done.arrive()
    if node.final is None:
        done.enter()
    else:
        _after_a_failure(cx, start)
        final = _finally(cx, node.final, delayed, done)
    error = node.catch.name.text if node.catch and node.catch.name else None
    return tree.Try(node, body, error, catch, final)


def _catch(cx: Context, node: syntax.Catch) -> tree.Block:
    outer = cx.catching, cx.caught
    cx.catching, cx.caught = True, None
    if name := node.name:
        if name.text[0].isupper():
            message = f"`catch` takes a name for the error, and `{name.text}` looks like a kind"
            help = f'write `catch e {{ if e.kind != "{name.text}" {{ fail e }} ... }}`'
            cx.error(Code.HABIT, name.span, message, help)
        elif name.text not in cx.outer:
            names.require_assignable(cx, name)
        cx.variables.set(name.text, Binding(CAUGHT_ERROR))
        if name not in assignments_in(node.body):
            cx.caught = name.text
    body = statements.block(cx, node.body)
    cx.catching, cx.caught = outer
    return body


def _finally(
    cx: Context, body: syntax.Block, delayed: dict[str, Junction], done: Junction
) -> tree.Block:
    """Checks the block once, for all the ways into it, then sends each on with its effects."""
    variables = cx.variables
    outer, cx.finishing = cx.finishing, True
    checked = statements.block(cx, body)
    cx.finishing = outer
    finishes = variables.reachable
    assigned = {name.text: variables.get(name.text) for name in assignments_in(body)}

    def go_on_from(junction: Junction) -> None:
        junction.enter()
        variables.reachable &= finishes
        for name, binding in assigned.items():
            if binding:
                certain = binding.certain or variables.is_certain(name)
                variables.set(name, replace(binding, certain=certain))

    for tag, junction in delayed.items():
        go_on_from(junction)
        jumps.leave(cx, tag)
    go_on_from(done)
    return checked


def do(cx: Context, node: syntax.Do) -> tree.Statement:
    written = options.known(cx, node.options, rules.STEP, "`do`")
    policies = options.values(cx, written, rules.STEP)
    retry = steps.retry_in(policies)
    outer = cx.retried

    def one_attempt(again: Junction, done: Junction) -> tree.Block:
        start = cx.variables.mark()
        cx.retried = retry.span if retry else outer
        with cx.within(Exits(skipped={k: v for k, v in _AT_THE_END.items() if k in written})):
            body = statements.block(cx, node.body)
        cx.retried = outer
        done.arrive()
        if retry or "fallback" in written:
            _after_a_failure(cx, start)
        if retry:
            again.arrive()
        if fallback := written.get("fallback"):
            policies["fallback"] = steps.fallback(cx, fallback, None)
            done.arrive()
        return body

    action = tree.RunBlock(loops.repeat(cx, node, one_attempt))
    step = tree.Step("do", action, Const(value={}), record(), ANY, {}, node.span)
    term, _ = steps.finished(cx, step, policies)
    return tree.Assign(node, None, term, steps.own_undo(cx, node.options))
