"""What the states and edges of the core IR say in a picture, for those that say anything."""

from dataclasses import replace
from typing import Final

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Apply, Expr, Var
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.spelling import spell_target
from flowc.compiler.ir.states import ERROR, OK, Call, Effect, End, Fork, Set, Wait
from flowc.compiler.printers.captions import Captioner, is_invented, line, unchecked
from flowc.compiler.printers.picture import Caption, Look
from flowc.compiler.printers.sketch import ELSE

_CHOICES: Final = ("if", "match", "goto", "assert", "and", "or")
_OPTIONS: Final = {name: name for name in ("approve", "review", "retry", "once", "undo")} | {
    "fallback": "end_fallback"
}
"""For each, the helper state that shows that a step has it."""
_UNTIL: Final = ".end_until"


def captioner_for(module: Module, graph: Graph) -> Captioner:
    """Arguments that a person may edit are shown as they were written."""
    captioner = Captioner(module, graph)
    for id, state in graph.states.items():
        if isinstance(state, Set) and state.step and id.endswith(".arguments"):
            captioner.sources |= {spell_target(a.target): a.value for a in state.assignments}
    return captioner


def is_foldable(state: State, module: Module) -> bool:
    if isinstance(state, Call):
        graph = module.graphs[state.graph]
        return bool(graph.title) or (graph.role != "body" and state.position is not None)
    return isinstance(state, Fork) and state.each is not None


def caption_of(id: str, captioner: Captioner) -> Caption | None:
    """None for a state that needs no box."""
    state = captioner.graph.states[id]
    if state.step is not None:
        return _of_helper(id, state, captioner)
    caption = _of_written(id, state, captioner) if state.position else _of_added(state, captioner)
    options = [name for name, mark in _OPTIONS.items() if f"{id}.{mark}" in captioner.graph.states]
    if caption and state.position and options:
        notes = [note for note in caption.notes if note not in options]
        return replace(caption, notes=(*notes, ", ".join(options)))
    return caption


def label_of(id: str, state: State, index: int, captioner: Captioner) -> str:
    """The tests that a rewrite made up are left out."""
    edge = state.edges[index]
    if state.position is None:
        return "on error" if edge.on == ERROR and state.origin == "undo" else ""
    if edge.to.endswith(".catch"):
        return "catch"
    if edge.on != OK:
        return f"on {edge.on}" if edge.on == ERROR and state.step is None else ""
    if id.endswith(".capped"):
        return "at max"
    if id.endswith(_UNTIL) and index:
        return "again" if edge.when else ""
    if state.origin == "for" and not id.endswith(".start"):
        return "each" if state.step else "done"
    if state.origin in _CHOICES or id.endswith(_UNTIL):
        return line(captioner.phrase(edge.when)) if edge.when else ELSE if index else ""
    return ""


def _of_helper(id: str, state: State, captioner: Captioner) -> Caption | None:
    if id.endswith(_UNTIL):
        return Caption(Look.CHOICE, ("until",))
    if state.origin == "machine" and id.startswith(f"{state.step}:"):
        return Caption(Look.STATE, (line(id.removeprefix(f"{state.step}:")),))
    return _of_added(state, captioner) if isinstance(state, Call) else None


def _of_added(state: State, captioner: Captioner) -> Caption | None:
    """Inside an agent, only the work shows."""
    match state:
        case Effect(function=function) if function == MODEL_EFFECT:
            return Caption(Look.AGENT, ("model request",))
        case Effect(function=function) if function in captioner.module.tools:
            return Caption(Look.TOOL, (line(function),))
        case Wait(until="answer"):
            return Caption(Look.WAIT, (line(state.question or "answer"),))
        case Call() if title := captioner.module.graphs[state.graph].title:
            return Caption(Look.AGENT, (line(title),))
    return None


def _of_written(id: str, state: State, captioner: Captioner) -> Caption | None:
    match state:
        case End():
            return _of_ending(id, state, captioner)
        case Set(origin="for"):
            items = captioner.phrase(_items_of(id, Var(name=f"${id}.items"), captioner))
            taking = captioner.graph.states.get(f"{id}.next")
            targets = [each.target for each in taking.assignments] if type(taking) is Set else []
            names = [name for name in map(spell_target, targets) if not name.startswith("$")]
            return Caption(Look.CONSTRUCT, (line(f"for {', '.join(names)} in {items}"),))
        case Set(origin="loop" | "machine"):
            name = "" if id.startswith(str(state.origin)) else f" {id}"
            return Caption(Look.CONSTRUCT, (line(f"{state.origin}{name}"),))
        case Set() if state.origin not in _CHOICES or len(state.edges) < 2:
            return None if captioner.says_nothing(state) else captioner.of(state)
        case Fork(each=each):
            each = each and each.but(items=_items_of(id, each.items, captioner))
            return captioner.of(state.but(kind=state.origin or state.kind, each=each))
        case Effect() | Call() if _is_reached_by_an_agent(captioner):
            return _of_added(state, captioner) or captioner.of(state)
    return captioner.of(state)


def _items_of(id: str, items: Expr, captioner: Captioner) -> Expr:
    """As written, before a rewrite put them aside and made a list of them."""
    start = captioner.graph.states.get(f"{id}.start")
    if is_invented(items) and isinstance(start, Set) and start.assignments:
        kept = (each.value for each in start.assignments if each.target == f"${id}.items")
        items = next(kept, start.assignments[0].value)
    items = unchecked(items)
    return items.arguments[0] if isinstance(items, Apply) and items.function == "list" else items


def _of_ending(id: str, state: End, captioner: Captioner) -> Caption | None:
    if state.outcome == ERROR:
        return captioner.ending(state, "fail")
    if _is_reached_by_an_agent(captioner):
        return None
    if id.startswith("return"):
        return captioner.ending(state, "return")
    is_telling = id.startswith("yield") and state.value and not is_invented(state.value)
    return captioner.ending(state, "yield") if is_telling else None


def _is_reached_by_an_agent(captioner: Captioner) -> bool:
    """Such a graph is named `ROLE:NAME`, and only passes on what the model chose."""
    graphs = captioner.module.graphs.items()
    name = next(name for name, graph in graphs if graph is captioner.graph)
    return ":" in name.partition("/")[0] and not name.startswith("entry:")
