"""`scopes=` on a tool is what it needs. On any other step, it is the most that may be used inside.

A run starts by asking for its scopes, and keeps them in a cell. A call that narrows them declares
the cell anew, with fewer. A `do` has no variables of its own, and so no cell: its limit is written
into each of the steps inside it.
"""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, Final, TypeAlias

from flowc.compiler.ir.effects import SCOPES_EFFECT, START_EFFECT
from flowc.compiler.ir.expressions import Apply, Const, Expr, Var
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.runs import SCOPES_CELL
from flowc.compiler.ir.states import OK, BaseState, Blocking, Call, Effect, Set, Wait
from flowc.compiler.rewrites.sites import Site, expand, without
from flowc.compiler.rewrites.sketch import Sketch
from flowc.compiler.rewrites.undo import STACK

Scopes: TypeAlias = frozenset[str]

_LACKING: Final = "[scope for scope in needs if scope not in held]"
_REFUSAL: Final = (
    f"'the tool ' + tool + ' needs scopes that it lacks here: ' + ', '.join({_LACKING})"
)


def enforce_scopes(module: Module) -> Module:
    states = (state for graph in module.graphs.values() for state in graph.states.values())
    if all(_scopes_of(state) is None for state in states):
        return module
    return _Enforcer(module).rewritten()


def withheld_tools(module: Module, ask: Ask) -> Expr | None:
    """Its tools whose scopes are not held, each with its refusal. `None` if none needs any."""
    return _Enforcer(module).withheld(ask)


class _Enforcer:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._needed_below = cache(partial(_needed_below, module))
        self._limits = _limits_of_blocks(module)
        self._homes = {
            id(state): name
            for name, graph in module.graphs.items()
            for state in graph.states.values()
        }

    def rewritten(self) -> Module:
        module = expand(self._module, BaseState, "scopes", self._write, self._is_concerned)
        graphs = dict(module.graphs)
        entries = {
            flow.graph: name for name, flow in (*module.started.items(), *module.flows.items())
        }
        for graph, name in entries.items():
            if needed := self._needed_below(graph):
                # A `test` block has every scope, and takes some away as any caller would.
                given = needed if name.startswith("test:") else None
                graphs[graph] = _with_scopes_first(graphs[graph], given)
        return module.but(graphs=graphs)

    def _is_concerned(self, state: Any) -> bool:
        if isinstance(state, Wait):
            return state.question == "call" and bool(self._needs_ahead(state))
        if isinstance(state, Set):
            return any(assignment.target == STACK for assignment in state.assignments)
        return _scopes_of(state) is not None or (_is_call(state) and self._matters_to(state))

    def _matters_to(self, state: State) -> bool:
        return any(map(self._needed_below, graphs_of(state)))

    def _write(self, site: Site[BaseState]) -> None:
        state: State = site.state  # type: ignore[assignment]
        home = self._homes[id(state)]
        limit = self._limits.get(home)
        site.let(held=_held(limit))
        if isinstance(state, Effect):
            _guard(site, state)
        elif isinstance(state, Wait):
            # Nobody is asked to approve a call that is about to be refused.
            site.let(needs=sorted(self._needs_ahead(state)))
            site.set(site / "scopes", "", site.edge(state.edges[0].to, _LACKING), site.id)
            site.add(site.id, state)
        elif isinstance(state, Set):
            _keep_for_undo(site, state)
        elif isinstance(state, Blocking):
            step = without(state, "scopes")
            if isinstance(step, Ask) and (withheld := self.withheld(step)):
                step = step.but(settings=step.settings | {"withheld": withheld})
            limit = _narrower(limit, _scopes_of(state))
            if limit is not None and _is_call(state) and self._matters_to(state):
                step = _narrowed(site, step, limit, f"{home}/{site.id}/(scopes)")
            site.add(site.id, step)

    def withheld(self, ask: Ask) -> Expr | None:
        graphs = {tool.name: self._module.graphs[tool.body] for tool in ask.tools}
        starts = {name: graph.states[graph.start] for name, graph in graphs.items()}
        wanted = {name: sorted(self._needs_ahead(start)) for name, start in starts.items()}
        if not (wanted := {name: needs for name, needs in wanted.items() if needs}):
            return None
        sketch = Sketch()
        sketch.let(wanted=wanted, held=_held(None))
        refusal = f"'Denied: ' + {_REFUSAL}"
        return sketch.expr(f"{{tool: {refusal} for tool, needs in wanted.items() if {_LACKING}}}")

    def _needs_ahead(self, state: State) -> Scopes:
        """What the step needs that this state leads up to, past its approval and its budget."""
        graph = self._module.graphs[self._homes[id(state)]]
        while not (isinstance(state, Effect) and state.function in self._module.tools):
            onward = next((edge.to for edge in state.edges if edge.on == OK), None)
            if _is_call(state) or state.origin == "do" or onward is None:
                return frozenset()
            if isinstance(state, Call):
                graph = self._module.graphs[state.graph]
                onward = graph.start
            elif isinstance(state, Effect | Wait) and state.origin is None:
                return frozenset()  # The step itself, and no tool.
            state = graph.states[onward]
        return _scopes_of(state) or frozenset()


