"""A graph and its bodies as the steps that an author wrote, from lowered or from core IR.

Whatever the compiler added to serve a step is folded into that step, under the name of the option
that caused it. Names that only the compiler uses, such as the ids of states, are left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Final, TypeAlias

from flowc.compiler.ir import macros
from flowc.compiler.ir.expressions import Apply, Const, Expr, Var
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.node import Node
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.spelling import spell, spell_target
from flowc.compiler.ir.states import ERROR, OK, Call, Effect, End, Position, Set, Wait
from flowc.compiler.ir.types import Record
from flowc.compiler.ir.walk import target_names
from flowc.compiler.printers.calls import keywords_of, spell_arguments

Aspects: TypeAlias = dict[str, Any]
"""What can change about something, by the author's word for it. The values are parts of the IR."""

WORKINGS: Final = "behaviour"
_DIGEST: Final = re.compile(r"_(?:[0-9a-f]{8}|[0-9a-f]{4})(?:_[0-9]+)?\b")
_STRUCTURE: Final = {
    *("kind", "edges", "step", "origin", "position", "into", "options", "arguments"),
    *("graph", "scope", "body", "states", "catch", "caught", "final", "branches", "entrants"),
    *("each", "settings", "tools", "members", "aids", "function", "agent", "assignments"),
    *("handle", "until", "captures"),
}
"""Fields that are followed, or reported in a form of their own. Any other is an aspect as it is."""
_SUBJECTS: Final = {"answer": "question", "timer": "time", "signal": "name", "condition": "test"}
_OPTION_FIELDS: Final = ("approve", "fallback", "guardrails", "retry", "result")


