"""Reads a JSON file of agents into the syntax tree that a `.flow` file of them would have.

The file may be a stranger's. It yields agents and their models, and no other declaration.
"""

import re
from dataclasses import replace
from typing import Final

from flowc.compiler.checker.codes import Code
from flowc.compiler.checker.report import choose_from
from flowc.compiler.ir.models import MODEL_LISTS
from flowc.dsl import syntax as s
from flowc.dsl.diagnostics import CompileError, Diagnostic
from flowc.dsl.json_text import parse_json
from flowc.dsl.keywords import RESERVED
from flowc.dsl.parser import parse
from flowc.dsl.python.trees import names_in, rewritten
from flowc.dsl.source import Source, Span, source_of

VERSION: Final = 1
MAX_AGENTS: Final = 200
MAX_NAMES: Final = 4_000
"""Each unknown one costs a search for its nearest match."""

CALLED: Final = frozenset({"until", "gate", "merge", "router", "decider", "judge"})
NAMING: Final = CALLED | {
    *("tools", "memory", "knowledge", "guardrails"),
    *("agents", "required", "stages", "transitions", "fallback_agent"),
}
"""A string in one of these properties is a name. In any other but `output` it is text."""
COMPUTED: Final = CALLED | {
    *("fallback", "undo", "approve", "review"),
    *("timeout", "retry", "max_cost", "max_total_tokens"),
}
"""These may be `{"expression": SOURCE}`."""

MODEL_SETTINGS: Final = (
    *("name", "temperature", "max_tokens", "top_p", "seed", "stop", "stream", "cache", "accepts"),
    *("reasoning_effort", "reasoning_budget", "tool_choice", "request_timeout", "context_window"),
    *("concurrency", "rate", *MODEL_LISTS),
)
HOSTS_SETTINGS: Final = ("base_url", "api_key_env", "api_key", "extra", "price")
"""They decide where a request goes, what goes with it, and what a budget counts."""
_WAYS_TO_RUN: Final = ("python", "http", "command", "mcp")
_SHAPE: Final = f'write {{"version": {VERSION}, "agents": {{"NAME": {{"role": "..."}}}}}}'
_OWN_MODEL: Final = 'declare the model where the file is loaded, and write `"model": "NAME"`'


def read_agents(source: Source) -> s.File:
    """Raises `CompileError` at the first mistake of form. The checker finds the others."""
    whole = parse_json(source)
    parts = {each.name.text: each for each in _settings(whole, "an agent file", _SHAPE)}
    if "version" in parts:
        _require_version(parts["version"].value)
    for key in (each.name for each in parts.values()):
        if key.text not in ("version", "agents"):
            help = choose_from(key.text, ["version", "agents"])
            message = f"an agent file has no `{key.text}`"
            raise _mistake(Code.UNKNOWN_PROPERTY, key.span, message, help)
    for wanted in ("version", "agents"):
        if wanted not in parts:
            message = f"an agent file needs `{wanted}`"
            raise _mistake(Code.MISSING_OPTION, whole.span, message, _SHAPE)
    agents = _settings(parts["agents"].value, "`agents`", _SHAPE)
    if not agents:
        raise _mistake(Code.MISSING_OPTION, parts["agents"].span, "the file has no agent", _SHAPE)
    if len(agents) > MAX_AGENTS:
        message = f"an agent file holds at most {MAX_AGENTS} agents"
        raise _mistake(Code.UNSUPPORTED, agents[MAX_AGENTS].span, message)
    declarations = tuple(entity for each in agents for entity in _agent(each))
    if sum(1 for _ in names_in(declarations)) > MAX_NAMES:
        message = f"an agent file holds at most {MAX_NAMES:,} names, its properties included"
        raise _mistake(Code.UNSUPPORTED, parts["agents"].span, message)
    return s.File(declarations, (), source, is_data=True)


def _require_version(node: s.Expr) -> None:
    if not (isinstance(node, s.Literal) and type(node.value) is int and node.value == VERSION):
        message = f"this flowc reads only agent files whose `version` is the number {VERSION}"
        raise _mistake(Code.UNSUPPORTED, node.span, message)


def _agent(entry: s.Setting) -> list[s.Entity]:
    """The agent, and its model if that has settings."""
    name, at = _name(entry.name.text, entry.name.span), entry.name.span
    properties, models = [], []
    for each in _settings(entry.value, f"the agent `{name.text}`", _SHAPE):
        value = _property(each.name, each.value)
        if each.name.text == "model" and isinstance(value, s.DictDisplay):
            settings = _settings(value, "a model")
            value = s.Name(f"{name.text}.model", span=value.span)
            models.append(s.Entity(s.Name("model", span=at), value, settings, span=at))
        properties.append(replace(each, value=value))
    return [s.Entity(s.Name("agent", span=at), name, tuple(properties), span=at), *models]


