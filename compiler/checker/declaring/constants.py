"""Constants, and models, which are constant dicts."""

from collections.abc import Callable

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring import agents
from flowc.compiler.checker.symbols import REFUSED, UNKNOWN, Constant, Lazy, Typed
from flowc.compiler.checker.tree import Option
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.fitting import require_constant
from flowc.compiler.checker.values import expressions
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.models import MODEL_LISTS
from flowc.dsl import syntax


def constant(cx: Context, node: syntax.Constant) -> Constant:
    def compute() -> Typed:
        if node.annotation is None:
            return expressions.infer(cx, node.value)
        type_ = annotations.type_of(cx, node.annotation)
        return Typed(expressions.expect_folded(cx, node.value, type_, f"`{node.name.text}`"), type_)

    return _lazily(cx, node.name, compute)


def model(cx: Context, node: syntax.Entity) -> Constant:
    def compute() -> Typed:
        written = options.known(cx, node.properties, rules.MODEL, "a model", "property")
        read = options.values(cx, written, rules.MODEL)
        for listing in (read[key] for key in MODEL_LISTS if key in read):
            _require_providers(cx, listing)
        if "round_robin" in written:
            _check_round_robin(cx, node, read)
        elif "name" in read:
            agents.require_provider(cx, read["name"].value, read["name"].span)
        elif "name" not in written and options.are_known(node.properties, rules.MODEL):
            message = f"the model `{node.name.text}` needs a `name`"
            cx.error(Code.MISSING_OPTION, node.name.span, message, 'write `name = "provider/name"`')
        term = tree.dict_term({name: option.value for name, option in read.items()})
        return Typed(term, cx.types.shape({name: option.type for name, option in read.items()}))

    return _lazily(cx, node.name, compute)


def _require_providers(cx: Context, listing: Option) -> None:
    if isinstance(listing.value, Const) and isinstance(listing.value.value, list):
        for listed in listing.value.value:
            agents.require_provider(cx, Const(value=listed), listing.span)


def _check_round_robin(cx: Context, node: syntax.Entity, read: dict[str, Option]) -> None:
    if options.constant_in(read, "round_robin") == []:
        message = "a `round_robin` needs at least one model"
        cx.error(Code.WRONG_TYPE, read["round_robin"].span, message)
    for name in (setting.name for setting in node.properties):
        if name.text in read and name.text not in ("round_robin", "fallback"):
            message = f"a `round_robin` has no `{name.text}` of its own"
            cx.error(
                Code.MISPLACED_OPTION, name.span, message, "give it to the models that it lists"
            )


def _lazily(cx: Context, name: syntax.Name, compute: Callable[[], Typed]) -> Constant:
    def fold() -> Typed:
        with cx.pure("a constant"):
            term, type_ = compute()
        return Typed(require_constant(cx, term, f"`{name.text}`", name.span) or REFUSED, type_)

    def refuse_cycle() -> Typed:
        cx.error(Code.CIRCULAR, name.span, f"the constant `{name.text}` is defined by itself")
        return UNKNOWN

    return Constant(Lazy(fold, refuse_cycle))
