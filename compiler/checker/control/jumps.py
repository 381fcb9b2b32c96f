"""The statements that leave: `return`, `yield`, `break`, `continue`, `goto`, `fail`, `assert`."""

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import CAUGHT_ERROR, Context
from flowc.compiler.checker.control import statements
from flowc.compiler.checker.report import choose_from, closest
from flowc.compiler.checker.symbols import Typed
from flowc.compiler.checker.types.fitting import admit, as_text, coerce
from flowc.compiler.checker.types.relations import fields_of
from flowc.compiler.checker.values import conditions, expressions
from flowc.compiler.checker.variables import Junction
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir import macros
from flowc.compiler.ir.states import ERROR
from flowc.compiler.ir.types import NONE, STR
from flowc.dsl import syntax
from flowc.dsl.source import Span

_HOMES = {
    macros.BREAK: "a `for` or a `loop`",
    macros.CONTINUE: "a `for` or a `loop`",
    macros.YIELD: "a `map` or a `reduce`",
    "goto": "a `machine`",
}
_INSTEAD = {
    "parallel": "assign a variable in the branch, and decide after the block",
    "map": "`yield` ends the body with a value; a body that ends without one drops its item",
    "reduce": "`yield` ends the body with a value",
}


def leave(cx: Context, tag: str) -> None:
    """Takes the current path to the construct that the jump is meant for."""
    for exits in reversed(cx.exits):
        if tag in exits.targets:
            exits.targets[tag]()
            break
        if exits.delayed is not None:
            exits.delayed.setdefault(tag, Junction(cx.variables)).arrive()
            break
    cx.variables.reachable = False


def _can_leave(cx: Context, tag: str, at: Span) -> bool:
    """Reports a jump that has nowhere to go."""
    keyword = tag.partition(" ")[0]
    barrier = None
    for exits in reversed(cx.exits):
        if tag in exits.targets:
            break
        barrier = barrier or exits.barrier
        if option := next((name for name, may in exits.skipped.items() if tag not in may), None):
            message = f"`{keyword}` would skip the `{option}` of the `do` around it"
            cx.error(Code.MISPLACED_JUMP, at, message, "let the block end, and jump after it")
            return False
    else:
        help = "write `return` to end a flow with a value" if tag == macros.YIELD else None
        if barrier in ("map", "reduce") and keyword != "goto":
            help = _INSTEAD[barrier]
        cx.error(Code.MISPLACED_JUMP, at, f"`{keyword}` needs {_HOMES[keyword]} around it", help)
        return False
    if barrier:
        message = f"`{keyword}` may not jump out of a `{barrier}`, whose parts run concurrently"
        cx.error(Code.MISPLACED_JUMP, at, message, _INSTEAD[barrier])
    return not barrier


def _jump(cx: Context, tag: str, *, allowed: bool) -> None:
    if allowed:
        leave(cx, tag)
    else:
        cx.dead_end()


def plain(cx: Context, node: syntax.Node, tag: str) -> tree.Jump:
    _jump(cx, tag, allowed=_can_leave(cx, tag, node.span))
    return tree.Jump(node, tag)


def return_(cx: Context, node: syntax.Return) -> tree.Jump:
    allowed = _can_leave(cx, macros.RETURN, node.span)
    given = Typed(ir.Const(value=None), NONE)
    if node.value:
        given = statements.value(cx, node.value, cx.returns if allowed else None, node.options)
    term = given.term
    if allowed:
        term = coerce(cx, given, cx.returns, "the result", (node.value or node).span)
    undo = steps.own_undo(cx, node.options)
    _jump(cx, macros.RETURN, allowed=allowed)
    return tree.Jump(node, macros.RETURN, term if node.value else None, undo)


def yield_(cx: Context, node: syntax.Yield) -> tree.Jump:
    allowed = _can_leave(cx, macros.YIELD, node.span)
    expected = cx.yields[-1].expected if allowed else None
    term, type_ = statements.value(cx, node.value, expected, node.options)
    if allowed and cx.variables.reachable:
        cx.yields[-1].types.append(type_)
    undo = steps.own_undo(cx, node.options)
    _jump(cx, macros.YIELD, allowed=allowed)
    return tree.Jump(node, macros.YIELD, term, undo)


def goto(cx: Context, node: syntax.Goto) -> tree.Statement:
    if node.condition is None:
        return _goto(cx, node)
    test = conditions.condition(cx, node.condition)
    with cx.aside():
        cx.variables.update(test.if_true)
        jump = _goto(cx, node)
    cx.variables.update(test.if_false)
    return tree.If(node, "goto", (tree.Arm(node, test.value.term, (jump,)),), ())


