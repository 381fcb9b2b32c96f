"""Draws the IR as a picture.

A construct is a cluster that holds its own box and, wired to that, its bodies. An agent or another
flow is one box where it is called; a flow is then drawn once, on its own. A team shows its members.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from flowc.compiler.ir import macros
from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import (
    ERROR,
    INTERRUPTED,
    OK,
    TIMEOUT,
    UNWIND,
    Blocking,
    Branch,
    Call,
    Edge,
    End,
    Fork,
    Set,
)
from flowc.compiler.printers.captions import Captioner, is_invented, line, start_caption
from flowc.compiler.printers.picture import Caption, Cluster, Look, Picture
from flowc.compiler.printers.sketch import ELSE, Sketch
from flowc.compiler.printers.teams import TeamDrawing, is_coordinated, step_of

Exits: TypeAlias = Callable[[str], str | None]
"""Where each outcome leads, if anywhere."""

_MISHAPS = (ERROR, TIMEOUT, INTERRUPTED, UNWIND)


def draw(module: Module, flow: str | None = None) -> Picture:
    """One flow and those that it calls, or else every flow."""
    names = list(module.flows)
    if flow is not None:
        if flow not in module.flows:
            raise ValueError(f"there is no flow `{flow}`; there are {', '.join(names)}")
        called = set(reachable(module, module.flows[flow].graph))
        names = [flow, *(n for n in names if n != flow and module.flows[n].graph in called)]
    artist = _Artist(module)
    return artist.sketch.finish([artist.flow(name) for name in names])


def _nowhere(outcome: str) -> None:
    return None


def _redirect(exits: Exits, taken: dict[str, str | None]) -> Exits:
    return lambda outcome: taken[outcome] if outcome in taken else exits(outcome)


class _Artist:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.sketch = Sketch()
        self.drawn: set[str] = set()

    def flow(self, name: str) -> str:
        flow, root = self.module.flows[name], self.sketch.root
        start = self.sketch.box(root, start_caption(name, flow))
        self.sketch.wire(start, self.graph(flow.graph, root, _nowhere, verb="return"))
        return start

    def graph(self, name: str, cluster: Cluster, exits: Exits, verb: str | None = None) -> str:
        """Draws a graph, and gives its way in. `verb` is the word for its ending with a value."""
        if name in self.drawn:
            box = self.sketch.box(cluster, Caption(Look.FLOW, (line(name),), ("drawn above",)))
            self.sketch.wire(box, exits(OK))
            return box
        self.drawn.add(name)
        graph = self.module.graphs[name]
        captioner = Captioner(self.module, graph)
        entries = {state_id: self.sketch.junction() for state_id in graph.states}
        for state_id, state in graph.states.items():
            onward = _Onward(self.sketch, captioner, state.edges, entries, exits)
            if isinstance(state, End):
                head = self._end(state, _verb(graph, state_id, verb), cluster, captioner, onward)
            else:
                head = self._step(state, cluster, captioner, onward)
            self.sketch.wire(entries[state_id], head)
        return entries[graph.start]

    def _end(
        self, state: End, verb: str | None, cluster: Cluster, captioner: Captioner, onward: _Onward
    ) -> str:
        if verb is None:
            return onward(state.outcome)
        box = self.sketch.box(cluster, captioner.ending(state, verb))
        self.sketch.wire(box, onward(state.outcome))
        return box

    def _step(self, state: State, outer: Cluster, captioner: Captioner, onward: _Onward) -> str:
        cluster = outer.nest()
        if _only_passes_on(state, captioner):
            head = self.sketch.junction()
        else:
            head = self.sketch.box(cluster, captioner.of(state))
        self._inside(state, head, cluster, onward)
        if isinstance(state, Blocking) and state.options and state.options.fallback:
            fallback = self.graph(state.options.fallback, cluster, onward, verb="yield")
            self.sketch.wire(head, fallback, "fallback", dashed=True)
        for outcome in dict.fromkeys(edge.on for edge in state.edges):
            if outcome in _MISHAPS:
                self.sketch.wire(head, onward(outcome))
            elif outcome != OK and not self._has_bodies(state):
                self.sketch.wire(head, onward(outcome), f"on {outcome}")
        return head

    def _has_bodies(self, state: State) -> bool:
        if isinstance(state, Call):
            return self.module.graphs[state.graph].role == "body"
        return isinstance(state, (macros.For, macros.Loop, macros.Machine, macros.Try))

    def _inside(self, state: State, head: str, cluster: Cluster, onward: Exits) -> None:
        """Draws what lies between a state's own box and what follows it."""
        wire = self.sketch.wire
        match state:
            case Call() if self._has_bodies(state):
                wire(head, self.graph(state.graph, cluster, onward))
            case macros.For():
                turns = {OK: head, macros.CONTINUE: head, macros.BREAK: onward(OK)}
                wire(head, self.graph(state.body, cluster, _redirect(onward, turns)), "each")
                wire(head, onward(OK), "done")
            case macros.Loop():
                self._loop(state, head, cluster, onward)
            case macros.Machine():
                self._machine(state, head, cluster, onward)
            case macros.Try():
                self._try(state, head, cluster, onward)
            case macros.Map() | macros.Reduce() | Fork() if state.each:
                exits = _redirect(_nowhere, dict.fromkeys((OK, macros.DROP), onward(OK)))
                wire(head, self.graph(state.each.graph, cluster, exits, verb="yield"))
            case macros.Parallel() | Fork():
                self._branches(state.branches, head, cluster, onward(OK), verb=None)
            case macros.Race():
                self._branches(state.entrants, head, cluster, onward(OK), verb="yield")
            case macros.Ask() if is_coordinated(state):
                wire(done := self.sketch.junction(), onward(OK))
                TeamDrawing(self.module, self.sketch, state, cluster, self._member).draw(head, done)
            case macros.Undo():
                wire(head, onward(OK))
                wire(head, self.graph(state.body, cluster, _nowhere), "if the flow fails", True)
            case _:
                wire(head, onward(OK))

    def _member(self, body: str, cluster: Cluster, done: str) -> str:
        """A member has a box in each team that it is in, but what is behind it is drawn once."""
        graph = self.module.graphs[body]
        captioner, step = Captioner(self.module, graph), step_of(graph)
        if body in self.drawn and isinstance(step, macros.Ask) and is_coordinated(step):
            box = self.sketch.box(cluster, replace(captioner.of(step), notes=("drawn above",)))
            self.sketch.wire(box, done)
            return box
        self.drawn.add(body)
        onward = _Onward(self.sketch, captioner, (), {}, _redirect(_nowhere, {OK: done}))
        return self._step(step, cluster, captioner, onward)

    def _loop(self, loop: macros.Loop, head: str, cluster: Cluster, onward: Exits) -> None:
        wire, passed = self.sketch.wire, self.sketch.junction()
        turns = {OK: passed, macros.CONTINUE: passed, macros.BREAK: onward(OK)}
        wire(head, self.graph(loop.body, cluster, _redirect(onward, turns)))
        if loop.until is None:
            wire(passed, head, "again")
        else:
            tested = self.sketch.junction()
            wire(passed, self.graph(loop.until, cluster, _redirect(_nowhere, {OK: tested})))
            wire(tested, test := self.sketch.box(cluster, Caption(Look.CHOICE, ("until",))))
            wire(test, onward(OK), Captioner(self.module, self.module.graphs[loop.until]).result())
            wire(test, head, "again")
        if loop.on_max == "stop":
            wire(head, onward(OK), "at max")

    def _machine(self, machine: macros.Machine, head: str, cluster: Cluster, onward: Exits) -> None:
        rooms = {name: cluster.nest() for name in machine.states}
        doors = {
            name: self.sketch.box(room, Caption(Look.STATE, (line(name),)))
            for name, room in rooms.items()
        }
        jumps = {macros.goto(name): door for name, door in doors.items()}
        exits = _redirect(onward, {**jumps, macros.GOTO_END: onward(OK)})
        self.sketch.wire(head, next(iter(doors.values()), None))
        for name, body in machine.states.items():
            self.sketch.wire(doors[name], self.graph(body, rooms[name], exits))
        if machine.on_max == "stop":
            self.sketch.wire(head, onward(OK), "at max")

    def _try(self, state: macros.Try, head: str, cluster: Cluster, onward: Exits) -> None:
        wire = self.sketch.wire
        closing, closed = self.sketch.junction(), self.sketch.junction()

        def leave(outcome: str) -> str | None:
            if state.final is None:
                return onward(outcome)
            wire(closed, onward(outcome), "" if outcome in (OK, *_MISHAPS) else f"on {outcome}")
            return closing

        caught = self.sketch.junction()
        tried = leave if state.catch is None else _redirect(leave, {ERROR: caught})
        wire(head, self.graph(state.body, cluster.nest(), tried))
        if state.catch is not None:
            wire(head, caught)
            wire(caught, self.graph(state.catch, cluster.nest(), leave), "catch", dashed=True)
        if state.final is not None:
            final = self.graph(state.final, cluster.nest(), _redirect(onward, {OK: closed}))
            wire(closing, final, "finally")

    def _branches(
        self,
        branches: tuple[Branch, ...],
        head: str,
        cluster: Cluster,
        joined: str | None,
        verb: str | None,
    ) -> None:
        finished = {branch.name: self.sketch.junction() for branch in branches}
        awaited = {name for branch in branches for name in branch.after}
        for branch in branches:
            exits = _redirect(_nowhere, {OK: finished[branch.name]})
            entry = self.graph(branch.graph, cluster.nest(), exits, verb)
            for source in [finished[name] for name in branch.after] or [head]:
                self.sketch.wire(source, entry)
            if branch.name not in awaited:
                self.sketch.wire(finished[branch.name], joined)
        if not branches:
            self.sketch.wire(head, joined)