@dataclass(eq=False)
class Step:
    name: str = ""
    """What it is called in a report, such as "the call of refund"."""
    head: str = ""
    """The statement, on one line."""
    callee: str | None = None
    position: Position | None = None
    aspects: Aspects = field(default_factory=dict)
    links: dict[str, set["Step"]] = field(default_factory=lambda: defaultdict(set))
    """The steps that can come next, by the way to them."""
    uses: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The graphs of agents, tools and members that it runs, by their role."""
    offers: dict[str, Aspects] = field(default_factory=dict)
    """What an agent is told of each of its tools and members."""

    @cached_property
    def content(self) -> str:
        return repr((self.name, plain(self.aspects)))


@dataclass
class Outline:
    steps: list[Step]
    machinery: Step
    """The states that no line stands for: in core IR, all of an agent."""


def outline(module: Module, root: str) -> Outline:
    steps: dict[str, Step] = {}
    groups: dict[Step, list[tuple[str, State]]] = defaultdict(list)
    machinery = Step()
    owners: dict[tuple[str, str], Step] = {}
    states = list(_in_reading_order(module, root, {root}))
    for graph, id, state in states:
        owner = steps.setdefault(state.step or id, Step()) if state.position else machinery
        owners[graph, id] = owner
        groups[owner].append((id, state))

    for graph, id, state in states:
        step = owners[graph, id]
        ways = [(_way(state, at), owners[graph, edge.to]) for at, edge in enumerate(state.edges)]
        for role, below in _roles(state):
            if _is_body(module, below):
                ways.append(("in its body", owners[below, module.graphs[below].start]))
            elif below not in module.flows:
                step.uses[role].append(below)
        for way, target in ways:
            if target not in (step, machinery):
                step.links[way].add(target)

    for step in steps.values():
        _describe(module, step, groups[step])
    machinery.aspects = {
        **_cells(module.graphs[root]),
        WORKINGS: {
            f"{graph.removeprefix(root)} {stem(id)}": _content(state)
            for graph, id, state in states
            if owners[graph, id] is machinery
        },
    }
    return Outline(list(steps.values()), machinery)


def stem(name: str) -> str:
    """Less the digest that the compiler adds to tell two names apart."""
    return _DIGEST.sub("", name)


def plain(value: Any) -> Any:
    """Equal for parts of the IR that mean the same. Unlike `==`, it tells 1 from 1.0 and True."""
    match value:
        case Const():
            return repr(value.value)
        case Node():
            return (type(value).__name__, plain(vars(value)))
        case dict():
            return tuple((key, plain(item)) for key, item in value.items())
        case tuple() | list():
            return tuple(map(plain, value))
        case str() if value.startswith("$"):
            return stem(value)
    return repr(value)


def fields_of(node: Node, *, but: set[str] | tuple[str, ...] = ()) -> Aspects:
    """Those that are not at their defaults, so that a new field cannot go unreported."""
    specs = type(node).model_fields
    return {k: v for k, v in node if k not in but and v != specs[k].default}


def members_of(word: str, record: Record) -> Aspects:
    named = {f"{word} {name}": member for name, member in record.fields.items()}
    return named | {f"order of {word}s": Order(record.fields)}


class Order(tuple[str, ...]):
    """Names, of which only the order counts: that one came or went is reported elsewhere."""

    __slots__ = ()


def _cells(graph: Graph) -> Aspects:
    return {stem(cell).lstrip("@"): value for cell, value in graph.cells.items()}


def _is_body(module: Module, name: str) -> bool:
    return module.graphs[name].role == "body" and "/" in name


def _in_reading_order(
    module: Module, name: str, seen: set[str]
) -> Iterator[tuple[str, str, State]]:
    for id, state in module.graphs[name].states.items():
        yield name, id, state
        for below in graphs_of(state):
            if below not in seen and _is_body(module, below):
                seen.add(below)
                yield from _in_reading_order(module, below, seen)


def _roles(state: State) -> Iterator[tuple[str, str]]:
    named: dict[str, str] = {}
    if isinstance(state, macros.Ask):
        named = {graph: role for role, graph in state.aids.items()}
        named |= {callee.body: callee.name for callee in (*state.tools, *state.members)}
    return ((named.get(graph) or _family(graph), graph) for graph in graphs_of(state))


def _family(graph: str) -> str:
    """`agent:judge` for `agent:judge:Ruling_1a2b3c4d`."""
    return re.sub(r"_[0-9]+$", "", ":".join(stem(graph).split(":")[:2])) if ":" in graph else graph


def _way(state: State, at: int) -> str:
    edge = state.edges[at]
    if isinstance(state, Set) and state.step is None and len(state.edges) > 1:
        if edge.when is None:
            return "otherwise"
        return "when it holds" if len(state.edges) == 2 else f"in case {at + 1}"
    return "afterwards" if edge.on == OK else f"on {edge.on}"


def _describe(module: Module, step: Step, group: list[tuple[str, State]]) -> None:
    own_id, main = next((each for each in group if each[1].step is None), group[0])
    helpers = [(id, state) for id, state in group if state is not main]
    arguments = getattr(main, "arguments", None)
    for id, helper in helpers:
        targets = [Var(name=name) for name in _assigned(helper)]
        if isinstance(helper, Set) and targets == [arguments]:
            arguments = helper.assignments[0].value
        elif role := _role_of_helper(id, helper):
            content = helper.value if isinstance(helper, End) and not helper.origin else None
            step.aspects.setdefault(role, []).append(content or _content(helper))

    for _, state in group:
        for body in filter(partial(_is_body, module), graphs_of(state)):
            step.aspects |= _cells(module.graphs[body])
    if isinstance(main, Call) and module.graphs[main.graph].role == "agent":
        arguments = dict(keywords_of(arguments) or ()).get("task", arguments)

    assigned = [name for _, state in group for name in _assigned(state) if name[0] not in "$@"]
    step.position = main.position
    step.callee = _callee(module, main)
    step.name, step.head = _name_and_head(own_id, main, step.callee, arguments)
    if assigned and not isinstance(main, Set):
        step.aspects["variable"] = Var(name=", ".join(dict.fromkeys(assigned)))
        step.head = f"{assigned[0]} = {step.head}"
    step.aspects |= _aspects(main, arguments)
    if isinstance(main, macros.Ask):
        for callee in (*main.tools, *main.members):
            told = fields_of(callee, but=("name", "body", "parameters"))
            step.offers[callee.name] = told | members_of("parameter", callee.parameters)


def _role_of_helper(id: str, state: State) -> str | None:
    """None for one that only passes a jump on, or ends a body."""
    if isinstance(state, macros.Undo):
        return "undo"
    if state.origin:
        return state.origin
    match state:
        case _ if id.endswith(".end_fallback"):
            return "fallback"
        case End(value=None) | Set(assignments=(), edges=[_]):
            return None
        case End(value=Var(name=name)) if name.startswith("$"):
            return None
    return stem(id).rpartition(".")[2].removeprefix("end_")


def _content(state: State) -> Aspects:
    content = fields_of(state, but=_STRUCTURE - {"arguments", "assignments", "function"})
    return content | {"conditions": [edge.when for edge in state.edges if edge.when]}


def _assigned(state: State) -> list[str]:
    if isinstance(state, Set):
        return [name for each in state.assignments for name in target_names(each.target)]
    return [into] if (into := getattr(state, "into", None)) else []


def _callee(module: Module, state: State) -> str | None:
    match state:
        case Effect():
            return state.function.removeprefix("flowc.")
        case macros.Ask():
            return state.agent
        case Wait():
            return state.question or {"timer": "sleep"}.get(state.until, state.until)
        case Call() if not _is_body(module, state.graph):
            return module.graphs[state.graph].title or stem(state.graph)
    return None


def _name_and_head(
    id: str, state: State, callee: str | None, arguments: Expr | None
) -> tuple[str, str]:
    if callee:
        given = spell(state.subject) if isinstance(state, Wait) else spell_arguments(arguments)
        return f"call of {callee}", f"{callee}({given})"
    word = state.origin or state.kind
    match state:
        case Set(assignments=[only]) if not state.origin:
            target = spell_target(only.target)
            if isinstance(only.value, Apply) and only.value.function == "public_error":
                return "catch", f"catch {target}"
            return f"assignment to {stem(target)}", f"{target} = {spell(only.value)}"
        case Set() if word in ("if", "assert", "match") and state.edges and state.edges[0].when:
            return word, f"{word} {spell(state.edges[0].when)}"
        case End():
            finish = "yield" if stem(id) == "yield" else "return"
            word = {OK: finish, ERROR: "fail"}.get(state.outcome, state.outcome)
            return word, f"{word} {spell(state.value)}" if state.value else word
        case macros.For():
            return word, f"for {spell_target(state.target)} in {spell(state.items)}"
    if each := getattr(state, "each", None):
        return word, f"{word} {spell_target(each.target)} in {spell(each.items)}"
    return word, word


def _aspects(state: State, arguments: Expr | None) -> Aspects:
    aspects = fields_of(state, but=_STRUCTURE | {"outcome", "question"})
    if isinstance(state, Wait):
        aspects[_SUBJECTS[state.until]] = aspects.pop("subject")
    keywords = keywords_of(arguments)
    for name, value in [("arguments", arguments)] if keywords is None else keywords:
        aspects[name if name in ("prompt", "arguments") else f"argument {name}"] = value
    if isinstance(state, Set) and state.assignments:
        aspects["value"] = [each.value for each in state.assignments]
    if conditions := [edge.when for edge in state.edges if edge.when and edge.on == OK]:
        aspects["condition"] = conditions
    if each := getattr(state, "each", None):
        aspects |= {"target": each.target, "items": each.items}
    for branch in getattr(state, "branches", ()):
        if branch.after:
            aspects[f"what {stem(branch.name)} waits for"] = Const(value=[*map(stem, branch.after)])
    if isinstance(state, macros.Machine):
        aspects["states"] = Const(value=list(state.states))
    if isinstance(state, macros.Try):
        aspects |= {
            word: True for word, body in (("catch", state.catch), ("finally", state.final)) if body
        }
    if isinstance(state, macros.Ask):
        aspects |= {name: value for name, value in state.settings.items() if name != "aids"}
        for word, callees in (("tools", state.tools), ("members", state.members)):
            if callees:
                aspects[word] = Var(name=f"[{', '.join(callee.name for callee in callees)}]")
        aspects |= dict.fromkeys(state.aids, True)
    if options := getattr(state, "options", None):
        aspects |= _options(options)
    return aspects


def _options(options: StepOptions) -> Aspects:
    aspects = fields_of(options, but=_OPTION_FIELDS)
    if options.approve:
        aspects["approve"] = options.approve.when
    if retry := options.retry:
        names = {"times": "retry", "on": "retry_on"}
        aspects |= {names.get(name, name): value for name, value in fields_of(retry).items()}
    if options.guardrails:
        guardrails = options.guardrails.guardrails
        aspects["order of guardrails"] = Order(each.name for each in guardrails)
        for each in guardrails:
            own = fields_of(each, but=("name", "check", "judge", "fix", "tests")) | each.tests
            bodies = {"check": each.check, "fix": each.fix}
            own |= {word: _family(function.body) for word, function in bodies.items() if function}
            aspects[f"guardrail {each.name}"] = own | (
                {"judge": _family(each.judge)} if each.judge else {}
            )
    return aspects


def skeleton(module: Module) -> object:
    """Equal for two modules that differ only in positions and in the order of declarations."""
    roots = [module.flows[name].graph for name in sorted(module.flows)]
    order = list(reachable(module, *roots))
    numbers = {f'"{name}"': f'"#{at}"' for at, name in enumerate(order) if ":" in name}
    text = module.but(
        types=dict(sorted(module.types.items())),
        tools=dict(sorted(module.tools.items())),
        policies=dict(sorted(module.policies.items())),
        schedules=dict(sorted(module.schedules.items())),
        flows=dict(sorted(module.flows.items())),
        graphs={name: module.graphs[name] for name in order},
    ).model_dump_json(without={"position"})
    return re.sub(r'"(?:[^"\\]|\\.)*"', lambda found: numbers.get(found[0], found[0]), text)
