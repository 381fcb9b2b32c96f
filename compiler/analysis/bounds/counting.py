"""What each state costs, and so each graph."""

from collections import defaultdict, deque
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from graphlib import TopologicalSorter
from typing import Final, NamedTuple

import networkx as nx

from flowc.compiler.analysis.bounds import models
from flowc.compiler.analysis.bounds.amounts import ONE, ZERO, Amount, greatest, least
from flowc.compiler.analysis.bounds.caps import amount_of
from flowc.compiler.analysis.bounds.cycles import Walk, Way
from flowc.compiler.analysis.bounds.frames import Frame, Program
from flowc.compiler.analysis.bounds.shapes import Known, Shape, Value, known
from flowc.compiler.analysis.bounds.tallies import NO_STEPS, NOTHING, Chain, Step, Tally, worst
from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Apply, Const, Var
from flowc.compiler.ir.models import MODEL_CELL
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.runs import step_of
from flowc.compiler.ir.states import INTERRUPTED, Call, Cap, Edge, Effect, Fork, Wait
from flowc.compiler.rewrites import undo

_REMEMBERED: Final = 16
"""How many tallies of one graph are kept, each for the frames that are told the same."""


class Count(NamedTuple):
    of: str
    """`requests`, `calls`, `tokens`, or `steps` of any kind."""
    by: str | None = None
    """A model or a tool. With none, it is of them all."""


class Pushed(NamedTuple):
    """An undo, which the frame with the stack will run."""

    body: str


@dataclass(frozen=True, eq=False)
class Rationed:
    """A call that is not added in until the frame that keeps count of it has been tallied."""

    each: Tally
    caps: dict[Cap, Amount]


