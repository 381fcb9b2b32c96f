"""`mock` and `calls`, the steps that only a test has. Whoever runs the test supplies their effects.

A target is `agent:NAME`, `tool:FUNCTION`, `flow:ROUTINE`, or the name of a step that waits for
someone. A reply is a dict with one key: `value`, `error` or `tool_calls`.
"""

from typing import Final, NamedTuple

from flowc.compiler.checker import rules, tree
from flowc.compiler.checker.calling import arguments, steps, waits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring import toolsets
from flowc.compiler.checker.report import listed
from flowc.compiler.checker.symbols import UNKNOWN, Agent, Callee, Refused, Tool, Typed
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.values import expressions, names
from flowc.compiler.ir.expressions import Const, ListOf
from flowc.compiler.ir.types import (
    ANY,
    BOOL,
    NONE,
    STR,
    Default,
    Exactly,
    Field,
    ListType,
    Record,
    Type,
    record,
    union,
)
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax

MOCK: Final = "flowc.mock"
CALLS: Final = "flowc.calls"


class _Target(NamedTuple):
    name: str
    key: str
    gives: Type
    """`Any` where each call has a type of its own, which is checked when the test runs."""
    takes: Type
    """The prompt, or the record of arguments."""

    @property
    def is_agent(self) -> bool:
        return self.key.startswith("agent:")


_NO: Final = record(reject=STR)
_BUILT_IN: Final = {
    "ask": _Target("ask", "agent:ask", ANY, STR),
    "approve": _Target("approve", "approve", union(BOOL, _NO, record(edit=ANY)), ANY),
    "review": _Target(
        "review",
        "review",
        union(BOOL, _NO, record(edit=ANY), record(stop=Exactly(value=True))),
        ANY,
    ),
    "input": _Target("input", "input", ANY, ANY),
    "wait": _Target("wait", "wait", ANY, STR),
    "start": _Target("start", "start", STR, record(flow=STR, inputs=ANY, id=union(STR, NONE))),
    "restart": _Target("restart", "restart", union(STR, NONE), record(flow=STR, inputs=ANY)),
}
_FAILURE: Final = Record(
    fields={
        "message": Field(type=STR),
        "kind": Field(type=STR, required=False),
        "transient": Field(type=BOOL, required=False, default=Default(value=False)),
    }
)
_AS_A_TOOL: Final = Signature(toolsets.TASK, STR, None, 1)


def is_step(cx: Context, name: str) -> bool:
    return name == "mock" or (name == "calls" and cx.mocked is not None)


def call(cx: Context, node: syntax.Call, name: str, settings: syntax.Options) -> Typed:
    if cx.mocked is None:
        advice = 'move it into a `test "name" { ... }` block'
        cx.error(Code.OUTSIDE_TEST, node.callee.span, "only a test can call `mock`", advice)
        return UNKNOWN
    if settings:
        message = f"`{name}` takes no options"
        help = "give `when=` and `after=` inside the brackets" if name == "mock" else None
        cx.error(Code.MISPLACED_OPTION, settings[0].name.span, message, help)
    if not (target := _target(cx, node, name)):
        return UNKNOWN
    if name == "calls":
        return _calls(cx, node, target)
    cx.mocked.add(target.key)
    given = {"replies": _replies(cx, node, target), **_conditions(cx, node, target)}
    return _effect(node, name, MOCK, target, given | {"line": Const(value=node.span.line)}, NONE)


def names_of_targets(cx: Context) -> dict[str, str]:
    """What the file calls each target that it can name."""
    callees = {_key_of(s): name for name, s in cx.symbols.items() if isinstance(s, Callee)}
    return {target.key: name for name, target in _BUILT_IN.items()} | callees


def _key_of(callee: Callee) -> str:
    if isinstance(callee, Agent):
        return f"agent:{callee.name}"
    return f"tool:{callee.function}" if isinstance(callee, Tool) else f"flow:{callee.key}"


def _calls(cx: Context, node: syntax.Call, target: _Target) -> Typed:
    if len(node.arguments) > 1 or node.keywords:
        cx.error(Code.WRONG_ARGUMENT, node.span, "`calls` takes one name")
    elif target.key not in (cx.mocked or ()):
        message = f"only calls of a mock are recorded, and `{target.name}` has none yet"
        cx.error(Code.WRONG_ARGUMENT, node.span, message, f"write `mock({target.name}, ...)` first")
    return _effect(node, "calls", CALLS, target, {}, ListType(item=target.takes))


def _effect(
    node: syntax.Call,
    name: str,
    function: str,
    target: _Target,
    given: dict[str, tree.Term],
    result: Type,
) -> Typed:
    operand = tree.dict_term({"target": Const(value=target.key), **given})
    action = tree.RunFunction(function)
    return Typed(tree.Step(name, action, operand, record(), result, {}, node.span), result)


