"""Calls of tools and flows, and the options that every step shares."""

from collections.abc import Mapping
from dataclasses import replace

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import arguments, contracts
from flowc.compiler.checker.calling.once import Site
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.symbols import Callee, Tool, Typed
from flowc.compiler.checker.tree import Option, Step
from flowc.compiler.checker.types.inferred import widened
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.types import ANY, Type
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax
from flowc.dsl.source import Span

Written = Mapping[str, syntax.Expr | None]


def call(
    cx: Context,
    node: syntax.Call,
    name: str,
    callee: Callee,
    expected: Type | None,
    settings: syntax.Options,
) -> Typed:
    given = tree.dict_term(checked_arguments(cx, node, name, callee.signature.get()))
    written = options.known(cx, settings, rules.STEP, "a step")
    return with_options(cx, bare(callee, name, given, node.span), written, callee, expected)


def bare(callee: Callee, name: str, given: tree.Term, at: Span) -> Step:
    """A call of a tool or a flow, with no options yet."""
    signature = callee.signature.get()
    action = (
        tree.RunFunction(callee.function) if isinstance(callee, Tool) else tree.RunFlow(callee.key)
    )
    return Step(name, action, given, signature.parameters, signature.returns, {}, at)


def checked_arguments(
    cx: Context, node: syntax.Call, name: str, signature: Signature
) -> dict[str, tree.Term]:
    fields = signature.parameters.fields
    given = {
        key: expressions.expect(cx, value, fields[key].type, f"the argument `{key}` of `{name}`")
        for key, value in arguments.matched(cx, node, name, signature).items()
    }
    for key, field in fields.items():
        if field.default and key not in given:
            given[key] = Const(value=field.default.value)
    return given


def with_options(
    cx: Context, step: Step, written: Written, callee: Callee | None, expected: Type | None = None
) -> Typed:
    """The step, with its own options laid over those that its callee declares."""
    declared = callee.options if callee else {}
    merged = {
        name: option.get()
        for name, option in declared.items()
        # Nothing compensates a compensation, and so two tools may undo each other.
        if name not in written and not (name == "undo" and cx.undoing)
    }
    merged.pop("guardrails", None)
    guarded = declared["guardrails"].get() if "guardrails" in declared else None
    step = replace(step, contract=contracts.contract(cx, step, guarded, written.get("guardrails")))
    merged |= options.values(cx, written, rules.STEP)
    if callee and written.get("scopes"):
        merged["scopes"] = _scopes_at_call(cx, callee, merged["scopes"])
    if node := written.get("fallback"):
        merged["fallback"] = fallback(cx, node, expected or step.result)
    elif callee and "fallback" in merged:
        enters = (fallback_routine(callee),)
        cx.compilation.sites.append(Site(cx.owner, step.name, step.span, False, enters, cx.retried))
    return finished(cx, step, merged)


def _scopes_at_call(cx: Context, callee: Callee, own: Option) -> Option:
    """Unlike other options, a call's own cannot override what its callee declares."""
    if isinstance(callee, Tool):
        message = f"a call cannot change the scopes that the tool `{callee.name}` needs"
        help = "declare them on the tool; to hold fewer, write `do with scopes=[...] { }`"
        cx.error(Code.MISPLACED_OPTION, own.span, message, help)
    elif declared := callee.options.get("scopes"):
        most, asked = declared.get().value, own.value
        if isinstance(most, Const) and isinstance(asked, Const) and most.value is not None:
            return replace(
                own, value=Const(value=[s for s in asked.value or () if s in most.value])
            )
    return own


def finished(cx: Context, step: Step, merged: Mapping[str, Option]) -> Typed:
    type_ = step.result
    if "fallback" in merged:
        type_ = cx.types.join([type_, merged["fallback"].type])
    step = replace(step, options=merged, result=widened(type_))
    cx.compilation.sites.append(_site(cx, step))
    return Typed(step, type_)


def fallback(cx: Context, node: syntax.Expr, expected: Type | None) -> Option:
    with cx.aside():
        return Option(*expressions.infer(cx, node, expected), node.span)


def fallback_routine(callee: Callee) -> str:
    return f"fallback:{callee.key}"


def undo(cx: Context, node: syntax.Expr) -> Option:
    outer = cx.undoing, cx.retried
    cx.undoing, cx.retried = True, None
    with cx.aside():
        term, _ = expressions.infer(cx, node)
    cx.undoing, cx.retried = outer
    return Option(term, ANY, node.span)


def own_undo(cx: Context, settings: syntax.Options) -> Option | None:
    """A statement's `undo`, to be read once the statement has made its assignment."""
    written = {setting.name.text: setting.value for setting in settings}
    if (node := written.get("undo")) and "review" in written:
        message = "this `undo` will not run if the review is rejected or cancelled"
        help = "to undo the step then too, call `review(...)` in a statement after it"
        cx.compilation.report.warn(Code.UNDO_AFTER_REVIEW, node.span, message, help)
    return undo(cx, node) if node else None


def retry_in(merged: Mapping[str, Option]) -> Option | None:
    return None if options.constant_in(merged, "retry") == 0 else merged.get("retry")


def _site(cx: Context, step: Step) -> Site:
    retry = retry_in(step.options)
    once = step.options["once"] if options.constant_in(step.options, "once") else None
    enters: tuple[str, ...] = ()
    match step.action:
        case tree.RunFlow(routine=routine):
            enters = (routine,)
        case tree.RunAgent(tools=tools, members=members, aids=aids):
            enters = (*(callee.body for callee in (*tools, *members)), *aids.values())
            retry = None  # It repeats a request to the model, never a tool.
    if retry and retry.declared and (once is None or once.declared):
        retry = None  # Any conflict within the declaration is reported there.
    return Site(
        cx.owner, step.name, step.span, bool(once), enters, retry.span if retry else cx.retried
    )
