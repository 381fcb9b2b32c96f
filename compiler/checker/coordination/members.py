"""The agents, teams and flows that a team can set a task."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from hashlib import sha256
from types import MappingProxyType

from flowc.compiler.checker import agents, names, steps, toolsets, tree, wrappers
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.fitting import coerce
from flowc.compiler.checker.relations import Fit
from flowc.compiler.checker.symbols import Agent, Callee, Offered, Refused
from flowc.compiler.ir.expressions import Const, ListOf, Var
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import STR, Named, Type
from flowc.dsl import syntax


def listed(cx: Context, key: str, node: syntax.Expr) -> tuple[Offered, ...] | None:
    """`None` if any of them has been refused."""
    if not isinstance(node, syntax.ListDisplay):
        help = f"write `{key} = [researcher, writer]`"
        cx.error(Code.WRONG_TYPE, node.span, f"`{key}` must be a list of names", help)
        return None
    found: dict[str, Offered] = {}
    for item in node.items:
        if (member := named(cx, item)) and member.name in found:
            cx.error(Code.DUPLICATE, item.span, f"`{member.name}` is listed twice")
        elif member:
            found[member.name] = member
    return tuple(found.values()) if len(found) == len(node.items) else None


def named(cx: Context, node: syntax.Expr) -> Offered | None:
    if not isinstance(node, syntax.Name):
        cx.error(Code.WRONG_TYPE, node.span, "a member is given by its name alone, with no quotes")
        return None
    match symbol := cx.symbols.get(node.text):
        case Callee() if isinstance(symbol, Agent) or _task_parameter(cx, symbol):
            return Offered(node.text, symbol)
        case Callee():
            message = f"`{node.text}` cannot be set a task: a member takes one `str`"
            help = "give its other parameters defaults, or call it from a flow that takes the task"
            cx.error(Code.WRONG_TYPE, node.span, message, help)
        case None:
            names.unknown(cx, node, (n for n, it in cx.symbols.items() if isinstance(it, Callee)))
        case _ if not isinstance(symbol, Refused):
            message = f"`{node.text}` is {names.describe(symbol)}, not an agent or a flow"
            cx.error(Code.WRONG_TYPE, node.span, message)
    return None


def seat(
    cx: Context,
    member: Offered,
    *,
    answers: bool = False,
    settings: Mapping[str, Json] = MappingProxyType({}),
) -> Callable[[Type], AgentTool]:
    """A member that `answers` for the team is asked for the type that the team's caller expects.

    `settings` are laid over an agent's own, for a rewrite to find.
    """
    callee = member.callee

    def taken(output: Type) -> AgentTool:
        wanted = output if answers else None
        routine = f"member:{callee.key}{_variant(wanted, settings)}"
        at = syntax.Name(callee.name, span=callee.span)
        return AgentTool(
            name=member.name,
            doc=toolsets.doc_of(callee),
            parameters=toolsets.TASK,
            body=wrappers.request(cx, routine, at, partial(_tasked, callee, wanted, settings)),
            sequential=callee.sequential.get(),
        )

    return taken


def _variant(wanted: Type | None, settings: Mapping[str, Json]) -> str:
    """Tells one callee's seats apart, by nothing that another declaration could change."""
    if not settings and (wanted is None or wanted == STR):
        return ":str" if wanted else ""
    if not settings and isinstance(wanted, Named):
        return f":{wanted.name}"
    return ":" + sha256(repr((wanted, dict(settings))).encode()).hexdigest()[:8]


def _tasked(
    callee: Callee, wanted: Type | None, settings: Mapping[str, Json], cx: Context
) -> tree.Term:
    def optional(key: str) -> tree.Term:
        return tree.apply(".get", Var(name="arguments"), Const(value=key), ListOf(items=()))

    task = tree.apply("field", Var(name="arguments"), Const(value="task"))
    if isinstance(callee, Agent):
        own = callee.profile.get()
        laid_over = {name: Const(value=value) for name, value in settings.items()}
        profile = replace(own, settings={**own.settings, **laid_over, "past": optional("past")})
        given = tree.dict_term({"prompt": task, "attach": optional("attach")})
        step = agents.bare(cx, callee.name, callee, profile, given, wanted, callee.span)
    else:
        fields = callee.signature.get().parameters.fields
        defaults = {key: Const(value=it.default.value) for key, it in fields.items() if it.default}
        given = tree.dict_term({**defaults, str(_task_parameter(cx, callee)): task})
        step = steps.bare(callee, callee.name, given, callee.span)
    result = steps.with_options(cx, step, {}, callee)
    if wanted is None or wanted == STR:  # Any value can be given as text.
        return result.term
    return coerce(cx, result, wanted, f"the answer of `{callee.name}`", callee.span)


def _task_parameter(cx: Context, callee: Callee) -> str | None:
    """The first, if it takes text and the others need nothing."""
    fields = list(callee.signature.get().parameters.fields.items())
    if not fields or any(field.required and not field.default for _, field in fields[1:]):
        return None
    name, first = fields[0]
    return name if cx.types.fit(STR, first.type) is not Fit.NO else None
