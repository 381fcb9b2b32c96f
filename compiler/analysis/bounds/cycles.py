"""The costliest way through one graph, whose cycles are cut at the edges that have caps.

A run's stay in a strongly connected part is a row of stretches: one from where it came in, and one
from each capped edge that it takes. So it costs at most the worst of the first kind, and for each
cap its amount times the worst stretch that follows it. Stretches may have cycles of their own.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import networkx as nx

from flowc.compiler.analysis.bounds.amounts import Amount, greatest
from flowc.compiler.analysis.bounds.tallies import NOTHING, Tally, worst
from flowc.compiler.ir.module import State
from flowc.compiler.ir.states import Cap, Edge, Fork, Wait

Way = tuple[str, Edge]
"""An edge, with the state that it leaves."""


class Walk(NamedTuple):
    states: Mapping[str, State]
    amount_of: Callable[[str, Cap], Amount]

    def onward(self, costs: Mapping[str, Tally], ways: Collection[Way]) -> dict[str, Tally]:
        """The worst that can follow from entering each of the states in `costs`."""
        network: nx.DiGraph[str] = nx.DiGraph()
        network.add_nodes_from(costs)
        network.add_edges_from((id, edge.to) for id, edge in ways)
        leaving = defaultdict(list)
        for id, edge in ways:
            leaving[id].append((id, edge))
        order = {id: place for place, id in enumerate(costs)}
        found: dict[str, Tally] = {}
        for part in nx.strongly_connected_components(network):  # Each after all that it leads to.
            own = {id: costs[id] for id in sorted(part, key=order.__getitem__)}
            out = [way for id in own for way in leaving[id]]
            later = worst(found[edge.to] for _, edge in out if edge.to not in part)
            inside = [way for way in out if way[1].to in part]
            if inside and any(own.values()):
                own = self._round(own, inside)
            found |= {id: cost + later for id, cost in own.items()}
        return found

    def _round(self, costs: dict[str, Tally], ways: list[Way]) -> dict[str, Tally]:
        def holds(cap: Cap | None) -> bool:
            """Whether its count is never reset among these states."""
            return (
                cap is not None
                and cap.since not in costs
                and (not cap.since or cap.since in self.states)
            )

        cut = [way for way in ways if holds(way[1].cap)]
        if not cut:
            endless = sum(costs.values(), NOTHING) * self._endless(costs)
            return dict.fromkeys(costs, endless)

        total = NOTHING
        for id, cost in costs.items():
            state = self.states[id]
            if isinstance(state, Fork) and any(
                map(holds, state.caps)
            ):  # Its cost is that of all its visits.
                total, costs[id] = total + Tally(cost.counts), Tally(chain=cost.chain)
        stretches = self.onward(costs, [way for way in ways if not holds(way[1].cap)])
        caps: list[Cap] = []
        for _, edge in cut:
            if edge.cap and edge.cap not in caps:
                caps.append(edge.cap)
        for cap in caps:
            sharing = [way for way in cut if way[1].cap == cap]
            if stretch := worst(stretches[edge.to] for _, edge in sharing):
                total += stretch * greatest(self.amount_of(id, cap) for id, _ in sharing)
        return {id: first + total for id, first in stretches.items()}

    def _endless(self, ids: Collection[str]) -> Amount:
        states = [self.states[id] for id in ids]
        for state in states:
            if isinstance(state, Wait) and state.until == "answer":
                return Amount.unbounded(
                    "a person may have this done again and again", state.position
                )
        return Amount.unbounded("nothing limits how often this is repeated", states[0].position)
