"""Follows untrusted text through a whole module.

A graph is followed once for each way in which its variables can be untrusted, so a helper that is
given clean text gives clean text, whatever its other callers give it.
"""

from collections.abc import Hashable, Sequence
from typing import Final, NamedTuple

from flowc.compiler.analysis.findings import Hop
from flowc.compiler.analysis.taint.effects import Effects, Place, Stores, session_opened_in
from flowc.compiler.analysis.taint.frames import (
    Ending,
    Endings,
    Entry,
    Following,
    Frame,
    Setting,
    add_ending,
)
from flowc.compiler.analysis.taint.holdings import Held, Holdings
from flowc.compiler.analysis.taint.shapes import Trail, Variables, merged
from flowc.compiler.analysis.taint.types import Sieve
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.states import Position

_MOST_WAYS: Final = 64
"""Past this many for one graph, each further way is taken to include the others."""


class Leak(NamedTuple):
    flow: str
    agent: str
    trail: Trail
    held: tuple[Held, ...]
    at: Position | None


class _Summary(NamedTuple):
    variables: Variables
    """Those that it was worked out for."""
    endings: Endings


class Tracer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.sieve = Sieve(module.types)
        self.stores = Stores()
        self.effects = Effects(module, self.sieve, self.stores)
        self.holdings = Holdings(module)
        self._sessions = {name: session_opened_in(it) for name, it in module.graphs.items()}
        self._leaks: dict[tuple[str, Position | None], Leak] = {}
        self._flow = ""
        self._summaries: dict[Hashable, _Summary] = {}
        self._begun: set[Hashable] = set()
        self._open: dict[Hashable, bool] = {}
        """The frames that are being followed, and whether each has been called from within."""
        self._ways: dict[str, set[Hashable]] = {}
        self._widest: dict[str, Variables] = {}

    def leaks(self, flows: Sequence[str]) -> list[Leak]:
        """Each is laid to the first of the flows that has it."""
        while True:
            self.stores.begin_round()
            self._begun.clear()
            self._leaks.clear()
            for self._flow in flows:
                self._run(self._start(self._flow))
            if not self.stores.is_stale:
                return list(self._leaks.values())

    def session_of(self, graph: str) -> Place | None:
        return self._sessions[graph]

    def report(
        self, agent: str | None, trail: Trail, held: tuple[Held, ...], at: Position | None
    ) -> None:
        if held:
            name = agent or self._flow
            self._leaks.setdefault((name, at), Leak(self._flow, name, trail, held, at))

    def _start(self, name: str) -> Entry:
        flow = self.module.flows[name]
        graph = self.module.graphs[flow.graph]
        at = next((state.position for state in graph.states.values() if state.position), None)
        inputs = self.sieve.marked(
            flow.parameters, lambda field: Trail(Hop(at, f"`{name}` takes the untrusted `{field}`"))
        )
        variables = {key: it for key in flow.parameters.fields if (it := inputs.part(key)).trail}
        return Entry(flow.graph, variables, Setting(), at)

    def _run(self, entry: Entry) -> None:
        stack = [self._endings(entry)]
        sent: Endings | None = None
        while stack:
            try:
                child = next(stack[-1]) if sent is None else stack[-1].send(sent)
            except StopIteration as stop:
                stack.pop()
                sent = stop.value
            else:
                stack.append(self._endings(child))
                sent = None

    def _endings(self, entry: Entry) -> Following:
        entry = self._widened(entry)
        way = entry.graph, frozenset(entry.variables.items())
        # An agent's own graph is followed for each call, so that each is reported.
        key = way, entry.setting, entry.setting.agent and entry.at
        known = self._summaries.get(key)
        earlier = _rebased(known, entry.variables) if known else {}
        if key in self._begun:
            if key in self._open:
                self._open[key] = True
            return earlier
        self._begun.add(key)
        self._open[key] = False
        endings = yield from Frame(self, entry, way).follow()
        for outcome, ending in earlier.items():
            add_ending(endings, outcome, *ending)
        self._summaries[key] = _Summary(entry.variables, endings)
        if self._open.pop(key) and endings != earlier:
            self.stores.is_stale = True
        return endings

    def _widened(self, entry: Entry) -> Entry:
        ways = self._ways.setdefault(entry.graph, set())
        way = frozenset(entry.variables.items())
        if way in ways or len(ways) < _MOST_WAYS:
            ways.add(way)
            return entry
        widest = merged(entry.variables, self._widest.get(entry.graph, {}))
        self._widest[entry.graph] = widest
        return entry._replace(variables=widest)


def _rebased(summary: _Summary, variables: Variables) -> Endings:
    """Its endings, with trails that lead back to this caller and not to the first."""
    moved: dict[Trail, Trail] = {}
    for name, shape in summary.variables.items():
        moved.update(shape.beside(variables[name]))
    if all(old is new for old, new in moved.items()):
        return summary.endings

    def rebase(trail: Trail) -> Trail:
        links = []
        for link in trail:
            if link in moved:
                break
            links.append(link)
        for link in reversed(links):
            moved[link] = Trail(link.hop, link.before and moved[link.before], link.is_error)
        return moved[trail]

    return {
        outcome: Ending(value.retraced(rebase), {k: it.retraced(rebase) for k, it in after.items()})
        for outcome, (value, after) in summary.endings.items()
    }
