"""`policy` declarations. Their names are resolved here, and proved on the core IR."""

from collections.abc import Iterator
from functools import partial
from typing import TypeAlias

from flowc.compiler.checker import options, rules
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Compilation, Context, unique
from flowc.compiler.checker.declaring import routines
from flowc.compiler.checker.report import listed
from flowc.compiler.checker.symbols import (
    Agent,
    Constant,
    Flow,
    Lazy,
    Refused,
    Server,
    Symbol,
    Tool,
    Typed,
)
from flowc.compiler.checker.values import names
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.models import names_in_model
from flowc.compiler.ir.policies import Policy
from flowc.compiler.ir.states import Position
from flowc.compiler.ir.types import STR
from flowc.compiler.python.imports import import_function
from flowc.dsl import syntax

_Kinds: TypeAlias = tuple[type, ...]


def declare(cx: Context, node: syntax.Entity) -> Constant:
    """As a value, a policy is only its name."""
    return Constant(Lazy(partial(_read, cx, node)))


def note_functions(compilation: Compilation) -> None:
    program = compilation.program
    has_marks = any(tool.untrusted or tool.sensitive for tool in program.tools.values())
    if (program.policies or has_marks) and not compilation.report.errors:
        for key, tool in program.tools.items():
            if tool.python:
                folder = compilation.folder / tool.folder
                program.functions[key] = import_function(tool.python, folder)


def _read(cx: Context, node: syntax.Entity) -> Typed:
    program, name = cx.compilation.program, node.name.text
    written = options.known(cx, node.properties, rules.POLICY, "a policy", "property")
    read = options.values(cx, written, rules.POLICY)
    if written.keys() <= {"flows"} and options.are_known(node.properties, rules.POLICY):
        help = f"give it any of {listed(key for key in rules.POLICY if key != 'flows')}"
        cx.error(Code.MISSING_OPTION, node.name.span, f"the policy `{name}` says nothing", help)

    def items(key: str, least: int = 1) -> tuple[syntax.Expr, ...]:
        return _items(cx, key, listing, least) if (listing := written.get(key)) else ()

    tools = _symbols(cx, items("gated"), (Tool, Server), "a tool")
    models = [it for it in items("never") if _is_model(cx, it)]
    others = tuple(it for it in items("never") if it not in models)
    banned = list(_symbols(cx, others, (Tool, Server, Agent), "a tool, an agent or a model"))
    flows = _symbols(cx, items("flows"), (Flow,), "a flow")
    program.policies[unique(name, f"{cx.namespace.path}:{name}", program.policies)] = Policy(
        flows=tuple(_covered(cx, it) for it in flows if isinstance(it, Flow)),
        gated=tuple(key for it in tools for key in _functions(it)),
        never_tools=tuple(key for it in banned for key in _functions(it)),
        never_agents=tuple(it.name for it in banned if isinstance(it, Agent)),
        never_models=tuple(name for it in models for name in _model_names(cx, it)),
        max_model_calls=options.constant_in(read, "max_model_calls"),
        order=_order(cx, items("order", least=2)),
        contain_untrusted=bool(options.constant_in(read, "contain_untrusted")),
        position=Position(file=program.paths[node.span.source.name], line=node.span.line),
    )
    return Typed(Const(value=name), STR)


def _items(cx: Context, key: str, node: syntax.Expr, least: int) -> tuple[syntax.Expr, ...]:
    if isinstance(node, syntax.ListDisplay) and len(node.items) >= least:
        return node.items
    wanted, example = ("two names", "first, second") if least > 1 else ("one name", "name")
    message = f"`{key}` must be a list of at least {wanted}"
    cx.error(Code.WRONG_TYPE, node.span, message, f"write `{key} = [{example}]`")
    return ()


def _symbols(
    cx: Context, items: tuple[syntax.Expr, ...], kinds: _Kinds, wanted: str
) -> Iterator[Symbol]:
    for item in items:
        if not isinstance(item, syntax.Name):
            cx.error(Code.WRONG_TYPE, item.span, f"{wanted} is given by its name alone")
        elif (symbol := cx.symbols.get(item.text)) is None:
            fitting = (*kinds, Constant) if Agent in kinds else kinds
            names.unknown(cx, item, (n for n, it in cx.symbols.items() if isinstance(it, fitting)))
        elif isinstance(symbol, kinds):
            yield symbol
        elif not isinstance(symbol, Refused):
            message = f"`{item.text}` is {names.describe(symbol)}, not {wanted}"
            cx.error(Code.WRONG_TYPE, item.span, message)


def _functions(symbol: Symbol) -> tuple[str, ...]:
    if isinstance(symbol, Server):
        return tuple(key for it in symbol.offered or () for key in _functions(it.callee))
    return (symbol.function,) if isinstance(symbol, Tool) else ()


def _order(cx: Context, items: tuple[syntax.Expr, ...]) -> tuple[tuple[str, ...], ...]:
    order: list[tuple[str, ...]] = []
    for item in items:
        for tool in _symbols(cx, (item,), (Tool,), "a tool"):
            if _functions(tool) in order:
                cx.error(Code.DUPLICATE, item.span, "a tool cannot come after itself")
            order.append(_functions(tool))
    return tuple(order)


def _is_model(cx: Context, item: syntax.Expr) -> bool:
    if isinstance(item, syntax.Name):
        return isinstance(cx.symbols.get(item.text), Constant)
    return True


def _model_names(cx: Context, item: syntax.Expr) -> list[str]:
    """A model that is banned does not take its `fallback` with it."""
    term = options.value(cx, "never", item, rules.BANNED_MODEL).value
    if not isinstance(term, Const):
        return []
    model = term.value | {"fallback": []} if isinstance(term.value, dict) else term.value
    found = names_in_model(model)
    if not (found and all(name and all(name.partition("/")) for name in found)):
        help = 'write a tool or an agent without quotes, and a model as "provider/name"'
        cx.error(Code.WRONG_TYPE, item.span, "this is not a tool, an agent or a model", help)
    return [name for name in found if name]


def _covered(cx: Context, flow: Flow) -> str:
    cx.compilation.program.covered[flow.key] = routines.entry_of(cx.compilation, flow)
    return flow.key
