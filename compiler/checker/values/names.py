"""Reading and assigning names."""

from collections.abc import Iterable

from flowc.compiler.checker import habits, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.control.usage import names_in
from flowc.compiler.checker.report import did_you_mean
from flowc.compiler.checker.symbols import (
    UNKNOWN,
    Agent,
    Callee,
    Constant,
    Flow,
    Guard,
    Refused,
    Server,
    Symbol,
    Typed,
    TypeName,
)
from flowc.compiler.checker.types.fitting import spelled
from flowc.compiler.checker.types.inferred import NEVER, Row, bounded_in_depth
from flowc.compiler.checker.values import operations
from flowc.compiler.checker.values.library import FUNCTIONS
from flowc.compiler.checker.values.narrowing import narrowed_field
from flowc.compiler.checker.variables import Binding
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.types import ANY, Type
from flowc.dsl import syntax


def read(cx: Context, name: syntax.Name) -> Typed:
    text = name.text
    binding = cx.variables.get(text)
    if binding or text in cx.assigned:
        return _variable(cx, name, ir.Var(name=text), _type_of_variable(cx, name, binding))
    if text in cx.arguments and (arguments := cx.variables.get(tree.ARGUMENTS)):
        term = tree.apply("field", ir.Var(name=tree.ARGUMENTS), ir.Const(value=text))
        declared = operations.field_of(cx.types, arguments.type, text)
        return _variable(cx, name, term, narrowed_field(cx.variables, term) or declared or ANY)
    match symbol := cx.symbols.get(text):
        case Constant():
            return symbol.value.get()
        case Callee() | TypeName():
            message = f"`{text}` is {describe(symbol)}, not a value"
            help = f"call it: `{text}(...)`"
            if isinstance(symbol, TypeName) and symbol.members:
                help = f"name a member: `{text}.{next(iter(symbol.members))}`"
            cx.error(Code.NOT_A_VALUE, name.span, message, help)
        case Guard():
            help = f"attach it to an agent, a tool or a flow: `guardrails = [{text}]`"
            cx.error(Code.NOT_A_VALUE, name.span, f"`{text}` is a guardrail, not a value", help)
        case Server():
            message = f"`{text}` is an MCP server, not a value"
            cx.error(Code.NOT_A_VALUE, name.span, message, how_to_call(text))
        case None if text in FUNCTIONS:
            message = f"`{text}` is a function, not a value"
            cx.error(Code.NOT_A_VALUE, name.span, message, f"call it: `{text}(...)`")
        case None if text in cx.private:
            message = f"`{text}` belongs to the body of a `map` or a `reduce`"
            cx.error(Code.UNKNOWN_NAME, name.span, message, "`yield` it, and use the result")
        case None:
            unknown(cx, name, [*cx.symbols, *cx.arguments, *cx.assigned, *cx.variables.names()])
            if cx.recorder:
                bindings = ((key, cx.variables.get(key)) for key in cx.variables.names())
                cx.recorder.offer(name, "variable", {key: it.type for key, it in bindings if it})
                cx.recorder.offer(name, "function", list(FUNCTIONS))
    return UNKNOWN


def _variable(cx: Context, name: syntax.Name, term: tree.Term, type_: Type) -> Typed:
    if cx.recorder:
        cx.recorder.variables[id(name)] = type_
    return Typed(term, type_)


def _type_of_variable(cx: Context, name: syntax.Name, binding: Binding | None) -> Type:
    if not cx.variables.reachable:
        return NEVER
    if binding and binding.certain:
        return binding.type
    if binding:
        message = f"`{name.text}` may be unset here"
        help = f"assign `{name.text}` on every path to this line, or give it a value beforehand"
    else:
        message = f"`{name.text}` is read before it is set"
        help = f"assign `{name.text}` before this line"
    cx.error(Code.UNSET, name.span, message, help)
    type_ = binding.type if binding else ANY
    cx.variables.set(name.text, Binding(type_))
    return type_


def unknown(cx: Context, name: syntax.Name, candidates: Iterable[str]) -> None:
    message = f"unknown name `{name.text}`"
    if cx.recorder:
        cx.recorder.offer(name, "name", candidates := list(candidates))
    if habit := habits.NAMES.get(name.text):
        cx.error(Code.HABIT, name.span, message, habit)
    else:
        cx.error(Code.UNKNOWN_NAME, name.span, message, did_you_mean(name.text, candidates))


def is_variable(cx: Context, name: str) -> bool:
    return bool(cx.variables.get(name)) or name in cx.assigned or name in cx.arguments


def how_to_call(server: str) -> str:
    return f"to call one of its tools, declare it: `tool NAME(...) {{ mcp = {server} }}`"


def describe(symbol: Symbol) -> str:
    if isinstance(symbol, Server):
        return "an MCP server"
    if isinstance(symbol, Guard):
        return "a guardrail"
    kinds = {Agent: "an agent", Flow: "a flow", TypeName: "a type", Constant: "a constant"}
    return "unusable" if isinstance(symbol, Refused) else kinds.get(type(symbol), "a tool")


def require_assignable(cx: Context, target: syntax.Target) -> None:
    for name in names_in(target):
        binding = cx.variables.get(name.text)
        if binding and binding.is_handle:
            message = f"`{name.text}` names a loop or a machine, and cannot be assigned"
            cx.error(Code.HANDLE_ASSIGNED, name.span, message, "choose another name")
        else:
            require_own(cx, name)


def require_own(cx: Context, name: syntax.Name) -> None:
    if name.text in cx.outer:
        cx.error(
            Code.OUTER_ASSIGNMENT,
            name.span,
            f"`{name.text}` is an outer variable, which a concurrent body may not assign",
            "`yield` a value and combine the results afterwards, or use `for`",
        )


def bind(cx: Context, target: syntax.Target, type_: Type) -> ir.Target:
    """Gives the target's names the types that a value of this type unpacks to."""
    if isinstance(target, syntax.Name):
        cx.variables.set(target.text, Binding(bounded_in_depth(type_)))
        if cx.recorder:
            cx.recorder.variables[id(target)] = type_
        return target.text
    count = len(target.targets)
    parts = [operations.part_of(cx.types, type_, position, count) for position in range(count)]
    if None in parts:
        cx.error(Code.WRONG_OPERAND, target.span, f"{spelled(type_)} cannot be unpacked")
    elif lengths := _other_lengths(cx, type_, count):
        message = f"there are {count} names here, for a list of {' or '.join(map(str, lengths))}"
        cx.error(Code.WRONG_OPERAND, target.span, message)
    pairs = zip(target.targets, parts, strict=True)
    return ir.Unpack(targets=tuple(bind(cx, inner, part or NEVER) for inner, part in pairs))


def _other_lengths(cx: Context, type_: Type, count: int) -> list[int]:
    """The lengths that the value can have, if they are all known and none is `count`."""
    forms = cx.types.forms(type_)
    # An empty list is usually a placeholder, and tested for before it is unpacked.
    lengths = {len(form.positions) if isinstance(form, Row) else 0 for form in forms}
    return [] if lengths & {0, count} else sorted(lengths)
