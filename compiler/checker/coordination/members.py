"""The agents, teams and flows that a team can set a task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from types import MappingProxyType
from typing import Final

from flowc.compiler.checker import tree
from flowc.compiler.checker.calling import steps
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.declaring import agents, toolsets, wrappers
from flowc.compiler.checker.symbols import Agent, Callee, Offered, Profile, Refused, Typed
from flowc.compiler.checker.types.fitting import coerce
from flowc.compiler.checker.types.relations import Fit
from flowc.compiler.checker.values import names
from flowc.compiler.ir.expressions import Const, DictOf, ListOf, Logic, Var
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.types import ANY, STR, Named, Record, Type
from flowc.dsl import syntax

_NONE: Final[Mapping[str, Json]] = MappingProxyType({})
_BOUND: Final = Var(name="@bind")
"""A cell that the team declares, with the `bind` of its call."""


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


@dataclass(frozen=True)
class Seat:
    cx: Context
    member: Offered
    asked_for: Callable[[Type], Type | None]
    """Given the team's output. With `None`, the member keeps its own."""
    settings: Mapping[str, Json]

    def __call__(self, output: Type) -> AgentTool:
        callee, wanted = self.member.callee, self.asked_for(output)
        routine = f"member:{callee.key}{_variant(wanted, self.settings)}"
        at = syntax.Name(callee.name, span=callee.span)
        tasked = partial(_tasked, callee, wanted, self.settings)
        return AgentTool(
            name=self.member.name,
            doc=toolsets.doc_of(callee),
            parameters=toolsets.TASK,
            body=wrappers.request(self.cx, routine, at, tasked),
            sequential=callee.sequential.get(),
        )


def seat(
    cx: Context,
    member: Offered,
    *,
    answers: bool = False,
    settings: Mapping[str, Json] = _NONE,
) -> Seat:
    """A member that `answers` for the team is asked for the type that the team's caller expects.

    `settings` are laid over an agent's own, for a rewrite to find.
    """
    return Seat(cx, member, lambda output: output if answers else None, settings)


def answering(cx: Context, member: Offered, settings: Mapping[str, Json] = _NONE) -> Seat:
    """It keeps its own `output`, unless the team's caller expects more than text."""
    return Seat(cx, member, lambda output: None if output == STR else output, settings)


def seated(profile: Profile) -> list[Offered]:
    return [it.member for it in profile.members if isinstance(it, Seat)]


def bindable(profile: Profile, within: frozenset[Callee] = frozenset()) -> list[Record]:
    """The parameters that a call's `bind` can reach: its tools', and those of its members."""
    found = [toolsets.parameters_of(tool.callee) for tool in profile.tools]
    for callee in (member.callee for member in seated(profile)):
        if not isinstance(callee, Agent):
            _, *others = callee.signature.get().parameters.fields.items()
            found.append(Record(fields={key: it for key, it in others if it.default}))
        elif callee not in within:
            found += bindable(callee.profile.get(), within | {callee})
    return found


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
        given = tree.dict_term({"prompt": task, "attach": optional("attach"), "bind": _BOUND})
        step = agents.bare(cx, callee.name, callee, profile, given, wanted, callee.span)
    else:
        fields = callee.signature.get().parameters.fields
        bound = Logic(operator="or", operands=(_BOUND, DictOf(entries=())))
        passed = {str(_task_parameter(cx, callee)): task}
        for key, field in list(fields.items())[1:]:
            if field.default:
                value = tree.apply(
                    ".get", bound, Const(value=key), Const(value=field.default.value)
                )
                subject = f"the bound `{key}`"
                passed[key] = coerce(cx, Typed(value, ANY), field.type, subject, callee.span)
        given = tree.dict_term(passed)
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
