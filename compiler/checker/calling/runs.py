"""`start` and `restart`, the steps that begin another run."""

from collections.abc import Iterable
from typing import Final

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import arguments, steps, waits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation, Context
from flowc.compiler.checker.symbols import UNKNOWN, Flow, Refused, Typed
from flowc.compiler.checker.values import expressions, names
from flowc.compiler.ir import runs
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.states import UNWIND
from flowc.compiler.ir.types import NONE, STR, Field, Record, union
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax

_ID: Final = union(STR, NONE)


def start(cx: Context, node: syntax.Call, settings: syntax.Options) -> Typed:
    given = arguments.matched(
        cx, node, "start", Signature(waits.BUILT_IN["start"].parameters, STR, None, 2)
    )
    if not (flow := _named(cx, given.get("flow"))):
        return Typed(UNKNOWN.term, STR)
    operands = {"inputs": _inputs(cx, flow, given.get("inputs"), node), "id": Const(value=None)}
    if id := given.get("id"):
        operands["id"] = expressions.expect(cx, id, _ID, "the `id` of a run")
    parameters = Record(
        fields={"inputs": Field(type=flow.signature.get().parameters), "id": Field(type=_ID)}
    )
    step = _step(cx, "start", flow, operands, parameters, node)
    return steps.with_options(cx, step, options.known(cx, settings, rules.STEP, "a step"), None)


def is_restart(cx: Context, node: syntax.Value) -> bool:
    match node:
        case syntax.Call(callee=syntax.Name(text="restart")):
            return "restart" not in cx.symbols and not cx.variables.is_certain("restart")
    return False


def restart(cx: Context, statement: syntax.Evaluate) -> tree.Statement:
    """It names its successor, and then ends the run as a reviewer's stop would."""
    node = statement.value
    assert isinstance(node, syntax.Call)
    options.refuse(cx, statement.options)
    given = arguments.matched(
        cx, node, "restart", Signature(waits.BUILT_IN["restart"].parameters, NONE, None, 1)
    )
    flow = next((it for it in cx.symbols.values() if _is_flow(it, cx.owner)), None)
    barrier = next((exits.barrier for exits in cx.exits if exits.barrier), None)
    if barrier:
        place = f"a `{barrier}`, whose parts run concurrently"
    elif cx.finishing:
        place = "a `finally`, where it could undo a cancellation"
    elif isinstance(flow, Flow):
        inputs = _inputs(cx, flow, given.get("inputs"), node)
        step = _step(
            cx, "restart", flow, {"inputs": inputs}, waits.BUILT_IN["restart"].parameters, node
        )
        cx.compilation.restarting.add(flow.key)
        cx.variables.reachable = False
        return tree.Jump(statement, UNWIND, step)
    else:
        place = "a test; call a flow that restarts, and `mock(restart)`"
    cx.error(Code.MISPLACED_JUMP, node.span, f"`restart` may not stand in {place}")
    cx.dead_end()
    return tree.Jump(statement, UNWIND, UNKNOWN.term)


def misplaced_restart(cx: Context, node: syntax.Call) -> Typed:
    message, help = "`restart` never returns, so it has no value", "give it a line of its own"
    cx.error(Code.MISPLACED_JUMP, node.span, message, help)
    return UNKNOWN


def refuse_called_restarts(compilation: Compilation) -> None:
    """A run has one flow, so only that flow can say what its successor's inputs are."""
    for site in compilation.sites:
        for key in compilation.restarting.intersection(site.enters):
            if not site.owner.startswith(("test:", "entry:")):
                message = f"`{key}` restarts its run, so it cannot be called within another"
                help = f"give it a run of its own: `start({key}, {{...}})`"
                compilation.report.error(Code.MISPLACED_JUMP, site.span, message, help)


def _is_flow(symbol: object, key: str) -> bool:
    return isinstance(symbol, Flow) and symbol.key == key


def _named(cx: Context, node: syntax.Expr | None) -> Flow | None:
    if node is None:
        return None
    if isinstance(node, syntax.Name) and not names.is_variable(cx, node.text):
        match symbol := cx.symbols.get(node.text):
            case Flow():
                return symbol
            case Refused():
                return None
            case None:
                names.unknown(cx, node, _flows_among(cx.symbols.items()))
                return None
    help = 'write `start(report, {"team": "ops"})`'
    cx.error(Code.WRONG_ARGUMENT, node.span, "`start` takes the name of a flow first", help)
    return None


def _flows_among(symbols: Iterable[tuple[str, object]]) -> list[str]:
    return [name for name, symbol in symbols if isinstance(symbol, Flow)]


def _inputs(cx: Context, flow: Flow, node: syntax.Expr | None, call: syntax.Call) -> tree.Term:
    parameters = flow.signature.get().parameters
    if node is None:
        nothing = syntax.Call(call.callee, (), (), span=call.span)
        return tree.dict_term(steps.checked_arguments(cx, nothing, flow.name, flow.signature.get()))
    given = expressions.expect(cx, node, parameters, f"the inputs of `{flow.name}`")
    fields = parameters.fields.items()
    defaults = {name: field.default.value for name, field in fields if field.default}
    return tree.apply("|", Const(value=defaults), given) if defaults else given


def _step(
    cx: Context,
    name: str,
    flow: Flow,
    operands: dict[str, tree.Term],
    parameters: Record,
    node: syntax.Call,
) -> tree.Step:
    cx.compilation.started.add(flow.key)
    action = tree.RunFlow(runs.graph_for(name, flow.key))
    return tree.Step(name, action, tree.dict_term(operands), parameters, STR, {}, node.span)
