"""`map`, `reduce` and `race`: bodies that run side by side, each with variables of its own."""

from typing import NamedTuple

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context, Exits, Yields
from flowc.compiler.checker.control import loops, statements
from flowc.compiler.checker.control.usage import assignments_in, names_in
from flowc.compiler.checker.symbols import UNKNOWN, Typed
from flowc.compiler.checker.values import expressions, names
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir.expressions import Target
from flowc.compiler.ir.macros import YIELD
from flowc.compiler.ir.states import OK
from flowc.compiler.ir.types import ListType, Type
from flowc.dsl import syntax


class _Body(NamedTuple):
    target: Target
    block: tree.Block
    yields: Type
    falls_off: bool


def map_(cx: Context, node: syntax.Map, expected: Type | None) -> Typed:
    items = expressions.items(cx, node.items)
    written = options.known(cx, node.options, rules.MAP, "`map`")
    read = options.values(cx, written, rules.MAP)
    on_error = options.constant_in(read, "on_error")
    if "max_failures" in read and on_error != "skip" and (on_error or "on_error" not in written):
        message = '`max_failures` has no effect without `on_error="skip"`'
        cx.error(Code.MISPLACED_OPTION, read["max_failures"].span, message)
    body = _body(cx, node, "map", items.type, expressions.item_expected(cx, expected))
    numbers = {name: option.value for name, option in read.items() if name != "on_error"}
    term = tree.Map(body.target, items.term, body.block, numbers, on_error or "fail")
    return Typed(term, ListType(item=body.yields))


def reduce(cx: Context, node: syntax.Reduce, expected: Type | None) -> Typed:
    items = expressions.items(cx, node.items)
    written = options.known(cx, node.options, rules.REDUCE, "`reduce`")
    numbers = {name: o.value for name, o in options.values(cx, written, rules.REDUCE).items()}
    is_understood = options.are_known(node.options, rules.REDUCE)
    if is_understood and len(written.keys() & {"size", "tokens", "window"}) != 1:
        message = (
            "a `reduce` needs one of `size`, `tokens` and `window`, to say how large a group is"
        )
        cx.error(Code.MISSING_OPTION, node.span, message, "write `with size=4`")
    # Above the first level, a group is made of what the body has yielded.
    member, passes = items.type, 0
    while True:
        checkpoint = cx.checkpoint()
        body = _body(cx, node, "reduce", ListType(item=member), expected)
        if cx.types.covers(member, body.yields):
            break
        cx.forget(checkpoint)
        passes += 1
        member = loops.loosened(Binding(cx.types.join([member, body.yields])), passes).type
    if body.falls_off:
        message = "the body of this `reduce` can reach its end without a `yield`"
        cx.error(Code.MISSING_YIELD, node.span, message, "`yield` one value for every group")
    return Typed(tree.Reduce(body.target, items.term, body.block, numbers), body.yields)


def _body(
    cx: Context, node: syntax.Map | syntax.Reduce, keyword: str, item: Type, expected: Type | None
) -> _Body:
    variables = cx.variables
    targets = {name.text for name in names_in(node.target)}
    assigned = {name.text for name in assignments_in(node.body)}
    enclosing = cx.outer, cx.assigned
    checkpoint = cx.checkpoint()
    cx.outer = {name for name in assigned - targets if variables.is_certain(name)}
    cx.assigned = cx.assigned.new_child(dict.fromkeys(assigned))
    cx.yields.append(Yields(expected))
    with cx.aside(), cx.within(Exits({YIELD: lambda: None}, barrier=keyword)):
        for name in (targets | assigned) - cx.outer:
            variables.set(name, None)
            cx.annotate(name, None)
        target = names.bind(cx, node.target, item)
        block = statements.block(cx, node.body)
        falls_off = variables.reachable
    cx.outer, cx.assigned = enclosing
    cx.private |= targets | assigned
    cx.forget_annotations(checkpoint)
    return _Body(target, block, cx.types.join(cx.yields.pop().types), falls_off)


def race(cx: Context, node: syntax.Race, expected: Type | None) -> Typed:
    if not node.entrants:
        cx.error(Code.EMPTY, node.span, "a `race` needs at least one expression")
        return UNKNOWN
    entrants, types = [], []
    for entrant in node.entrants:
        term, type_ = statements.value(cx, entrant.value, expected, entrant.options)
        entrants.append(tree.Jump(entrant, OK, term, steps.own_undo(cx, entrant.options)))
        types.append(type_)
    return Typed(tree.Race(tuple(entrants)), cx.types.join(types))
