"""The IR as text, for reviews and snapshots.

    flow main(topic: str) -> str {
      draft:
        draft = effect note(text=topic) with timeout=30
        on error $e if $e.kind == "Timeout" -> late
      return:
        end ok draft
      late:
        end ok "too late"
    }

A state is its id, what it does, and then its edges in the order they are tried. One that finishes
`ok` and takes no edge goes on to the state below, unless it is an `end` or says `exit`: then its
frame ends. Everything but source positions and caps is shown.
"""

import re
from collections.abc import Iterator, Sequence
from typing import assert_never

from flowc.compiler.ir import macros
from flowc.compiler.ir.expressions import Const, DictOf, Expr, ListOf, Template
from flowc.compiler.ir.module import Flow, Graph, Module, State, Tool
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.services import Command, Http, Mcp
from flowc.compiler.ir.spelling import spell, spell_field, spell_target, spell_type, spell_value
from flowc.compiler.ir.states import (
    OK,
    BaseState,
    Blocking,
    Branch,
    Call,
    Each,
    Edge,
    Effect,
    End,
    Fork,
    Set,
    Wait,
)
from flowc.compiler.ir.types import ANY, Record, Type
from flowc.compiler.printers.calls import spell_arguments
from flowc.compiler.printers.wrapping import INDENT, WIDTH, wrap

_BARE_NAME = re.compile(r"(goto )?[\w$@./#~+:-]+")
_IN_STATE = INDENT * 2


