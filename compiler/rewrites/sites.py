"""Replacing one state by several, everywhere in a module."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from typing import Generic, TypeAlias, TypeVar

from flowc.compiler.ir.expressions import Const, Expr, Var
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.options import StepOptions
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import ERROR, OK, Assignment, BaseState, Blocking, Edge, End, Set
from flowc.compiler.ir.verify import reachable_states
from flowc.compiler.rewrites.sketch import Sketch

S = TypeVar("S", bound=BaseState)

_BLANK = StepOptions()

Exit: TypeAlias = str | Callable[[Expr], State]
"""What becomes of a body's `end`: a jump to a state, or a state made from the end's value."""


def expand(
    module: Module,
    kind: type[S],
    origin: str,
    write: Callable[[Site[S]], None],
    where: Callable[[S], object] = lambda _: True,
) -> Module:
    """Replace each state of a kind with what `write` adds to its site, the entry first."""

    def matches(state: State) -> bool:
        return isinstance(state, kind) and bool(where(state))

    if not any(matches(s) for graph in module.graphs.values() for s in graph.states.values()):
        return module
    return _Rewriter(module, origin, matches, write).rewritten()


def expand_option(module: Module, option: str, write: Callable[[Site[Blocking]], None]) -> Module:
    return expand(module, Blocking, option, write, lambda s: getattr(s.options, option, None))


def without(state: Blocking, *names: str) -> State:
    """The state, less the options that a rewrite has dealt with."""
    options = (state.options or _BLANK).but(**{name: getattr(_BLANK, name) for name in names})
    is_spent = options.but(result=_BLANK.result) == _BLANK
    return state.but(options=None if is_spent else options)  # type: ignore[return-value]


def pruned(module: Module) -> Module:
    """Only the graphs that some flow reaches, each after the first that runs it."""
    names = reachable(module, *(flow.graph for flow in module.flows.values()))
    return module.but(graphs={name: module.graphs[name] for name in names})


class Site(Sketch, Generic[S]):
    """Where one state stood. Its variables are named after it, and so are the states it adds."""

    def __init__(self, rewriter: _Rewriter, home: str, id: str, state: S) -> None:
        super().__init__(prefix=f"${id}.")
        self.id, self.state, self.module = id, state, rewriter.module
        self.home = home
        """The name of the graph that it is in."""
        self.define = rewriter.define
        self.jumps: dict[str, str] = {}
        self._rewriter, self._graph = rewriter, rewriter.module.graphs[home]
        self._pins: list[Assignment] = []

    def __truediv__(self, word: str) -> str:
        return f"{self.id}.{word}"

    @property
    def after(self) -> str:
        """Where the state went when it finished `ok`."""
        return next((edge.to for edge in self.state.edges if edge.on == OK), self / "nowhere")

    @property
    def options(self) -> StepOptions:
        return getattr(self.state, "options", None) or _BLANK

    @property
    def on_error(self) -> tuple[Edge, ...]:
        return tuple(edge for edge in self.state.edges if edge.on == ERROR)

    @property
    def exits(self) -> tuple[Edge, ...]:
        """The edges that carry its bodies' jumps onward."""
        return tuple(edge for edge in self.state.edges if edge.on not in (OK, ERROR))

    def pin(self, **values: Expr) -> None:
        """Like `let`, but evaluated only once, by `begin`."""
        for name, value in values.items():
            if isinstance(value, Const):
                self.let(**{name: value})
            else:
                self._pins.append(Assignment(target=self.var(name), value=value))

    def begin(self, id: str, assignments: str, *edges: Edge | str) -> None:
        own = self._quoter.assignments(assignments)
        self.add(id, Set(assignments=(*self._pins, *own)), *edges)

    def deliver(self, id: str, into: str | None, value: str) -> None:
        """Assign the result, if it is wanted, and go on."""
        self.add(id, self.delivery(into, self.expr(value)))

    def delivery(self, into: str | None, value: Expr) -> Set:
        assignments = (Assignment(target=into, value=value),) if into else ()
        return Set(assignments=assignments, edges=(Edge(to=self.after),))

    def add(self, id: str, state: State, *edges: Edge | str) -> None:
        provenance = {
            "step": self.state.step or (None if id == self.id else self.id),
            "origin": self.state.origin if id == self.id else None,
            "position": self.state.position,
        }
        if not isinstance(self.state, Blocking) or id != self.id:
            provenance["origin"] = provenance["origin"] or self._rewriter.origin
        super().add(id, state.but(**provenance), *edges)

    def start_of(self, body: str) -> str:
        return self._rewriter.graph(body).start

    def inline(self, body: str, exits: Mapping[str, Exit]) -> None:
        """Copy a body's states in. Jumps that `exits` does not name follow the site's own edges."""
        for id, state in self._rewriter.graph(body).states.items():
            assert id not in self.states, f"two states are called {id}"
            exit = exits.get(state.outcome) if isinstance(state, End) else None
            if isinstance(state, End) and (exit := exit or self._relay_of(state.outcome)):
                if isinstance(exit, str):
                    self.jumps[id] = exit
                    continue
                place = {"step": state.step, "origin": state.origin, "position": state.position}
                state = exit(state.value or Const(value=None)).but(**place)
            self.states[id] = state

    def _relay_of(self, outcome: str) -> Exit | None:
        edge = next((edge for edge in self.exits if edge.on == outcome), None)
        if edge is None:
            return None
        if (into := edge.into) is None:
            return edge.to
        relay, onward = self._graph.states[edge.to], (Edge(to=edge.to),)
        if isinstance(relay, End) and relay.value == Var(name=into):
            return lambda value: relay.but(value=value)
        return lambda value: Set(assignments=(Assignment(target=into, value=value),), edges=onward)


