"""A graph as one caller runs it. A variable is traced back to its assignments on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Final

from flowc.compiler.analysis.bounds.amounts import Amount, least
from flowc.compiler.analysis.bounds.estimates import Estimates, Lookup, entries_of
from flowc.compiler.analysis.bounds.shapes import UNKNOWN, Keyed, Known, Sized, Typed, Value, either
from flowc.compiler.ir.expressions import DictOf, Expr
from flowc.compiler.ir.module import Module, State
from flowc.compiler.ir.states import OK, Blocking, Call, Edge, Effect, End, Fork, Set, Wait
from flowc.compiler.ir.walk import target_names

DEEPEST_RECURSION: Final = 8


class Program:
    """What holds of a module's graphs, whoever runs them."""

    def __init__(self, module: Module) -> None:
        self.module, self.estimates = module, Estimates(module.types)
        self._assigned: dict[str, dict[str, list[str]]] = {}
        self._arrivals: dict[str, dict[str, list[tuple[str, Edge]]]] = {}

    @cached_property
    def changing_cells(self) -> set[str]:
        return {it for graph in self.module.graphs for it in self.assigned(graph) if it[0] == "@"}

    def assigned(self, graph: str) -> dict[str, list[str]]:
        """The states that may assign each variable."""
        if graph not in self._assigned:
            found = self._assigned[graph] = {}
            for id, state in self.module.graphs[graph].states.items():
                for name in self._targets(state):
                    found.setdefault(name, []).append(id)
        return self._assigned[graph]

    def arrivals(self, graph: str) -> dict[str, list[tuple[str, Edge]]]:
        if graph not in self._arrivals:
            found = self._arrivals[graph] = defaultdict(list)
            for id, state in self.module.graphs[graph].states.items():
                for edge in state.edges:
                    found[edge.to].append((id, edge))
        return self._arrivals[graph]

    def _targets(self, state: State) -> Iterator[str]:
        yield from (edge.into for edge in state.edges if edge.into)
        if isinstance(state, Blocking) and state.into:
            yield state.into
        if isinstance(state, Set):
            yield from (name for it in state.assignments for name in target_names(it.target))
        elif isinstance(state, Call) and state.scope == "shared":
            yield from (*self.assigned(state.graph), *_shared_by(state))
        elif isinstance(state, Fork):
            yield from (name for branch in state.branches for name in branch.exports)


def _shared_by(call: Call) -> Iterable[str]:
    """A child that shares its parent's variables assigns its arguments to them."""
    return (entries_of(call.arguments) or ()) if isinstance(call.arguments, DictOf) else ()