class _Onward:
    """The exits of one state: along its edges, or failing those, out of its graph."""

    def __init__(
        self,
        sketch: Sketch,
        captioner: Captioner,
        edges: tuple[Edge, ...],
        entries: dict[str, str],
        exits: Exits,
    ) -> None:
        self.sketch = sketch
        self.captioner = captioner
        self.edges = edges
        self.entries = entries
        self.exits = exits

    def __call__(self, outcome: str) -> str:
        junction = self.sketch.junction()
        mishap = f"on {outcome}" if outcome in _MISHAPS else ""
        otherwise = ""
        for edge in (edge for edge in self.edges if edge.on == outcome):
            target = self.entries[edge.to]
            if edge.when is None:
                self.sketch.wire(junction, target, mishap or otherwise, bool(mishap))
                return junction
            test = self.captioner.phrase(edge.when)
            label = line(f"{mishap} if {test}" if mishap else test)
            self.sketch.wire(junction, target, label, bool(mishap))
            otherwise = "" if mishap else ELSE
        self.sketch.wire(junction, self.exits(outcome), otherwise, bool(mishap))
        return junction


def _only_passes_on(state: State, captioner: Captioner) -> bool:
    """Whether the arrows say all there is to say of a state."""
    if not isinstance(state, Set):
        return False
    if any(edge.when for edge in state.edges):
        return state.origin == "goto" and not state.assignments
    return captioner.says_nothing(state)


def _verb(graph: Graph, end_id: str, verb: str | None) -> str | None:
    """The word for an `end`, or `None` if it needs no box of its own."""
    end = graph.states[end_id]
    assert isinstance(end, End)
    arriving = [edge for s in graph.states.values() for edge in s.edges if edge.to == end_id]
    if arriving and all(
        edge.on not in (OK, *_MISHAPS) and edge.into and end.value == Var(name=edge.into)
        for edge in arriving
    ):
        return None  # It relays a jump that has its box where it started.
    if end.outcome == ERROR:
        return "fail"
    if end.outcome == macros.RETURN or (end.outcome == OK and verb == "return"):
        return "return"
    if end.value is None or is_invented(end.value):
        return None
    return {OK: verb, macros.YIELD: "yield"}.get(end.outcome)