class _Rewriter:
    def __init__(
        self,
        module: Module,
        origin: str,
        matches: Callable[[State], bool],
        write: Callable[[Site[S]], None],
    ) -> None:
        self.module, self.origin = module, origin
        self._matches, self._write = matches, write
        self._graphs: dict[str, Graph] = {}

    def rewritten(self) -> Module:
        for name in self.module.graphs:
            self.graph(name)
        return pruned(self.module.but(graphs=self._graphs))

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            self._graphs[name] = self._rewrite(name)
        return self._graphs[name]

    def define(self, name: str, graph: Graph) -> str:
        """Add a graph, or find its equal. Returns its name, made longer if that was taken."""
        if self._graphs.get(name, self.module.graphs.get(name, graph)) != graph:
            name += "_" + hashlib.sha256(graph.model_dump_json().encode()).hexdigest()[:8]
        self._graphs[name] = graph
        return name

    def _rewrite(self, name: str) -> Graph:
        graph = self.module.graphs[name]
        sites = {
            id: self._site(name, id, state)
            for id, state in graph.states.items()
            if self._matches(state)
        }
        if not sites:
            return graph
        firsts = {id: next(iter(site.states)) for id, site in sites.items()}
        entries = {id: first for id, first in firsts.items() if first != id}
        jumps = {id: to for site in sites.values() for id, to in site.jumps.items()}
        states: dict[str, State] = {}
        for id, state in graph.states.items():
            for new_id, new in (sites[id].states if id in sites else {id: state}).items():
                assert new_id not in states, f"two states are called {new_id}"
                states[new_id] = _redirected(new, jumps, entries, inside=id)
        live = reachable_states(graph.but(states=states))
        return graph.but(states={id: state for id, state in states.items() if id in live})

    def _site(self, home: str, id: str, state: State) -> Site[BaseState]:
        site: Site[BaseState] = Site(self, home, id, state)
        self._write(site)  # type: ignore[arg-type]
        if site.after == site / "nowhere":
            site.fail(site.after, "{'kind': 'Invalid', 'message': 'this step cannot finish'}")
        return site


def _redirected(
    state: State, jumps: Mapping[str, str], entries: Mapping[str, str], inside: str
) -> State:
    """Edges from outside a site go to its entry. Those from inside it mean what they say."""

    def target(to: str) -> str:
        to = jumps.get(to, to)
        return to if to == inside else entries.get(to, to)

    for edge in state.edges:
        if edge.to in jumps or edge.to in entries:
            return state.but(edges=tuple([each.but(to=target(each.to)) for each in state.edges]))
    return state
