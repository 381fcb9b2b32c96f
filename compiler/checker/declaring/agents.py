"""Agents: their properties, and calls of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from flowc.compiler.checker import options, rules, tree
from flowc.compiler.checker.calling import arguments, steps, waits
from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.context import Context
from flowc.compiler.checker.coordination import members, styles
from flowc.compiler.checker.declaring import condensing, indexes, memories, toolsets
from flowc.compiler.checker.report import choose_from
from flowc.compiler.checker.rules import AGENT, ASK, CALL_ARGUMENTS, PAST, TOOL_CHOICES
from flowc.compiler.checker.symbols import REFUSED, Agent, Profile, Typed
from flowc.compiler.checker.types import annotations
from flowc.compiler.checker.types.fitting import admit, as_text, coerce
from flowc.compiler.checker.types.inferred import Shape
from flowc.compiler.checker.values import expressions
from flowc.compiler.checker.values.library import ANY_DICT
from flowc.compiler.ir import expressions as ir
from flowc.compiler.ir.types import ANY, MEDIA, STR, Field, ListType, Record, Type
from flowc.compiler.python.signatures import Signature
from flowc.dsl import syntax
from flowc.dsl.source import Span

SIGNATURE: Final = Signature(
    Record(
        fields={
            "prompt": Field(type=STR),
            "expect": Field(type=STR, required=False),
            "context": Field(type=ANY, required=False),
            "bind": Field(type=ANY_DICT, required=False),
        }
    ),
    STR,
    None,
    1,
)
_WITH_ATTACHMENTS: Final = Record(
    fields=SIGNATURE.parameters.fields
    | {"attach": Field(type=ListType(item=MEDIA), required=False)}
)
"""Apart from the signature, so that a call with none does not bring `Media` into its module."""


def profile(cx: Context, written: Mapping[str, syntax.Expr | None], base: Profile) -> Profile:
    """The properties among `written`, laid over `base`."""
    own = {name: node for name, node in written.items() if name in AGENT}
    settings = {name: option.value for name, option in options.values(cx, own, AGENT).items()}
    for name, listed in (("memory", memories.listed), ("knowledge", indexes.listed)):
        if node := own.get(name):
            settings[name] = listed(cx, node)
    merged = replace(base, settings=base.settings | settings)
    if node := own.get("output"):
        merged = replace(merged, output=annotations.type_of(cx, node))
    if "tools" in own:
        tools = toolsets.listed(cx, node) if (node := own["tools"]) else None
        merged = replace(merged, tools=tools or (), complete=tools is not None)
    if node := own.get("model"):
        require_provider(cx, settings["model"], node.span)
    errors = len(cx.report.errors)
    merged = styles.arranged(cx, written, merged)
    if (node := own.get("tool_choice")) and len(cx.report.errors) == errors:
        _check_tool_choice(cx, settings["tool_choice"], merged, node.span)
    return merged


def require_provider(cx: Context, model: tree.Term, at: Span) -> None:
    match model:
        case ir.Const(value=str(name)) if not all(name.partition("/")):
            help = 'write it as `provider/name`, such as "openai-chat/gpt-5-mini"'
            cx.error(Code.WRONG_TYPE, at, f'the model "{name}" names no provider', help)


def _check_tool_choice(cx: Context, choice: tree.Term, merged: Profile, at: Span) -> None:
    choices = [*TOOL_CHOICES, *(it.name for it in (*merged.tools, *members.seated(merged)))]
    if isinstance(choice, ir.Const) and choice.value not in choices and merged.complete:
        message = f'`tool_choice` cannot be "{choice.value}"'
        cx.error(Code.WRONG_TYPE, at, message, choose_from(choice.value, choices))


def call(
    cx: Context,
    node: syntax.Call,
    name: str,
    agent: Agent | None,
    expected: Type | None,
    settings: syntax.Options,
) -> Typed:
    written = _written(cx, node, name, settings)
    merged = profile(cx, written, agent.profile.get() if agent else Profile())
    merged = replace(merged, settings=merged.settings | _past(cx, written))
    given: dict[str, tree.Term] = {}
    for key, value in written.items():
        if value and key in CALL_ARGUMENTS:
            given[key] = _argument(cx, key, value, merged)
    step = bare(cx, name, agent, merged, tree.dict_term(given), expected, node.span)
    if "attach" in given:
        step = replace(step, parameters=_WITH_ATTACHMENTS)
    policies = {key: value for key, value in written.items() if key in rules.STEP}
    return steps.with_options(cx, step, policies, agent)


def _past(cx: Context, written: Mapping[str, syntax.Expr | None]) -> dict[str, tree.Term]:
    own = {name: node for name, node in written.items() if name in PAST}
    if "session" in own and (node := own.get("history")):
        message = "a call goes on from its `session` or from a `history`, not from both"
        cx.error(Code.WRONG_ARGUMENT, node.span, message)
    for name in ("on_busy", "session_ttl"):
        if "session" not in own and (node := written.get(name)):
            cx.error(Code.WRONG_ARGUMENT, node.span, f"`{name}` needs a `session`")
    return {name: option.value for name, option in options.values(cx, own, PAST).items()}


def _written(
    cx: Context, node: syntax.Call, name: str, settings: syntax.Options
) -> dict[str, syntax.Expr | None]:
    """All that a call gives, by position, by keyword and after `with`."""
    errors, table = len(cx.report.errors), {**ASK, **styles.properties()}
    given = [
        syntax.Setting(syntax.Name("prompt", span=prompt.span), prompt, span=prompt.span)
        for prompt in node.arguments[:1]
    ]
    if extra := node.arguments[1:]:
        help = "put the rest in the prompt's template, or in `context=[...]`"
        cx.error(Code.WRONG_ARGUMENT, extra[0].span, f"`{name}` takes one prompt", help)
    for keyword in node.keywords:
        if keyword.name.text in (*table, "guardrails"):
            given.append(keyword)
        else:
            arguments.refuse_keyword(cx, keyword.name, name, table)
    written = options.known(cx, [*given, *settings], {**rules.STEP, **table}, "an agent's call")
    if "prompt" not in written and len(cx.report.errors) == errors:
        cx.error(Code.MISSING_ARGUMENT, node.span, f"`{name}` needs a `prompt`")
    return written


def _argument(cx: Context, key: str, node: syntax.Expr, merged: Profile) -> tree.Term:
    value = expressions.infer(cx, node)
    if key == "bind":
        return _binding(cx, value, merged, node.span)
    if key == "attach":
        return coerce(cx, value, ListType(item=annotations.media_type(cx)), "`attach`", node.span)
    return value.term if key == "context" else as_text(cx, value)


def _binding(cx: Context, value: Typed, merged: Profile, at: Span) -> tree.Term:
    if not admit(cx, value, ANY_DICT, "`bind`", at):
        return REFUSED
    parameters = [it.fields for it in members.bindable(merged)]
    literal = value.type.entries if isinstance(value.type, Shape) and merged.complete else {}
    for key, type_ in literal.items():
        wanted = [fields[key].type for fields in parameters if key in fields]
        if not wanted:
            help = choose_from(key, {name: None for fields in parameters for name in fields})
            cx.error(Code.WRONG_ARGUMENT, at, f"no tool has a parameter `{key}` to bind", help)
        for each in wanted:
            admit(cx, Typed(REFUSED, type_), each, f"the bound `{key}`", at)
    return coerce(cx, value, ANY_DICT, "`bind`", at)


def bare(
    cx: Context,
    name: str,
    agent: Agent | None,
    merged: Profile,
    given: tree.Term,
    expected: Type | None,
    at: Span,
) -> tree.Step:
    """A call of an agent, with no step options yet."""
    output = waits.expectation(cx, expected) or waits.expectation(cx, merged.output) or STR
    condensing.require_somewhere_to_offload(cx, merged.settings, at)
    tools = tuple(toolsets.offer(cx, tool) for tool in merged.tools)
    seats = tuple(seat(output) for seat in merged.members)
    aids = {role: aid(output) for role, aid in merged.aids.items()}
    title = agent.name if agent else name
    action = tree.RunAgent(title, merged.settings, tools, output, seats, aids)
    return tree.Step(name, action, given, SIGNATURE.parameters, output, {}, at)