def _guard(site: Site[BaseState], step: Effect) -> None:
    site.let(needs=sorted(_scopes_of(step) or ()), tool=step.function)
    site.set(site / "scopes", "", site.edge(site / "scopes.deny", _LACKING), site.id)
    site.let(advice=". A run is granted scopes when it starts, by --scope or scopes=")
    error = f"{{'kind': 'Denied', 'message': {_REFUSAL} + advice}}"
    site.fail(site / "scopes.deny", error, *site.on_error)
    site.add(site.id, without(step, "scopes"))


def _narrowed(site: Site[BaseState], step: State, limit: Scopes, name: str) -> Call:
    inner = Sketch(prefix="$scopes.")
    inner.add(site.id, step.but(into=inner.var("result")), site / "return")
    inner.end(site / "return", "result")
    graph = Graph(cells={SCOPES_CELL: _held(limit)}, states=inner.states)
    into = getattr(step, "into", None)
    return Call(graph=site.define(name, graph), scope="nested", into=into, edges=step.edges)


def _keep_for_undo(site: Site[BaseState], push: Set) -> None:
    """An undo runs far from its step. As one of its first variables, the cell is declared anew."""
    addition = push.assignments[0].value
    assert isinstance(addition, Apply)
    site.let(stack=Var(name=STACK), pushed=addition.arguments[1], cell=SCOPES_CELL)
    noted = "undo | {'variables': undo.variables | {cell: held}}"
    site.set(site.id, f"stack += [{noted} for undo in pushed]", *push.edges)


def _with_scopes_first(graph: Graph, given: Scopes | None) -> Graph:
    """A flow that another calls has its scopes already."""
    start = Sketch()
    start.let(held=Var(name=SCOPES_CELL), given=sorted(given or ()))
    if given is None:
        start.set("(scopes)", "", start.edge("(scopes).read", "held is None"), graph.start)
        start.add("(scopes).read", Effect(function=SCOPES_EFFECT, into=SCOPES_CELL), graph.start)
    else:
        start.set("(scopes)", "held = given", graph.start)
    added = {id: state.but(origin="scopes") for id, state in start.states.items()}
    return graph.but(states=added | graph.states)


def _held(limit: Scopes | None) -> Expr:
    sketch = Sketch()
    sketch.let(held=Var(name=SCOPES_CELL), limit=sorted(limit or ()))
    return sketch.expr("held" if limit is None else "[s for s in held or [] if s in limit]")


def _limits_of_blocks(module: Module) -> Mapping[str, Scopes | None]:
    """For each graph that is written inside a `do` with scopes, what all such blocks allow."""

    def inside(state: State) -> Iterator[str]:
        for name in () if _is_call(state) else graphs_of(state):
            yield name
            for each in module.graphs[name].states.values():
                yield from inside(each)

    limits: dict[str, Scopes | None] = {}
    for graph in module.graphs.values():
        for state in graph.states.values():
            if (scopes := _scopes_of(state)) is not None:
                limits |= {name: _narrower(limits.get(name), scopes) for name in inside(state)}
    return limits


def _needed_below(module: Module, graph: str) -> Scopes:
    states = (s for name in reachable(module, graph) for s in module.graphs[name].states.values())
    effects = [state for state in states if isinstance(state, Effect)]
    needed = frozenset(scope for effect in effects for scope in _scopes_of(effect) or ())
    # A started run keeps what is held, and may restart on a graph that needs any of it.
    return needed | {START_EFFECT for effect in effects if effect.function == START_EFFECT}


def _is_call(state: State) -> bool:
    """Of an agent or a flow, as opposed to a block."""
    return isinstance(state, Ask) or (isinstance(state, Call) and state.scope == "fresh")


def _narrower(one: Scopes | None, other: Scopes | None) -> Scopes | None:
    return other if one is None else one if other is None else one & other


def _scopes_of(state: State) -> Scopes | None:
    if not (isinstance(state, Blocking) and state.options and state.options.scopes):
        return None
    assert isinstance(state.options.scopes, Const)
    return frozenset(state.options.scopes.value)
