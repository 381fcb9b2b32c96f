"""Folds the core IR, which is all that a store keeps, back into the steps that an author wrote.

A state that a rewrite added joins the box of the step that it serves. One that nobody wrote and
that does no work becomes a junction, and each way through junctions becomes one link.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from typing import Final, Literal

from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.states import (
    ERROR,
    INTERRUPTED,
    OK,
    TIMEOUT,
    UNWIND,
    Call,
    End,
    Fork,
    Position,
)
from flowc.compiler.printers.captions import Captioner, start_caption
from flowc.compiler.printers.picture import Caption, Look
from flowc.compiler.printers.sketch import ELSE
from flowc.dashboard.sites import Fact, site_of
from flowc.dashboard.wording import caption_of, captioner_for, is_foldable, label_of
from flowc.engine.errors import Refused

START: Final = "(start)"
MOST_STATES: Final = 10_000
MOST_BOXES: Final = 600
_DEEPEST: Final = 60
_MISHAPS: Final = (ERROR, TIMEOUT, INTERRUPTED, UNWIND)


@dataclass(slots=True)
class Box:
    site: str
    caption: Caption
    position: Position | None
    fold: Literal["open", "closed"] | None = None
    helpers: list[str] = field(default_factory=list)
    """The sites of the states that serve it."""


Group = list["Box | Group"]


@dataclass(frozen=True, slots=True)
class Link:
    source: str
    target: str
    label: str = ""
    dashed: bool = False
    proof: Fact | None = None
    """What shows that a run has gone this way, if coming to the source does not."""


class Outline:
    def __init__(self, module: Module, flow: str, opened: Container[str]) -> None:
        self._module, self._opened = module, opened
        self._wires: defaultdict[str, list[Link]] = defaultdict(list)
        self._drawn: set[str] = set()
        entry = module.flows[flow]
        self.boxes = {START: Box(START, start_caption(flow, entry), None)}
        self.root: Group = [self.boxes[START]]
        self._wire(Link(START, self._graph(entry.graph, "", self.root, None, ())))
        if len(self.boxes) > MOST_BOXES:
            raise Refused(f"a picture has at most {MOST_BOXES} boxes; this has {len(self.boxes)}")
        self.links = self._links(lambda _: True)

    def taken(self, facts: Container[Fact]) -> set[tuple[str, str]]:
        return set(self._links(lambda wire: wire.proof is None or wire.proof in facts))

    def _graph(
        self, name: str, prefix: str, group: Group, caller: str | None, above: tuple[str, ...]
    ) -> str:
        """Draws the frames at `prefix`, and gives their way in."""
        graph = self._module.graphs[name]
        captioner = captioner_for(self._module, graph)
        sites = {id: site_of(prefix + id) for id in graph.states}
        self._drawn.update(sites.values())
        if len(self._drawn) > MOST_STATES or len(above) > _DEEPEST:
            raise Refused(f"a picture covers at most {MOST_STATES:,} states, {_DEEPEST} deep")
        groups = {id: self._place(id, sites[id], captioner, group) for id in graph.states}
        nodes = {id: self._node(id, graph, sites) for id in graph.states}
        for id, state in graph.states.items():
            site, node = sites[id], nodes[id]
            is_entered = self._enter(state, site, node, groups[id], (*above, name))
            outcomes = [state.outcome] if isinstance(state, End) else [OK]
            if is_entered and isinstance(state, Call):
                outcomes += _jumps_from(self._module, state.graph)
            for outcome in outcomes:
                is_caught = any(edge.on == outcome for edge in state.edges)
                if caller and outcome not in _MISHAPS and not is_caught:
                    source = _exit(site, outcome) if is_entered else node
                    self._wire(Link(source, _exit(caller, outcome), proof=(prefix, id, -1)))
            for index, edge in enumerate(state.edges):
                is_mishap = edge.on in _MISHAPS
                source = _exit(site, edge.on) if is_entered and not is_mishap else node
                label = label_of(id, state, index, captioner)
                self._wire(Link(source, nodes[edge.to], label, is_mishap, (prefix, id, index)))
        return nodes[graph.start]

    def _place(self, id: str, site: str, captioner: Captioner, outer: Group) -> Group:
        """Gives the state its box, if it has one, in a group that can take its bodies too."""
        group: Group = []
        outer.append(group)
        if caption := caption_of(id, captioner):
            state = captioner.graph.states[id]
            # A machine's state has the position of the whole machine, so its body says more.
            first = (
                captioner.graph.states[state.edges[0].to] if caption.look is Look.STATE else state
            )
            box = self.boxes[site] = Box(site, caption, first.position or state.position)
            if is_foldable(state, self._module):
                box.fold = "open" if site in self._opened else "closed"
            group.append(box)
        return group

    def _node(self, id: str, graph: Graph, sites: dict[str, str]) -> str:
        """Where a state's edges begin and end: its own box, its step's box, or a junction."""
        state, site = graph.states[id], sites[id]
        owner = self.boxes.get(sites.get(state.step or "", ""))
        if site in self.boxes or owner is None:
            return site
        owner.helpers.append(site)
        served = graph.states[state.step or id]
        has_bodies = isinstance(served, Fork) or served.origin == "try"
        follows_a_body = has_bodies and not id.endswith(".start")
        leads_elsewhere = isinstance(state, End | Call | Fork) or id.endswith(".capped")
        return site if follows_a_body or leads_elsewhere else owner.site

    def _enter(
        self, state: State, site: str, node: str, group: Group, above: tuple[str, ...]
    ) -> bool:
        """Draws the graphs that a state runs, unless it is folded."""
        if (box := self.boxes.get(site)) and box.fold == "closed":
            return False
        after: dict[str, tuple[str, ...]] = {}
        match state:
            case Call() if box or state.graph not in above:
                bodies = {f"{site}/": state.graph}
            case Fork(each=each) if each and (box or each.graph not in above):
                bodies = {f"{site}/": each.graph}
            case Fork(branches=branches) if branches:
                bodies = {_branch(site, each.name): each.graph for each in branches}
                after = {_branch(site, each.name): each.after for each in branches}
            case _:
                return False
        awaited = {_branch(site, name) for names in after.values() for name in names}
        for prefix, name in bodies.items():
            first = site_of(prefix + self._module.graphs[name].start)
            if first in self._drawn:
                continue
            entry = self._graph(name, prefix, group, prefix if after else site, above)
            sources = [_exit(_branch(site, each), OK) for each in after.get(prefix, ())]
            for source in sources or [node]:
                self._wire(Link(source, entry, proof=first))
            if after and prefix not in awaited:
                self._wire(Link(_exit(prefix, OK), _exit(site, OK)))
        return True

    def _wire(self, wire: Link) -> None:
        self._wires[wire.source].append(wire)

    def _links(self, admits: Callable[[Link], bool]) -> dict[tuple[str, str], Link]:
        links: dict[tuple[str, str], Link] = {}
        for source in self.boxes:
            for link in self._ways_from(source, admits):
                known = links.get((source, link.target))
                if link.target != source and (not known or (known.dashed and not link.dashed)):
                    links[source, link.target] = link
        return links

    def _ways_from(self, source: str, admits: Callable[[Link], bool]) -> Iterator[Link]:
        for first in filter(admits, self._wires.get(source, ())):
            pending, passed = [first], set()
            while pending:
                way = pending.pop()
                if way.target in self.boxes:
                    yield way
                elif way.target not in passed:
                    passed.add(way.target)
                    onward = filter(admits, reversed(self._wires.get(way.target, ())))
                    pending += (_joined(way, wire) for wire in onward)


def _exit(site: str, outcome: str) -> str:
    return f"{site} ends {outcome}"


def _branch(site: str, name: str) -> str:
    return site_of(f"{site}[{name}]/")


def _jumps_from(module: Module, graph: str) -> list[str]:
    """The ways out of a body, such as `return` and `break`, that its caller may let through."""
    states = module.graphs[graph].states.values()
    return sorted({state.outcome for state in states if isinstance(state, End)} - {OK})


def _joined(first: Link, second: Link) -> Link:
    label = second.label if first.label in ("", ELSE) and second.label else first.label
    return replace(first, target=second.target, label=label, dashed=first.dashed or second.dashed)