class Frame:
    def __init__(self, program: Program, name: str, given: Lookup, parent: Frame | None) -> None:
        self.program, self.name, self.graph = program, name, program.module.graphs[name]
        self.callers: tuple[str, ...] = (*parent.callers, parent.name) if parent else ()
        self.reads: dict[str, Value] = {}
        """All that it has been told from outside. Another frame that is told the same is alike."""
        self._given, self._estimates = given, program.estimates
        self._values: dict[tuple[str, str], Value] = {}
        self._children: dict[tuple[str, str], Frame] = {}

    @property
    def is_too_deep(self) -> bool:
        return self.callers.count(self.name) >= DEEPEST_RECURSION

    def given(self, name: str) -> Value:
        if name not in self.reads:
            self.reads[name] = UNKNOWN  # If it turns out to depend on itself.
            self.reads[name] = self._given(name)
        return self.reads[name]

    def before(self, id: str, expr: Expr) -> Value:
        return self._estimates.of(expr, partial(self._entering, id))

    def after(self, id: str, edge: Edge, expr: Expr) -> Value:
        def leaving(name: str) -> Value:
            value, is_certain = self._written(id, edge, name)
            return value if is_certain else either([value, self._entering(id, name)])

        return self._estimates.of(expr, leaving)

    def argument(self, id: str, arguments: Expr, name: str) -> Value:
        return self._estimates.part_of(arguments, name, partial(self._entering, id))

    def child(self, id: str, graph: str) -> Frame:
        """That which a call or a fork starts."""
        if (id, graph) not in self._children:
            given = partial(self._passed, id, graph)
            self._children[id, graph] = Frame(self.program, graph, given, self)
        return self._children[id, graph]

    def stranger(self, graph: str) -> Frame:
        """A child of which nothing is known but its cells."""
        return Frame(
            self.program, graph, lambda it: self._cell(it) if it[0] == "@" else UNKNOWN, self
        )

    def _passed(self, id: str, graph: str, name: str) -> Value:
        state = self.graph.states[id]
        if name[0] == "@":
            return self._cell(name)
        if isinstance(state, Call):
            own = self.argument(id, state.arguments, name) if state.arguments else ()
            is_written_out = own and state.arguments and state.arguments.kind == "dict"
            if state.scope == "fresh" or is_written_out:
                return own
            return either([own, self._entering(id, name)])
        assert isinstance(state, Fork)
        if state.each and name in target_names(state.each.target):
            items = self._estimates.items(self.before(id, state.each.items))
            return items if state.each.target == name else UNKNOWN
        waits = any(it.after for it in state.branches if it.graph == graph)
        earlier = [it.graph for it in state.branches if waits and name in it.exports]
        exported = (self.child(id, it)._ever(name) for it in earlier if it != graph)
        return either([self._entering(id, name), *exported])

    def _once(self, key: tuple[str, str], work_out: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = UNKNOWN  # If it turns out to depend on itself.
            if not self.is_too_deep:
                self._values[key] = work_out()
        return self._values[key]

    def _cell(self, name: str) -> Value:
        if name in self.program.changing_cells:
            return UNKNOWN
        if (first := self.graph.cells.get(name)) is None:
            return self.given(name)
        return self._once(("", name), lambda: self._estimates.of(first, self._at_start))

    def _at_start(self, name: str) -> Value:
        return self._cell(name) if name[0] == "@" else self.given(name)

    def _entering(self, id: str, name: str) -> Value:
        if name[0] == "@" or name not in self.program.assigned(self.name):
            return self._at_start(name)
        return self._once((id, name), lambda: either(self._reaching(id, name)))

    def _reaching(self, id: str, name: str) -> Iterator[Value]:
        arrivals, seen, pending = self.program.arrivals(self.name), {id}, [id]
        while pending:
            if (at := pending.pop()) == self.graph.start:
                yield self.given(name)
            for source, edge in arrivals[at]:
                value, is_certain = self._written(source, edge, name)
                yield value
                if is_certain or source in seen:
                    continue
                seen.add(source)
                if (earlier := self._values.get((source, name), UNKNOWN)) is UNKNOWN:
                    pending.append(source)
                else:
                    yield earlier

    def _ever(self, name: str) -> Value:
        """Whatever any of its states may assign to a variable."""
        ids, states = self.program.assigned(self.name).get(name, ()), self.graph.states
        ways = ((id, edge) for id in ids for edge in (Edge(to=""), *states[id].edges))
        return self._once(("*", name), lambda: either(self._written(*it, name)[0] for it in ways))

    def _written(self, id: str, edge: Edge, name: str) -> tuple[Value, bool]:
        """What a state that is left by an edge may have assigned, and whether it must have."""
        state, is_ok = self.graph.states[id], edge.on == OK
        if name[0] == "@" or name not in self.program.assigned(self.name):
            return (), False
        if edge.into == name:
            return UNKNOWN, True
        if isinstance(state, Blocking) and state.into == name and is_ok:
            return self._once((id, ""), lambda: self._result(id, state)), True
        match state:
            case Set():
                values = self._assignments(id, state, name, len(state.assignments))
                if is_ok and (last := next(values, None)) is not None:
                    return last, True
                return either(values), False
            case Call(scope="shared") if name in _shared_by(state):
                return UNKNOWN, False
            case Call(scope="shared") if name in self.program.assigned(state.graph):
                return self.child(id, state.graph)._ever(name), False
            case Fork():
                exporters = (it.graph for it in state.branches if name in it.exports)
                return either(self.child(id, it)._ever(name) for it in exporters), False
        return (), False

    def _assignments(self, id: str, state: Set, name: str, stop: int) -> Iterator[Value]:
        """The last first."""

        def lookup(index: int, read: str) -> Value:
            own = None if read[0] == "@" else next(self._assignments(id, state, read, index), None)
            return self._entering(id, read) if own is None else own

        for index in reversed(range(stop)):
            assignment = state.assignments[index]
            if assignment.target == name:
                work_out = partial(self._estimates.of, assignment.value, partial(lookup, index))
                yield self._once((id, str(index)), work_out)
            elif name in target_names(assignment.target):
                yield UNKNOWN

    def _result(self, id: str, state: Blocking) -> Value:
        match state:
            case Effect() if tool := self.program.module.tools.get(state.function):
                return (Typed(tool.returns),)
            case Wait(until="signal" | "answer"):
                return (Typed(state.type),)
            case Call():
                return self.child(id, state.graph)._returned()
            case Fork(until=None):
                return self._gathered(id, state)
        return UNKNOWN

    def _gathered(self, id: str, fork: Fork) -> Value:
        most, graphs = Amount.of(len(fork.branches)), [it.graph for it in fork.branches]
        if fork.each:
            most, graphs = self._estimates.most(self.before(id, fork.each.items)), [fork.each.graph]
        kept = (
            least(most, self._estimates.most(self.before(id, fork.first))) if fork.first else most
        )
        values = (Sized(kept, either(self.child(id, it)._returned() for it in graphs)),)
        gathered = Keyed({"values": values, "errors": (Sized(most, UNKNOWN),)})
        return (gathered,) if fork.collect else values

    def _returned(self) -> Value:
        def values() -> Iterator[Value]:
            for id, state in self.graph.states.items():
                if any(edge.on == OK and not edge.when for edge in state.edges):
                    continue
                if not isinstance(state, End):
                    yield UNKNOWN
                elif state.outcome == OK:
                    yield self.before(id, state.value) if state.value else (Known(None),)

        return self._once(("", ""), lambda: either(values()))