def _target(cx: Context, node: syntax.Call, function: str) -> _Target | None:
    written = node.arguments[0] if node.arguments else node
    help = "name an agent, a tool, a flow, `ask`, `approve`, `review`, `input` or `wait`"
    if not isinstance(written, syntax.Name):
        cx.error(Code.WRONG_ARGUMENT, written.span, f"`{function}` takes a name first", help)
        return None
    name = written.text
    match symbol := cx.symbols.get(name):
        case Agent():
            return _Target(name, _key_of(symbol), ANY, STR)
        case Callee():
            signature = symbol.signature.get()
            return _Target(name, _key_of(symbol), signature.returns, signature.parameters)
        case None if name in _BUILT_IN:
            return _BUILT_IN[name]
        case None if name not in waits.BUILT_IN:
            names.unknown(cx, written, [*cx.symbols, *_BUILT_IN])
        case _ if not isinstance(symbol, Refused):
            cx.error(Code.WRONG_ARGUMENT, written.span, f"`{name}` cannot be mocked", help)
    return None


def _conditions(cx: Context, node: syntax.Call, target: _Target) -> dict[str, tree.Term]:
    pattern = target.takes.partial() if isinstance(target.takes, Record) else STR
    wanted = {"when": pattern, "after": rules.SECONDS}
    given: dict[str, tree.Term] = {}
    for keyword in cx.report.distinct(node.keywords):
        if (key := keyword.name.text) in wanted:
            given[key] = expressions.expect(cx, keyword.value, wanted[key], f"`{key}`")
        else:
            arguments.refuse_keyword(cx, keyword.name, "mock", wanted)
    return given


def _replies(cx: Context, node: syntax.Call, target: _Target) -> tree.Term:
    if written := node.arguments[1:]:
        return _list([_reply(cx, each, target) for each in written])
    if target.is_agent or cx.types.fit(NONE, target.gives) is Fit.NO:
        help = f"write `mock({target.name}, VALUE)`"
        cx.error(Code.MISSING_ARGUMENT, node.span, "this mock needs a reply", help)
    return Const(value=[{"value": None}])


def _reply(cx: Context, node: syntax.Expr, target: _Target) -> tree.Term:
    match node:
        case syntax.Call(callee=syntax.Name(text="failure")) if "failure" not in cx.symbols:
            error = steps.checked_arguments(cx, node, "failure", Signature(_FAILURE, ANY, None, 1))
            error.setdefault("kind", Const(value="Model" if target.is_agent else "Failed"))
            return tree.dict_term({"error": tree.dict_term(error)})
        case syntax.Call(callee=syntax.Name(text="tool_call")) if "tool_call" not in cx.symbols:
            if not target.is_agent:
                message = f"`{target.name}` is not an agent, so it calls no tools"
                cx.error(Code.WRONG_ARGUMENT, node.span, message)
            wanted = node.arguments if node.arguments and not node.keywords else (node,)
            calls = [_tool_call(cx, each, target) for each in wanted]
            return tree.dict_term({"tool_calls": _list(calls)})
    subject = f"the reply of `{target.name}`"
    return tree.dict_term({"value": expressions.expect(cx, node, target.gives, subject)})


def _tool_call(cx: Context, node: syntax.Expr, caller: _Target) -> tree.Term:
    """A call as a model would ask for it. Arguments may be missing, since `bind` supplies some."""
    transfers = cx.compilation.transfers.get(caller.key.removeprefix("agent:"), set())
    match node:
        case syntax.Call(callee=syntax.Name(text=name), arguments=(), keywords=()):
            if name in transfers:
                return Const(value={"name": name, "arguments": {}})
    if not (
        isinstance(node, syntax.Call)
        and isinstance(node.callee, syntax.Name)
        and isinstance(callee := cx.symbols.get(node.callee.text), Callee)
    ):
        message = "`tool_call` takes calls of tools, flows or agents"
        help = 'write `tool_call(search("bees"))`'
        if transfers:
            help += f"; `{caller.name}` also has {listed(sorted(transfers))}"
        cx.error(Code.WRONG_ARGUMENT, node.span, message, help)
        return UNKNOWN.term
    name = node.callee.text
    signature = _AS_A_TOOL if isinstance(callee, Agent) else callee.signature.get()
    lenient = Signature(signature.parameters.partial(), ANY, None, signature.positional)
    given = tree.dict_term(steps.checked_arguments(cx, node, name, lenient))
    return tree.dict_term({"name": Const(value=name), "arguments": given})


def _list(items: list[tree.Term]) -> tree.Term:
    return tree.combine(lambda *values: ListOf(items=values), *items)
