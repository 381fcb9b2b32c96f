"""`for` and `loop`.

A body is checked again for as long as a pass widens what a variable can be at its top. Only the
last pass reports anything, so `x = None` before a loop does not condemn `x.field` inside it.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Literal, TypeVar

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context, Exits
from flowc.compiler.checker.control import statements
from flowc.compiler.checker.control.usage import assignments_in
from flowc.compiler.checker.symbols import REFUSED
from flowc.compiler.checker.types.inferred import widened
from flowc.compiler.checker.values import conditions, expressions, names
from flowc.compiler.checker.variables import Binding, Junction
from flowc.compiler.ir.macros import BREAK, CONTINUE
from flowc.compiler.ir.states import OK
from flowc.compiler.ir.types import ANY, BOOL, INT, Record, record
from flowc.dsl import syntax

T = TypeVar("T")

_PRECISE_PASSES = 3
_MOST_PASSES = 8


def loosened(binding: Binding, passes: int) -> Binding:
    """Gives up detail about a variable that keeps changing, so that the passes come to an end."""
    if passes < _PRECISE_PASSES:
        return binding
    type_ = widened(binding.type) if passes < _PRECISE_PASSES + 2 else ANY
    return replace(binding, type=type_, fields={}, assigned=None)


def repeat(cx: Context, node: syntax.Statement, one_pass: Callable[[Junction, Junction], T]) -> T:
    """Checks code that may run again. A pass is given the way back to the top, and the way out."""
    variables = cx.variables
    # An inner loop starts from what it learnt last time, or nesting would multiply the passes.
    learnt = dict(cx.loop_heads.get(id(node), {}))
    for passes in count():
        for name, binding in learnt.items():
            if current := variables.get(name):
                variables.set(name, variables.join(current, binding))
        checkpoint, top = cx.checkpoint(), variables.mark()
        again, done = Junction(variables), Junction(variables)
        result = one_pass(again, done)
        again.enter()
        grown = {
            name: loosened(joined, passes)
            for name, old in variables.before(top).items()
            if again.reached and old and (joined := variables.join(old, variables.get(name)))
            if joined is not old
        }
        if not grown:
            break
        if passes >= _MOST_PASSES:
            grown |= {name.text: Binding(ANY) for name in assignments_in([node])}
        learnt |= grown
        cx.forget(checkpoint)
        variables.rewind(top)
    cx.loop_heads[id(node)] = learnt
    done.enter()
    return result


def for_(cx: Context, node: syntax.For) -> tree.Statement:
    items = expressions.items(cx, node.items)
    names.require_assignable(cx, node.target)

    def one_pass(again: Junction, done: Junction) -> tree.Statement:
        def next_item() -> None:
            again.arrive()
            done.arrive()

        done.arrive()
        target = names.bind(cx, node.target, items.type)
        with cx.within(Exits({BREAK: done.arrive, CONTINUE: next_item})):
            body = statements.block(cx, node.body)
        next_item()
        return tree.For(node, target, items.term, body)

    return repeat(cx, node, one_pass)


def loop(cx: Context, node: syntax.Loop) -> tree.Statement:
    handle, most, on_max = capped(cx, node, "loop", record(count=INT, capped=BOOL))
    variables = cx.variables

    def one_pass(again: Junction, done: Junction) -> tree.Statement:
        bottom = Junction(variables)
        converges = node.until is not None

        def break_() -> None:
            nonlocal converges
            converges = True
            done.arrive()

        with cx.within(Exits({BREAK: break_, CONTINUE: bottom.arrive}, handle=handle)):
            body = statements.block(cx, node.body)
        bottom.arrive()
        bottom.enter()
        until = None
        if node.until:
            test = conditions.condition(cx, node.until)
            until = tree.Jump(node.until, OK, test.value.term)
            with cx.aside():
                variables.update(test.if_true)
                done.arrive()
            variables.update(test.if_false)
        again.arrive()
        cap = tree.Cap(handle, most, on_max or ("fail" if converges else "stop"))
        if cap.on_max == "stop":
            done.arrive()
        return tree.Loop(node, cap, body, until)

    checked = repeat(cx, node, one_pass)
    if not variables.reachable:
        cx.dead_end()
    return checked


def capped(
    cx: Context, node: syntax.Loop | syntax.Machine, keyword: str, progress: Record
) -> tuple[str | None, tree.Term, Literal["fail", "stop"] | None]:
    """Reads the header of a loop or a machine: its handle, `max` and `on_max`."""
    written = options.known(cx, node.options, rules.CAP, f"`{keyword}`")
    read = options.values(cx, written, rules.CAP)
    if "max" not in written and options.are_known(node.options, rules.CAP):
        message = f"a `{keyword}` needs a `max`, so that it cannot run for ever"
        cx.error(Code.MISSING_OPTION, node.span, message, f"write `{keyword} with max=10`")
    if node.name:
        _bind_handle(cx, node.name, progress)
    most = read["max"].value if "max" in read else REFUSED
    return node.name.text if node.name else None, most, options.constant_in(read, "on_max")


def _bind_handle(cx: Context, name: syntax.Name, progress: Record) -> None:
    old = cx.variables.get(name.text)
    in_use = any(exits.handle == name.text for exits in cx.exits)
    if in_use or (old and old.certain and not old.is_handle):
        what = "an enclosing loop or machine" if in_use else "a variable"
        message = f"`{name.text}` is already the name of {what}"
        cx.error(Code.DUPLICATE, name.span, message, "choose another name")
    cx.variables.set(name.text, Binding(progress, is_handle=True))