def _goto(cx: Context, node: syntax.Goto) -> tree.Jump:
    name = node.target.text
    if any(macros.goto(name) in exits.targets for exits in cx.exits):
        return plain(cx, node, macros.goto(name))
    states = [
        tag.removeprefix(macros.goto(""))
        for exits in cx.exits
        for tag in exits.targets
        if tag.startswith(macros.goto(""))
    ]
    if cx.recorder:
        cx.recorder.offer(node.target, "state", states)
    if not states:
        return plain(cx, node, macros.goto(name))
    message = f"there is no state `{name}`"
    cx.error(Code.UNKNOWN_STATE, node.target.span, message, choose_from(name, states))
    if meant := closest(name, states):
        leave(cx, macros.goto(meant))
    else:
        cx.lost_gotos += 1
    cx.dead_end()
    return tree.Jump(node, macros.goto(name))


def fail(cx: Context, node: syntax.Fail) -> tree.Jump:
    reason = expressions.infer(cx, node.reason)
    written = options.known(cx, node.options, rules.FAIL, "`fail`")
    kind = options.values(cx, written, rules.FAIL).get("kind")
    if _is_error(cx, reason):
        is_caught = reason.term == ir.Var(name=cx.caught or "") and reason.type is CAUGHT_ERROR
        error = ir.Var(name=tree.CAUGHT) if is_caught else reason.term
        if kind:
            error = tree.apply("|", error, tree.dict_term({"kind": kind.value}))
    else:
        admit(cx, reason, STR, "the reason for failing", node.reason.span)
        error = _error(cx, kind.value if kind else ir.Const(value="Failed"), as_text(cx, reason))
    cx.variables.reachable = False
    return tree.Jump(node, ERROR, error)


def assertion(cx: Context, node: syntax.Assert) -> tree.Statement:
    test = conditions.condition(cx, node.test)
    message: tree.Term = ir.Const(value="assertion failed")
    if node.message:
        with cx.aside():
            cx.variables.update(test.if_false)
            message = as_text(cx, expressions.infer(cx, node.message))
    cx.variables.update(test.if_true)
    term = test.value.term
    if isinstance(term, ir.Const) and not term.value:
        cx.dead_end()
    if cx.mocked is not None and (comparison := _taken_apart(node.test, term)):
        return _comparing(cx, node, comparison, message)
    return _asserting(cx, node, term, message)


def _asserting(cx: Context, node: syntax.Assert, test: tree.Term, message: tree.Term) -> tree.If:
    failure = tree.Jump(node, ERROR, _error(cx, ir.Const(value="AssertionError"), message))
    return tree.If(node, "assert", (tree.Arm(node, test, ()),), (failure,))


def _taken_apart(node: syntax.Expr, term: tree.Term) -> tree.Compound | None:
    """A comparison of two sides, as those sides and the way to compare them."""
    match node, term:
        case syntax.Compare(rest=(_,)), tree.Compound():
            return term
        case syntax.Compare(), ir.Compare(first=first, rest=((operator, second),)):
            return tree.Compound(
                lambda left, right: ir.Compare(first=left, rest=((operator, right),)),
                (first, second),
            )
    return None


def _comparing(
    cx: Context, node: syntax.Assert, comparison: tree.Compound, message: tree.Term
) -> tree.Group:
    """In a test, a comparison that fails shows both its sides, each evaluated only once."""
    left, right = ir.Var(name="$assert.left"), ir.Var(name="$assert.right")

    def explained(text: ir.Expr) -> ir.Expr:
        return ir.Template(parts=(text, "\n left: ", _as_json(left), "\nright: ", _as_json(right)))

    sides = zip((left, right), comparison.operands, strict=True)
    check = _asserting(cx, node, comparison.build(left, right), tree.combine(explained, message))
    return tree.Group(node, (*(tree.Assign(node, side.name, term) for side, term in sides), check))


def _as_json(value: ir.Expr) -> ir.Expr:
    """A template would leave a string's quotes off, but keeps them inside a list."""
    listed = ir.Template(parts=(ir.ListOf(items=(value,)),))
    bounds = (ir.Const(value=1), ir.Const(value=-1), ir.Const(value=None))
    return ir.Apply(function="slice", arguments=(listed, *bounds))


def _is_error(cx: Context, value: Typed) -> bool:
    shapes = [fields_of(form) for form in cx.types.forms(value.type)]
    return any(fields and {"kind", "message"} <= fields.keys() for fields in shapes)


def _error(cx: Context, kind: tree.Term, message: tree.Term) -> tree.Term:
    fields = {"kind": kind, "message": message}
    if cx.catching:
        fields["causes"] = ir.ListOf(items=(ir.Var(name=tree.CAUGHT),))
    return tree.dict_term(fields)