def to_text(module: Module) -> str:
    merged = {
        name: flow
        for name, flow in module.flows.items()
        if flow.graph == name and name in module.graphs and module.graphs[name].role == "flow"
    }
    blocks = [
        [f"module with format={module.format}, semantics={module.semantics}"],
        *(_type(name, type_) for name, type_ in module.types.items()),
        [line for name, tool in module.tools.items() for line in _tool(name, tool)],
        *(
            _statement(f"policy {_name(name)}", _other_fields(policy, "position"), "")
            for name, policy in module.policies.items()
        ),
        *(
            _statement(f"schedule {_name(name)}", _other_fields(schedule), "")
            for name, schedule in module.schedules.items()
        ),
        *(_entry(name, flow) for name, flow in module.flows.items() if name not in merged),
        *(_graph(name, graph, merged.get(name)) for name, graph in module.graphs.items()),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _name(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else spell_value(name)


def _doc(doc: str | None, indent: str) -> list[str]:
    return wrap(spell_value(doc), indent) if doc else []


def _type(name: str, type_: Type) -> list[str]:
    if not isinstance(type_, Record):
        return wrap(f"type {_name(name)} = {spell_type(type_, docs=True)}", "")
    fields = (spell_field(key, field, docs=True) for key, field in type_.fields.items())
    lines = [line for field in fields for line in wrap(field, INDENT)]
    return [f"type {_name(name)} {{", *_doc(type_.doc, INDENT), *lines, "}"]


def _signature(name: str, parameters: Record, returns: Type = ANY) -> str:
    parts = [spell_value(parameters.doc)] if parameters.doc else []
    parts += (spell_field(key, field, docs=True) for key, field in parameters.fields.items())
    result = "" if returns == ANY else f" -> {spell_type(returns, docs=True)}"
    return f"{_name(name)}({', '.join(parts)}){result}"


def _tool(name: str, tool: Tool) -> list[str]:
    head = f"tool {_signature(name, tool.parameters, tool.returns)}"
    options = _other_fields(tool, "parameters", "returns", "http", "command", "mcp")
    return _statement(head, [*_service(tool.service), *options], "")


def _service(service: Http | Command | Mcp | None) -> list[str]:
    match service:
        case None:
            return []
        case Http():
            parts: list[str | Expr] = [f"{service.method} {service.origin}", *service.path.parts]
            line = f"http={spell(Template(parts=tuple(parts)))}"
            pairs = _pairs(service, "query", "headers", "form")
            shown = ("method", "origin", "path", "query", "headers", "form")
            return [line, *pairs, *_other_fields(service, *shown)]
        case Command():
            words = ListOf(items=(Const(value=service.program), *service.arguments))
            rest = _other_fields(service, "program", "arguments", "env")
            return [f"command={spell(words)}", *_pairs(service, "env"), *rest]
        case Mcp(server=server):
            address = _other_fields(server, "name", "env", "headers")
            address += _pairs(server, "env", "headers")
            line = f"mcp={_name(server.name)}({', '.join(address)})"
            return [line, *_other_fields(service, "server")]


def _pairs(node: Node, *names: str) -> Iterator[str]:
    for name in names:
        if entries := tuple((Const(value=key), value) for key, value in getattr(node, name)):
            yield f"{name}={spell(DictOf(entries=entries))}"


def _entry(name: str, flow: Flow) -> list[str]:
    head = f"flow {_signature(name, flow.parameters, flow.returns)} runs {_name(flow.graph)}"
    return _statement(head, _other_fields(flow, "graph", "parameters", "returns"), "")


def _graph(name: str, graph: Graph, flow: Flow | None) -> list[str]:
    title = _signature(name, flow.parameters, flow.returns) if flow else _name(name)
    if graph.title and graph.title not in name:
        title += f" as {_name(graph.title)}"
    lines = [*wrap(f"{graph.role} {title} {{", ""), *_doc(flow.doc if flow else None, INDENT)]
    for cell, first in graph.cells.items():
        lines += wrap(f"cell {cell} = {spell(first)}", INDENT)
    following = [*graph.states, None][1:]
    for (state_id, state), below in zip(graph.states.items(), following, strict=True):
        body = _action(state)
        body += (line for edge in _edges(state, below) for line in wrap(edge, _IN_STATE))
        lines += [f"{INDENT}{_name(state_id)}:{_provenance(state_id, state)}", *body]
    return [*lines, "}"]


def _provenance(id: str, state: State) -> str:
    """Where the state came from, as far as its id and its kind do not already say."""
    told = {state.kind, *re.split(r"[.:_]", id)}
    notes = [_name(state.origin)] if state.origin and state.origin not in told else []
    if state.step is not None and not id.startswith(state.step):
        notes.append(f"for {_name(state.step)}")
    return f"  # {' '.join(notes)}" if notes else ""


def _edges(state: State, below: str | None) -> Iterator[str]:
    onward = [edge for edge in state.edges if edge.on == OK]
    falls = below is not None and not isinstance(state, End)
    always = next((edge for edge in onward if edge.when is None), None)
    implicit = falls and onward[-1:] == [Edge(to=below or "")] and always is onward[-1]
    tested: set[str] = set()
    for edge in state.edges:
        if not (implicit and edge is always):
            yield _edge(edge, otherwise=edge.on in tested)
        if edge.when is not None:
            tested.add(edge.on)
    if falls and always is None:
        yield "else exit" if onward else "exit"


def _edge(edge: Edge, otherwise: bool) -> str:
    words = []
    if edge.on != OK or edge.into is not None:
        words += ["on", _name(edge.on), edge.into or ""]
    if edge.when is not None:
        words += ["if", spell(edge.when)]
    elif otherwise:
        words.append("else")
    note = f"noting {spell(edge.note)}" if edge.note else ""
    return " ".join(filter(None, [*words, "->", _name(edge.to), "again" * edge.again, note]))


def _action(state: State) -> list[str]:
    if isinstance(state, Set):
        texts = (f"{spell_target(each.target)} = {spell(each.value)}" for each in state.assignments)
        return [line for text in texts for line in wrap(text, _IN_STATE)]
    head, shown = _head(state)
    if (into := getattr(state, "into", None)) is not None:
        head = f"{into} = {head}"
    options = _other_fields(state, *BaseState.model_fields, "kind", "into", "options", *shown)
    if isinstance(state, macros.Ask):
        options[:0] = (f"{name}={spell(value)}" for name, value in state.settings.items())
    lines = _statement(head, options, _IN_STATE)
    lines += (line for part in _parts(state) for line in wrap(part, _IN_STATE + INDENT))
    if isinstance(state, Blocking) and state.options:
        lines += _statement("", _policies(state.options), _IN_STATE + INDENT, keyword="policy")
    return lines


def _head(state: State) -> tuple[str, tuple[str, ...]]:
    """What the state does, and the fields that this and `_parts` account for."""
    match state:
        case Set():
            return "", ("assignments",)
        case End():
            value = f" {spell(state.value)}" if state.value else ""
            return f"end {_name(state.outcome)}{value}", ("outcome", "value")
        case Effect():
            call = f"{_name(state.function)}({spell_arguments(state.arguments)})"
            return f"effect {call}", ("function", "arguments")
        case Wait():
            text = f"wait {state.until}({spell(state.subject)}){_as(state.type)}"
            return text, ("until", "subject", "type")
        case Call():
            scope = "" if state.scope == "fresh" else f"{state.scope} "
            call = f"{_name(state.graph)}({spell_arguments(state.arguments)})"
            return f"call {scope}{call}", ("scope", "graph", "arguments")
        case Fork():
            return f"fork {_each(state.each)}" if state.each else "fork", ("each", "branches")
        case macros.For():
            each = Each(target=state.target, items=state.items, graph=state.body)
            return f"for {_each(each)}", ("target", "items", "body")
        case macros.Loop():
            until = f" until {_name(state.until)}" if state.until else ""
            text = f"loop {state.handle} runs {_name(state.body)}{until}"
            return text, ("handle", "body", "until")
        case macros.Machine():
            return f"machine {state.handle}", ("handle", "states")
        case macros.Try():
            return f"try {_name(state.body)}", ("body", "catch", "caught", "final")
        case macros.Undo():
            return f"undo {_name(state.body)}({', '.join(state.captures)})", ("body", "captures")
        case macros.Review():
            return f"review({spell(state.value)}){_as(state.type)}", ("value", "type")
        case macros.Parallel() | macros.Race():
            return state.kind, ("branches", "entrants")
        case macros.Map() | macros.Reduce():
            return f"{state.kind} {_each(state.each)}", ("each",)
        case macros.Ask():
            text = (
                f"ask {_name(state.agent)}({spell_arguments(state.arguments)}){_as(state.output)}"
            )
            return text, ("agent", "arguments", "output", "settings", "tools", "members")
        case macros.Answer():
            return f"answer({spell(state.reply)}){_as(state.type)}", ("reply", "type")
        case _:
            assert_never(state)


def _parts(state: State) -> Iterator[str]:
    """The graphs of a state that runs several, one a line."""
    match state:
        case Fork() | macros.Parallel():
            yield from map(_branch, state.branches)
        case macros.Race():
            yield from map(_branch, state.entrants)
        case macros.Machine():
            yield from (f"state {_name(n)} runs {_name(body)}" for n, body in state.states.items())
        case macros.Try():
            if state.catch or state.caught:
                caught = f" {state.caught}" if state.caught else ""
                yield f"catch{caught}" + (f" runs {_name(state.catch)}" if state.catch else "")
            if state.final:
                yield f"finally runs {_name(state.final)}"
        case macros.Ask():
            yield from (_callee("tool", tool) for tool in state.tools)
            yield from (_callee("member", member) for member in state.members)


def _callee(word: str, callee: macros.AgentTool) -> str:
    head = f"{word} {_signature(callee.name, callee.parameters)} runs {_name(callee.body)}"
    options = _other_fields(callee, "name", "parameters", "body")
    return f"{head} with {', '.join(options)}" if options else head


def _as(type_: Type) -> str:
    return "" if type_ == ANY else f" as {spell_type(type_, docs=True)}"


def _each(each: Each) -> str:
    return f"{spell_target(each.target)} in {spell(each.items)} runs {_name(each.graph)}"


def _branch(branch: Branch) -> str:
    text = f"branch {_name(branch.name)} runs {_name(branch.graph)}"
    if branch.after:
        text += f" after [{', '.join(map(_name, branch.after))}]"
    return f"{text} exports [{', '.join(branch.exports)}]" if branch.exports else text


def _policies(options: StepOptions) -> list[str]:
    texts = []
    if approval := options.approve:
        asked = _signature(approval.callee, approval.parameters)
        texts.append(f"approve={spell(approval.when)} of {asked}")
    if options.fallback is not None:
        texts.append(f"fallback={_name(options.fallback)}")
    if options.retry:
        texts.append(f"retry({', '.join(_other_fields(options.retry))})")
    if contract := options.guardrails:
        texts += (f"guardrail={spell_value(each.model_dump())}" for each in contract.guardrails)
    texts += _other_fields(options, "approve", "fallback", "guardrails", "retry", "result")
    if options.result != ANY:
        texts.append(f"result={spell_type(options.result, docs=True)}")
    return texts


def _other_fields(node: Node, *shown: str) -> list[str]:
    """`name=value` for each field not yet shown, so that a new one cannot go unprinted."""
    texts = []
    for name, field in type(node).model_fields.items():
        value: Expr | str | bool | Sequence[object] = getattr(node, name)
        if name not in shown and value != field.default:
            value = list(value) if isinstance(value, tuple) else value
            texts.append(
                f"{name}={spell(value) if isinstance(value, Node) else spell_value(value)}"
            )
    return texts


def _statement(head: str, options: list[str], indent: str, keyword: str = "with") -> list[str]:
    """The head and then its options, or if they do not fit, each option on a line of its own."""
    if not options:
        return wrap(head, indent) if head else []
    lines = wrap(head, indent) if head else []
    joined = f"{lines[-1] + ' ' if lines else indent}{keyword} {', '.join(options)}"
    if len(joined) <= WIDTH:
        return [*lines[:-1], joined]
    inner = indent + INDENT if head else indent
    return lines + [line for option in options for line in wrap(f"{keyword} {option}", inner)]