class Counter:
    def __init__(self, program: Program) -> None:
        self._module, self._estimates = program.module, program.estimates
        self._tallies: dict[str, deque[tuple[dict[str, Value], Tally]]]
        self._tallies = defaultdict(partial(deque, maxlen=_REMEMBERED))
        self.models: dict[str, list[Json]] = defaultdict(list)
        """The lone models behind each label."""

    def tally(self, frame: Frame) -> Tally:
        for reads, tally in tuple(self._tallies[frame.name]):
            if all(frame.given(name) == value for name, value in reads.items()):
                return tally
        if frame.is_too_deep:
            return self._endless(frame)
        ways = self._ways(frame)
        live = {frame.graph.start, *(edge.to for _, edge in ways)}
        costs = {id: self._cost(frame, id) for id in frame.graph.states if id in live}
        tally = NOTHING
        if any(costs.values()):
            walk = Walk(frame.graph.states, partial(amount_of, frame))
            tally = self._settled(frame, walk.onward(costs, ways)[frame.graph.start]).placed(None)
        self._tallies[frame.name].appendleft((dict(frame.reads), tally))
        return tally

    @cached_property
    def _recursive(self) -> set[str]:
        calls: nx.DiGraph[str] = nx.DiGraph()
        for name, graph in self._module.graphs.items():
            calls.add_edges_from((name, it) for s in graph.states.values() for it in graphs_of(s))
        parts = (part for part in nx.strongly_connected_components(calls) if len(part) > 1)
        return set(nx.nodes_with_selfloops(calls)).union(*parts)

    def _ways(self, frame: Frame) -> list[Way]:
        """The edges that a run can take, unless it crashes."""
        ways, seen, pending = [], {frame.graph.start}, [frame.graph.start]
        while pending:
            for edge in self._open_edges(frame, id := pending.pop()):
                ways.append((id, edge))
                if edge.to not in seen:
                    seen.add(edge.to)
                    pending.append(edge.to)
        return ways

    def _open_edges(self, frame: Frame, id: str) -> Iterator[Edge]:
        """Predicates are worked out only where they may be what ends a recursion."""
        decided = {INTERRUPTED}
        for edge in frame.graph.states[id].edges:
            if edge.on in decided:
                continue
            test: Known | None = None if edge.when else Known(True)
            if edge.when and frame.name in self._recursive:
                test = known(frame.after(id, edge, edge.when))
            if test is None or test.value:
                yield edge
            if test and test.value:
                decided.add(edge.on)

    def _endless(self, frame: Frame) -> Tally:
        """Whatever is below a recursion that is not seen to end."""
        graphs = self._module.graphs
        lent = (graph.cells[MODEL_CELL] for graph in graphs.values() if MODEL_CELL in graph.cells)
        named = (
            models.label_of(it.value) if isinstance(it, Const) else models.COMPUTED for it in lent
        )
        labels = (None, models.OF_THE_RUN, *named)
        keys: list[Hashable] = []
        for name in reachable(self._module, frame.name):
            for state in graphs[name].states.values():
                if isinstance(state, Effect) and state.function in self._module.tools:
                    keys += Count("calls"), Count("calls", state.function)
                elif isinstance(state, Effect) and state.function == MODEL_EFFECT:
                    keys += (Count(of, by) for of in ("requests", "tokens") for by in labels)
                elif body := undo.pushed_by(state):
                    keys.append(Pushed(body))
        endless = Amount.unbounded("this recursion is not seen to end")
        return Tally(dict.fromkeys(keys, endless), Chain(endless) if keys else NO_STEPS)

    def _cost(self, frame: Frame, id: str) -> Tally:
        state = frame.graph.states[id]
        match state:
            case Effect() if state.function == MODEL_EFFECT:
                return self._request(frame, id, state)
            case Effect() if state.function in self._module.tools:
                calls = Tally({Count("calls"): ONE, Count("calls", state.function): ONE})
                return calls + _step(Step(state.position, state.function, "tool"))
            case Wait(until="answer"):
                return _step(Step(state.position, state.question or "", "person"))
            case Wait(until="signal" | "timer") if state.position and state.origin != "retry":
                return _step(Step(state.position, state.until, "wait"))
            case Call(origin="restart") if not any(map(step_of, frame.callers)):
                return NOTHING  # The successor of this very run has these bounds anew.
            case Call():
                each = self._below(frame, id, state.graph)
                if not (state.caps and each):
                    return each
                caps = {cap: amount_of(frame, id, cap) for cap in state.caps}
                return Tally({Rationed(Tally(each.counts), caps): ONE}, each.chain)
            case Fork():
                return (
                    self._map(frame, id, state) if state.each else self._branches(frame, id, state)
                )
        body = undo.pushed_by(state)
        return Tally({Pushed(body): ONE}) if body else NOTHING

    def _below(self, frame: Frame, id: str, graph: str) -> Tally:
        tally = self.tally(frame.child(id, graph))
        return tally and tally.placed(frame.graph.states[id].position)

    def _map(self, frame: Frame, id: str, fork: Fork) -> Tally:
        assert fork.each
        if not (each := self._below(frame, id, fork.each.graph)):
            return NOTHING
        items = Cap(counts="items", most=Apply(function="len", arguments=(fork.each.items,)))
        count = amount_of(frame, id, next(iter(fork.caps), items))
        states = self._module.graphs[fork.each.graph].states.values()
        take_turns = any(isinstance(it, Wait) and it.until == "condition" for it in states)
        return each * count if take_turns else each.at_once(count)

    def _branches(self, frame: Frame, id: str, fork: Fork) -> Tally:
        costs = {it.name: self._below(frame, id, it.graph) for it in fork.branches}
        after = {it.name: it.after for it in fork.branches}
        ends: dict[str, Tally] = {}
        for name in TopologicalSorter(after).static_order():
            ends[name] = worst(ends[it] for it in after[name]) + Tally(chain=costs[name].chain)
        return Tally(sum(costs.values(), NOTHING).counts, worst(ends.values()).chain)

    def _request(self, frame: Frame, id: str, request: Effect) -> Tally:
        """Every request goes to the model in the cell, or to one of its chain."""
        titles = (self._module.graphs[it].title for it in reversed((*frame.callers, frame.name)))
        agent = next(filter(None, titles), "")
        own_limit = frame.argument(id, request.arguments, "max_tokens")
        choices = []
        for model in frame.before(id, Var(name=MODEL_CELL)):
            label = models.label_of(model.value) if isinstance(model, Known) else models.COMPUTED
            line = list(models.line_of(model.value)) if isinstance(model, Known) else [None]
            self.models[label] += (it for it in line if it not in self.models[label])
            tokens = greatest(self._tokens(limit, line) for limit in own_limit or (Known(None),))
            if tokens.why:
                tokens = Amount.unbounded(f"`{agent}` has no known `max_tokens`", request.position)
            amounts = {"requests": ONE, "tokens": tokens}
            choices.append(
                Tally({Count(of, by): amounts[of] for of in amounts for by in (None, label)})
            )
        return worst(choices) + _step(Step(request.position, agent, "model"))

    def _tokens(self, limit: Shape, line: list[Json]) -> Amount:
        if limit != Known(None):
            return self._estimates.most((limit,))
        limits = (it.get("max_tokens") if isinstance(it, dict) else None for it in line)
        return greatest(
            Amount.of(it) if isinstance(it, int) else Amount.unbounded("") for it in limits
        )

    def _settled(self, frame: Frame, tally: Tally) -> Tally:
        """With what was put off for this frame added in. The outermost takes all that is left."""
        cells, is_outermost = frame.graph.cells, not frame.callers
        kept: dict[Hashable, Amount] = {}
        rationed: dict[Rationed, Amount] = {}
        undos = NOTHING
        for key, count in tally.counts.items():
            if isinstance(key, Pushed) and undo.STACK in cells:
                undos += self.tally(frame.stranger(key.body)) * count
            elif isinstance(key, Rationed) and (
                is_outermost or any(it.since in cells for it in key.caps)
            ):
                rationed[key] = count
            else:
                kept[key] = count
        if len(kept) == len(tally.counts):
            return tally
        return self._settled(frame, Tally(kept, tally.chain) + _rationed(rationed, cells) + undos)


def _rationed(calls: dict[Rationed, Amount], cells: Container[str]) -> Tally:
    total = NOTHING
    for call, count in calls.items():
        caps = (most for cap, most in call.caps.items() if cap.since in cells)
        total += call.each * least(count, *caps)
    counts = dict(total.counts)
    for cap, most in next((call.caps for call in calls), {}).items():
        if cap.since in cells and all(cap in call.caps for call in calls):
            shared = (worst(call.each for call in calls) * most).counts
            counts = {key: least(count, shared.get(key, ZERO)) for key, count in counts.items()}
    return Tally(counts)


def _step(step: Step) -> Tally:
    return Tally({Count("steps"): ONE}, Chain(ONE, (step,)))
