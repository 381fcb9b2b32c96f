"""The strategies that choose calls: `plan_execute` and `dynamic`."""

from dataclasses import replace
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import aids
from flowc.compiler.checker.coordination.style import Draft, Style
from flowc.compiler.checker.declaring import toolsets
from flowc.compiler.checker.rules import DEFERRED, Rule, at_least
from flowc.compiler.checker.symbols import Profile
from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import Misfit, build_fit
from flowc.compiler.ir.semantics.plans import MAX_STEPS, decision_type, plan_problems, plan_type
from flowc.compiler.ir.types import ANY, BOOL, NONE, STR, DictType, ListType, Record, Type, union

_DICT: Final = DictType(item=ANY)
_DECIDER_KNOWS: Final[dict[str, Type]] = {
    "task": STR,
    "calls": ListType(item=_DICT),
    "tools": ListType(item=_DICT),
}


def _arrange_plan(cx: Context, draft: Draft) -> Profile:
    profile = draft.profile
    _refuse_unheeded(cx, draft)
    match draft.written.get("plan"), profile.settings.get("plan"):
        case node, Const(value=list(steps)) if node and profile.complete:
            for problem in _problems_of(cx, steps, profile):
                cx.error(Code.WRONG_TYPE, node.span, problem)
    return profile


def _problems_of(cx: Context, steps: Json, profile: Profile) -> list[str]:
    if isinstance(steps := build_fit(plan_type(), cx.types)(steps), Misfit):
        return [steps.explain("`plan`")]
    parameters = {tool.name: toolsets.parameters_of(tool.callee) for tool in profile.tools}
    parameters |= {seat(STR).name: toolsets.TASK for seat in profile.members}
    cap = profile.settings.get("max_steps", Const(value=MAX_STEPS))
    most = cap.value if isinstance(cap, Const) and isinstance(cap.value, int) else len(steps)
    if problems := plan_problems(steps, list(parameters), [], most):
        return problems
    for step in steps:
        if step["use"] and step["arguments"] is not None:
            fit = build_fit(_all_optional(parameters[step["use"]]), cx.types)
            if isinstance(misfit := fit(step["arguments"]), Misfit):
                problems.append(misfit.explain(f"the arguments of step `{step['id']}`"))
    return problems


def _all_optional(parameters: Record) -> Record:
    """A call may `bind` any of them, so that one is missing is known only when it runs."""
    return Record(fields={name: it.but(required=False) for name, it in parameters.fields.items()})


def _arrange_decider(cx: Context, draft: Draft) -> Profile:
    profile = draft.profile
    _refuse_unheeded(cx, draft)
    if not (node := draft.written.get("decider")):
        return profile
    # What is not an agent may give any dict, so that a bad pick is corrected rather than fatal.
    gives = None if aids.is_agent(cx, node) else _DICT
    aid = aids.name_or_expression(cx, "decider", node, _DECIDER_KNOWS, gives, brief="briefing")
    return replace(profile, aids={**profile.aids, "decider": lambda it: aid(decision_type(it))})


def _refuse_unheeded(cx: Context, draft: Draft) -> None:
    for name in ("background_tasks", "tool_choice"):
        if name in draft.profile.settings:
            message = f"this strategy arranges its own calls, so it has no use for `{name}`"
            cx.error(Code.MISPLACED_OPTION, draft.span, message)


STRATEGIES: Final = {
    "plan_execute": Style(
        {
            "plan": Rule(union(ListType(item=_DICT), NONE)),
            "review_plan": Rule(BOOL),
            "max_steps": Rule(at_least(1)),
            "replans": Rule(at_least(0)),
            "limit": Rule(at_least(1)),
        },
        _arrange_plan,
    ),
    "dynamic": Style({"decider": DEFERRED}, _arrange_decider),
}
