"""Finds every step that a run may come to, given a premise such as "nobody has said yes".

It runs the core IR on what is known of values, and follows each edge that it cannot rule out. Any
state may fail, and any that blocks may be cancelled. What a graph does is worked out once for each
way of entering it, and recursion by going round until nothing changes.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import count
from typing import Final, NamedTuple, TypeAlias, TypeVar

from flowc.compiler.analysis import knowledge
from flowc.compiler.analysis.findings import Hop
from flowc.compiler.analysis.footprints import Footprints
from flowc.compiler.analysis.knowledge import (
    ANYTHING,
    FALSE,
    NOTHING,
    TRUE,
    Known,
    Value,
    assigned,
    only,
    without,
)
from flowc.compiler.analysis.trails import ENTERED, Trail, told
from flowc.compiler.ir.expressions import Const, DictOf
from flowc.compiler.ir.module import Module, State
from flowc.compiler.ir.states import (
    ERROR,
    INTERRUPTED,
    OK,
    TIMEOUT,
    UNWIND,
    Blocking,
    Call,
    Edge,
    Effect,
    End,
    Fork,
    Position,
    Set,
    Wait,
)
from flowc.compiler.ir.walk import nodes, target_names
from flowc.compiler.rewrites.undo import STACK

_MOST_ENTRANCES: Final = 8
"""Past so many ways into one graph, the others share what they have in common."""
_LARGE_GRAPH: Final = 200
"""In a larger one, paths that meet go on as one. That costs only the aptness of a trail."""


class Premise:
    """Which runs are searched. As it stands: all of them."""

    cell: str | None = None
    """A cell to follow. Nothing may assign it once it is declared."""

    def result_of(self, state: Effect | Wait, in_agent: bool) -> Value:
        return ANYTHING

    def excuses_its_step(self, state: Wait) -> bool:
        """Whether any other result of this state puts the step that it serves beyond suspicion."""
        return False


class Sighting(NamedTuple):
    state: Effect | Call
    cell: Value
    trail: Trail | None
    frame: _Frame

    @property
    def in_agent(self) -> bool:
        return self.frame.entrance.in_agent

    @property
    def position(self) -> Position | None:
        """What an agent does is laid to the call of that agent."""
        position, frame = self.state.position, self.frame
        while frame.entrance.in_agent and frame.parent and frame.entered_by:
            position, frame = frame.entered_by.state.position or position, frame.parent
        return position

    def path(self, module: Module) -> tuple[Hop, ...]:
        """How it was come to, up to the state before it."""
        trails = [self.trail]
        frame: _Frame | None = self.frame
        while frame:
            trails.append(frame.entered_by)
            frame = frame.parent
        return told(module, trails[::-1])


class _Entrance(NamedTuple):
    graph: str
    known: frozenset[tuple[str, Value]]
    excused: bool
    in_agent: bool
    shares: bool
    """Whether its parent sees what it assigns."""


class _Result(NamedTuple):
    outcome: str
    value: Value
    known: Known
    trail: Trail | None = None
    excuses: bool = False


_Exits: TypeAlias = dict[str, _Result]


@dataclass(eq=False, slots=True)
class _Frame:
    entrance: _Entrance
    parent: _Frame | None = None
    entered_by: Trail | None = None
    exits: _Exits = field(default_factory=dict)


class _Visit(NamedTuple):
    frame: _Frame
    state: State
    known: Known
    trail: Trail | None
    excused: bool


T = TypeVar("T")
_Work: TypeAlias = Generator[_Frame, _Exits, T]
"""It yields the frames that it needs run, so that a deep program takes no deep Python stack."""


class Search:
    def __init__(self, module: Module, premise: Premise) -> None:
        self._module, self._premise = module, premise
        self._exits: dict[_Entrance, _Exits] = {}
        self._done: set[_Entrance] = set()
        self._entrances: Counter[str] = Counter()
        self._in_common: dict[str, Known] = {}
        self._footprints = Footprints(module)
        self._sightings: dict[tuple[int, Value], Sighting] = {}

    def starting_in(self, graph: str) -> list[Sighting]:
        """The effects and calls that it may come to, and that no earlier search has found."""
        found = len(self._sightings)
        known = {self._premise.cell: knowledge.exactly(None)} if self._premise.cell else {}
        in_agent = self._module.graphs[graph].role == "agent"
        root = _Entrance(graph, frozenset(known.items()), False, in_agent, False)
        while not self._is_settled_by_a_round(root):
            pass
        return [*self._sightings.values()][found:]

    def _is_settled_by_a_round(self, root: _Entrance) -> bool:
        begun: set[_Entrance] = set()
        finished: set[_Entrance] = set()
        guessed: dict[_Entrance, object] = {}
        stack: list[tuple[_Frame, _Work[None]]] = []
        wanted: _Frame | None = _Frame(root)
        while wanted:
            entrance = wanted.entrance
            exits: _Exits | None = self._exits.setdefault(entrance, {})
            if entrance not in begun and entrance not in self._done:
                begun.add(entrance)
                wanted.exits, exits = self._exits[entrance], None
                stack.append((wanted, self._walk(wanted)))
            elif entrance in begun and entrance not in finished:
                guessed.setdefault(entrance, _gist(self._exits[entrance]))
            wanted = None
            while stack and not wanted:
                frame, work = stack[-1]
                try:
                    wanted = next(work) if exits is None else work.send(dict(exits))
                except StopIteration:
                    finished.add(stack.pop()[0].entrance)
                    exits = frame.exits
        is_settled = all(_gist(self._exits[it]) == guess for it, guess in guessed.items())
        if is_settled:
            self._done |= finished
        return is_settled

    # One frame

    def _walk(self, frame: _Frame) -> _Work[None]:
        graph = self._module.graphs[frame.entrance.graph]
        rank = {id: number for number, id in enumerate(graph.states)}
        known: Known = dict(frame.entrance.known)
        if (cell := self._premise.cell) in graph.cells and cell:
            known = knowledge.updated(known, {cell: knowledge.value_of(graph.cells[cell], known)})
        self._leave(frame, _Result(ERROR, ANYTHING, known))
        self._leave(frame, _Result(UNWIND, ANYTHING, known))

        # A place is a state, and whether its step is excused. Earlier states go first.
        seen: dict[tuple[str, bool], Known] = {}
        stale: set[tuple[str, bool]] = set()
        turn = count(1)
        queue: list[tuple[int, bool, int, str, Known, Trail | None]]
        queue = [(0, False, 0, graph.start, known, None)]
        while queue:
            number, excused, _, id, known, trail = heapq.heappop(queue)
            place = id, excused
            known = knowledge.merged(seen[place], known) if place in seen else known
            if known != seen.get(place):
                seen[place] = known
                stale.add(place)
            is_met = len(rank) > _LARGE_GRAPH and queue and queue[0][:2] == (number, excused)
            if is_met or place not in stale:
                continue
            stale.remove(place)
            state = graph.states[id]
            visit = _Visit(frame, state, known, trail, excused or frame.entrance.excused)
            for result in (yield from self._results(visit)):
                for edge, onward, left in self._follow(visit, result):
                    lasts = (excused or result.excuses) and _stays(id, state, edge, graph.states)
                    heapq.heappush(queue, (rank[edge.to], lasts, next(turn), edge.to, onward, left))

    def _follow(self, visit: _Visit, result: _Result) -> Iterator[tuple[Edge, Known, Trail]]:
        frame, state = visit.frame, visit.state
        left = Trail(
            visit.trail, state, result.outcome, None, result.trail, frame.entrance.in_agent
        )
        known: Known | None = result.known
        if result.outcome == OK and isinstance(state, Blocking) and state.into:
            known = assigned(result.known, state.into, result.value)
        for edge in state.edges:
            if edge.on != result.outcome or known is None:
                continue
            known = assigned(known, edge.into, result.value) if edge.into else known
            if edge.when is None:
                yield edge, known, left._replace(edge=edge)
                return
            if (taken := knowledge.supposing(edge.when, True, known)) is not None:
                yield edge, taken, left._replace(edge=edge)
            known = knowledge.supposing(edge.when, False, known)
        if known is not None and (result.outcome != OK or isinstance(state, End)):
            self._leave(frame, _Result(result.outcome, result.value, known, left))

    def _leave(self, frame: _Frame, result: _Result) -> None:
        known = result.known if frame.entrance.shares else {}
        if earlier := frame.exits.get(result.outcome):
            value = knowledge.either([earlier.value, result.value])
            known = knowledge.merged(earlier.known, known)
            is_news = earlier.trail is None or value != earlier.value
            result = result._replace(value=value, trail=(result if is_news else earlier).trail)
        frame.exits[result.outcome] = result._replace(known=known)

    # One state

    def _results(self, visit: _Visit) -> _Work[list[_Result]]:
        state, known = visit.state, visit.known
        if isinstance(state, Effect | Call) and not visit.excused:
            cell = known.get(self._premise.cell or "", ANYTHING)
            sighting = Sighting(state, cell, visit.trail, visit.frame)
            self._sightings.setdefault((id(state), cell), sighting)
        # A test that raises, or a cancellation between two states, ends the frame on the spot.
        self._leave(visit.frame, _Result(ERROR, ANYTHING, known))
        results: list[_Result]
        match state:
            case Set():
                return (yield from self._set(visit, state))
            case End():
                value = knowledge.value_of(state.value or Const(value=None), known)
                value = ANYTHING if state.outcome == ERROR else value
                return [_Result(state.outcome, value, known), _Result(ERROR, ANYTHING, known)]
            case Effect() | Wait():
                value = self._premise.result_of(state, visit.frame.entrance.in_agent)
                results = [_Result(OK, value, known)] if value else []
                if isinstance(state, Wait) and self._premise.excuses_its_step(state):
                    results.append(_Result(OK, ANYTHING, known, excuses=True))
            case Call():
                results = yield from self._call(visit, state)
            case Fork():
                results = yield from self._fork(visit, state)
            case _:
                raise TypeError(f"a search needs the core IR, which has no `{state.kind}`")
        return [*results, *self._mishaps(visit, state, results)]

    def _mishaps(self, visit: _Visit, state: Blocking, results: list[_Result]) -> Iterator[_Result]:
        known = visit.known
        if isinstance(state, Fork):
            known = without(known, {name for it in state.branches for name in it.exports})
        for result in results:
            known = known if result.known is known else knowledge.merged(known, result.known)
        extra = [TIMEOUT] * bool(state.timeout) + [INTERRUPTED] * state.once
        for outcome in (*extra, ERROR, UNWIND):
            yield _Result(outcome, ANYTHING, known)
        if state.into:
            self._leave(visit.frame, _Result(ERROR, ANYTHING, without(known, {state.into})))

    def _set(self, visit: _Visit, state: Set) -> _Work[list[_Result]]:
        known = partway = visit.known
        for assignment in state.assignments:
            partway = partway if known is partway else knowledge.merged(partway, known)
            if isinstance(target := assignment.target, str):
                known = assigned(known, target, knowledge.value_of(assignment.value, known))
            else:
                known = without(known, set(target_names(target)))
        # An undo is judged where it is set, since what has happened by then cannot be taken back.
        if body := _undo_set_by(state):
            yield self._child(visit._replace(excused=visit.frame.entrance.excused), body, known)
        self._leave(visit.frame, _Result(ERROR, ANYTHING, knowledge.merged(visit.known, known)))
        return [_Result(OK, knowledge.exactly(None), known), _Result(ERROR, ANYTHING, partway)]

    def _call(self, visit: _Visit, call: Call) -> _Work[list[_Result]]:
        known, shares = visit.known, call.scope == "shared"
        if call.cleanup and call.origin == "undo":
            return [_Result(OK, ANYTHING, known)]
        given = knowledge.entries_of(call.arguments, known) if call.arguments else {}
        lent = {name: value for name, value in known.items() if name == self._premise.cell}
        if call.origin == "start":  # Another run begins with empty cells.
            lent = dict.fromkeys(lent, knowledge.exactly(None))
        inherited = lent if call.scope == "fresh" or given is None else known
        start = knowledge.updated(inherited, given or {})
        exits = yield self._child(visit, call.graph, start, shares)
        if not shares:
            return [it._replace(known=known) for it in exits.values()]
        kept = without(start, self._footprints.of(call.graph))
        return [it._replace(known={**it.known, **kept}) for it in exits.values()]

    def _fork(self, visit: _Visit, fork: Fork) -> _Work[list[_Result]]:
        if fork.each:  # There may be no items, so nothing that they do can be counted on.
            known = without(visit.known, set(target_names(fork.each.target)))
            yield self._child(visit, fork.each.graph, known)
            return [_Result(OK, ANYTHING, visit.known)]

        exporters = Counter(name for branch in fork.branches for name in branch.exports)
        before = without(visit.known, set(exporters))
        finished: dict[str, _Result] = {}  # Each with all that has been exported by then.
        branches = {branch.name: branch for branch in fork.branches}
        order = TopologicalSorter({name: branch.after for name, branch in branches.items()})
        is_doomed = may_skip = False
        for branch in (branches[name] for name in order.static_order()):
            if any(name not in finished for name in branch.after):
                continue
            own = [name for name in branch.exports if exporters[name] == 1]
            exported = {k: v for name in branch.after for k, v in finished[name].known.items()}
            start = {**before, **only(visit.known, own), **exported}
            exits = yield self._child(visit, branch.graph, start, shares=bool(own))
            if done := exits.get(OK):
                finished[branch.name] = done._replace(known={**exported, **only(done.known, own)})
            is_doomed |= exits.keys() <= {ERROR, UNWIND}
            may_skip |= not exits.keys() <= {OK, ERROR, UNWIND}  # A fork takes others quietly.
        if may_skip:
            return [_Result(OK, ANYTHING, before)]
        return _joined(fork, finished, before, is_doomed)

    def _child(self, visit: _Visit, graph: str, known: Known, shares: bool = False) -> _Frame:
        parent, role = visit.frame, self._module.graphs[graph].role
        known = only(known, [*self._footprints.of(graph), self._premise.cell or ""])
        in_agent = parent.entrance.in_agent if role == "body" else role == "agent"
        entrance = _Entrance(graph, frozenset(known.items()), visit.excused, in_agent, shares)
        if entrance not in self._exits:
            self._entrances[graph] += 1
            common = knowledge.merged(self._in_common.get(graph, known), known)
            if self._entrances[graph] > _MOST_ENTRANCES:
                self._in_common[graph] = common
                entrance = entrance._replace(known=frozenset(common.items()))
        trail = Trail(visit.trail, visit.state, ENTERED, in_agent=parent.entrance.in_agent)
        return _Frame(entrance, parent, trail)


def _joined(
    fork: Fork, finished: dict[str, _Result], before: Known, is_doomed: bool
) -> list[_Result]:
    if fork.first == Const(value=1) and fork.collect:
        winner = knowledge.either(it.value for it in finished.values())
        values = knowledge.made_of({0: winner}) if winner else NOTHING
        outcome = knowledge.made_of({"values": values | FALSE, "errors": ANYTHING})
        return [_Result(OK, outcome, before)]
    if fork.first or fork.max_failures:
        return [_Result(OK, ANYTHING, before)]
    exported = {name: value for it in finished.values() for name, value in it.known.items()}
    whole = {**before, **exported}
    if not fork.collect:
        return [] if is_doomed else [_Result(OK, ANYTHING, whole)]
    failed = _Result(OK, knowledge.made_of({"values": ANYTHING, "errors": TRUE}), before)
    clean = _Result(OK, knowledge.made_of({"values": ANYTHING, "errors": FALSE}), whole)
    return [failed] if is_doomed else [clean, failed]


def _stays(id: str, state: State, edge: Edge, states: dict[str, State]) -> bool:
    """Whether the edge leads to another state of the same step, and of the same pass through it."""
    target = states[edge.to]
    starts_over = target.origin == "approve" and state.origin != "approve"
    return (state.step or id) == (target.step or edge.to) and not starts_over


def _undo_set_by(state: Set) -> str | None:
    pushed = (it for each in state.assignments if each.target == STACK for it in nodes(each.value))
    entries = (entry for node in pushed if isinstance(node, DictOf) for entry in node.entries)
    bodies = (body for key, body in entries if key == Const(value="undo"))
    return next((body.value for body in bodies if isinstance(body, Const)), None)


def _gist(exits: _Exits) -> object:
    return {outcome: (it.value, it.known) for outcome, it in exits.items()}