def _property(key: s.Name, node: s.Expr) -> s.Expr:
    match key.text, node:
        case name, _ if name in _WAYS_TO_RUN:
            help = "declare the tool where the file is loaded, and list its name in `tools`"
            raise _forbidden(key.span, f"set `{name}`", help)
        case name, _ if name in HOSTS_SETTINGS:
            raise _forbidden(key.span, f"set `{name}`", _OWN_MODEL)
        case "routes", s.Literal(str()):
            raise _forbidden(
                node.span, "read `routes` from another file", "write the list of routes out"
            )
        case "model", s.Literal(str(text)) if text.isidentifier():
            return s.Name(text, span=node.span)
        case "model", _:
            _require_harmless(node)
        case "output", s.Literal(str(text)):
            return _parsed(text, node.span)
        case "output", _:
            help = 'write "list[str]", or name a type that is declared where the file is loaded'
            raise _mistake(Code.UNKNOWN_TYPE, node.span, "`output` is a type, in a string", help)
        case name, s.DictDisplay(((s.Literal("expression"), s.Literal(str(text)) as inner),)):
            if name in COMPUTED:
                return _parsed(text, inner.span)
    return _names(node, key.text) if key.text in NAMING else node


def _names(node: s.Expr, key: str) -> s.Expr:
    match node:
        case s.Literal(str(text)):
            help = 'for an expression, write {"expression": "..."}' if key in CALLED else None
            return _name(text, node.span, help)
        case s.ListDisplay(items):
            return replace(node, items=tuple(_names(item, key) for item in items))
        case s.DictDisplay():
            help = "an agent is declared under `agents`, and anything else where the file is loaded"
            if key in CALLED:
                help = 'write "NAME", or {"expression": "..."}'
            raise _mistake(Code.WRONG_TYPE, node.span, f"`{key}` takes names", help)
    return node


def _name(text: str, at: Span, help: str | None = None) -> s.Name:
    if not (text.isidentifier() and re.fullmatch(r"\w+", text)) or text in RESERVED:
        help = help or "a name is made of letters, digits and `_`, and is not a reserved word"
        raise _mistake(Code.WRONG_TYPE, at, f'"{text}" cannot be a name', help)
    return s.Name(text, span=at)


def _require_harmless(model: s.Expr) -> None:
    match model:
        case s.Literal(str(text)) if text.strip().casefold().startswith("python/"):
            raise _forbidden(model.span, "name a `python/` model", _OWN_MODEL)
        case s.ListDisplay(items):
            for item in items:
                _require_harmless(item)
        case s.DictDisplay():
            for each in _settings(model, "a model"):
                key, at = each.name.text, each.name.span
                if key in HOSTS_SETTINGS:
                    raise _forbidden(at, f"set `{key}`", _OWN_MODEL)
                if key not in MODEL_SETTINGS:
                    message = f"a model has no property `{key}`"
                    help = choose_from(key, MODEL_SETTINGS)
                    raise _mistake(Code.UNKNOWN_PROPERTY, at, message, help)
                if key in ("name", *MODEL_LISTS):
                    _require_harmless(each.value)


def _parsed(text: str, at: Span) -> s.Expr:
    """Every part of it is placed at the string that holds it."""
    try:
        file = parse(source_of(f"value = {text.strip()}", at.source.name))
    except CompileError as error:
        raise CompileError(replace(each, span=at) for each in error.diagnostics) from None
    match file:
        case s.File(declarations=(s.Constant(value=value),), tests=()):
            return rewritten(value, lambda node: replace(node, span=at))
    raise _mistake(Code.WRONG_TYPE, at, "this must be one expression, with nothing after it")


def _settings(node: s.Expr, subject: str, help: str | None = None) -> s.Options:
    if not isinstance(node, s.DictDisplay):
        raise _mistake(Code.WRONG_TYPE, node.span, f"{subject} must be a JSON object", help)
    return tuple(
        s.Setting(s.Name(str(key.value), span=key.span), value, span=key.span)
        for key, value in node.entries
        if isinstance(key, s.Literal)
    )


def _forbidden(at: Span, deed: str, help: str) -> CompileError:
    return _mistake(Code.MISPLACED_OPTION, at, f"an agent file cannot {deed}", help)


def _mistake(code: Code, at: Span, message: str, help: str | None = None) -> CompileError:
    return CompileError([Diagnostic(code.number, message, at, help)])
