"""A governed run's calls go through gates. This rewrite works on the core IR, as the run starts.

    govern -> gate -> the step -> gate.after -> govern.done
                `---> govern.ready ---------------^

The step keeps its own `timeout` and `once`, so neither covers the wait for a verdict or a person.
"""

from collections.abc import Iterator
from functools import partial

from flowc.compiler.ir.expressions import Var
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import ERROR, OK, UNWIND, Blocking, Call, Edge, Effect, Set, Wait
from flowc.compiler.ir.walk import free_variables
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.governance import gates
from flowc.stdlib.governance.callees import Callee, Roster, callee_of, is_seat_of

ORIGIN = "govern"
_WOULD_BE_FIXED = "the arguments were changed into ones that a guardrail would have to fix"


def govern(module: Module, roster: Roster) -> Module:
    graphs = {name: _without_retrying_refusals(graph) for name, graph in module.graphs.items()}
    plan = _Plan(module.but(graphs=graphs), roster)
    graphs = {name: plan.with_attempts_gated(name) for name in graphs}
    plan = _Plan(module.but(graphs=graphs), roster)
    return expand(plan.module, Blocking, ORIGIN, partial(_write, plan), plan.covers)


class _Plan:
    """Who is asked about each of a module's calls."""

    def __init__(self, module: Module, roster: Roster) -> None:
        self.module, self._roster = module, roster
        self._delegations: set[int] = set()
        self._flow_members: dict[int, Callee] = {}
        self._approved: set[int] = set()
        self._screenings: dict[int, State] = {}
        for name, graph in module.graphs.items():
            for key, state in graph.states.items():
                if screening := graph.states.get(f"{key}.screen_input"):
                    self._screenings[id(state)] = screening
            if graph.role == "agent":
                self._delegations.update(id(state) for _, state in self._written_in(name))
            for state in graph.states.values():
                if isinstance(state, Call) and is_seat_of(state.graph, name, module):
                    self._flow_members[id(state)] = Callee("agent", state.graph)
            # Other options may have moved a step into a body of its own, away from its question.
            if asked := {s.step for s in graph.states.values() if _is_approval(s)}:
                steps = self._written_in(name)
                self._approved.update(id(s) for key, s in steps if (s.step or key) in asked)

    def callee(self, state: Blocking) -> Callee | None:
        """To a governor, a flow that is a member is an agent like the others. Hooks leave it be."""
        return self._flow_members.get(id(state)) or callee_of(state, self.module)

    def views(self, state: Blocking) -> tuple[str, str]:
        """Source for what is shown of the `written` arguments, and for what is then sent."""
        if id(state) in self._flow_members:  # Its first argument is the task.
            task = "list(written)[0]"
            return f"{{'prompt': written[{task}]}}", f"written | {{{task}: gated.arguments.prompt}}"
        if isinstance(state, Call):
            return "written.task", "written | {'task': gated.arguments}"
        return "written", "gated.arguments"

    def governors(self, state: Blocking) -> list[str]:
        is_governed = isinstance(state, Effect) or id(state) in self._delegations
        return list(self._roster.get("governor", ())) if is_governed else []

    def hooks(self, when: str, state: Blocking) -> list[str]:
        callee = callee_of(state, self.module)
        return list(self._roster.get(f"{when} {callee.kind}", ())) if callee else []

    def has_gate(self, state: State) -> bool:
        if not (isinstance(state, Blocking) and self.callee(state)):
            return False
        return bool(self.governors(state) or self.hooks("before", state))

    def covers(self, state: Blocking) -> bool:
        return self.has_gate(state) or bool(self.hooks("after", state))  # type: ignore[arg-type]

    def needs_approval(self, state: Blocking) -> bool:
        return id(state) in self._approved

    def screening_of(self, state: Blocking) -> State | None:
        """The call of a tool's input guardrails. An agent's come after its gate in any case."""
        return self._screenings.get(id(state))

    def with_attempts_gated(self, name: str) -> Graph:
        """Another attempt enters by a gate of its own, so as to keep its idempotency key."""
        graph = self.module.graphs[name]

        def gated(edge: Edge) -> Edge:
            is_attempt = edge.again and self.has_gate(graph.states[edge.to])
            return edge.but(to=f"{edge.to}.gate.again", again=False) if is_attempt else edge

        states = graph.states.items()
        return graph.but(states={k: s.but(edges=tuple(map(gated, s.edges))) for k, s in states})

    def _written_in(self, graph: str) -> Iterator[tuple[str, State]]:
        for name in reachable(self.module, graph, enter=lambda below: below.role == "body"):
            yield from self.module.graphs[name].states.items()


def _is_approval(state: State) -> bool:
    return isinstance(state, Wait) and state.question == "call"


def _without_retrying_refusals(graph: Graph) -> Graph:
    """Not even `retry_on="any"` puts a refused call to the governors again."""

    def narrowed(state: State) -> State:
        if not (isinstance(state, Set) and state.origin == "retry" and state.edges[0].when):
            return state
        retry, *others = state.edges
        assert retry.when
        (error,) = (name for name in free_variables(retry.when) if name.endswith(".error"))
        sketch = Sketch()
        sketch.let(worth_it=retry.when, error=Var(name=error))
        when = sketch.expr(f"worth_it and not error.get({gates.FINAL!r})")
        return state.but(edges=(retry.but(when=when), *others))

    return graph.but(states={id: narrowed(state) for id, state in graph.states.items()})


def _write(plan: _Plan, site: Site[Blocking]) -> None:
    step, callee = site.state, plan.callee(site.state)
    assert callee
    assert isinstance(step, Effect | Call)
    site.let(written=step.arguments)
    given, sent = map(site.expr, plan.views(step))
    site.let(given=given)

    if plan.has_gate(step):
        site.set(site / "govern", "gated = {'seen': None}", site / "gate")
        _add_gates(plan, site)
    else:
        site.set(site / "govern", "gated = {'arguments': given}", site.id, *site.on_error)

    hooks, done = plan.hooks("after", step), site / "govern.done"
    site.add(
        site.id,
        step.but(arguments=sent, into=site.var("outcome")),
        site / "gate.after" if hooks else done,
        *(edge for edge in step.edges if edge.on != OK),
    )
    if hooks:
        way_out = Call(
            graph=site.define(f"(after):{callee.name}", gates.way_out(callee, hooks)),
            scope="nested",
            arguments=site.expr("{'arguments': gated.arguments, 'result': outcome}"),
            into=site.var("outcome"),
            shielded=True,  # The call has happened, so its `undo` must come to be noted.
        )
        site.add(site / "gate.after", way_out, done, *site.on_error)
    onward = (edge for edge in step.edges if edge.on == OK)
    site.add(done, site.delivery(step.into, site.expr("outcome")), *onward)


def _add_gates(plan: _Plan, site: Site[Blocking]) -> None:
    step, callee = site.state, plan.callee(site.state)
    assert callee
    hooks = plan.hooks("before", step)
    entrance = gates.entrance(site.module, callee, hooks, plan.governors(step))
    graph = site.define(f"(gate):{callee.name}", entrance)
    ready = [site.edge(site / "govern.ready", "'result' in gated")] if hooks else []
    refused = (*_falling_over(site), *(e for e in step.edges if e.on in (ERROR, UNWIND)))
    for id, again in ((site / "gate", False), (site / "gate.again", True)):
        was_in_doubt = again and step.once  # A person has just said yes to the written arguments.
        site.let(guarded=plan.needs_approval(step) or was_in_doubt)
        gate = Call(
            graph=graph,
            scope="nested",
            arguments=site.expr("{'given': given, 'seen': gated.seen, 'guarded': guarded}"),
            into=site.var("gated"),
            shielded=step.shielded or was_in_doubt,
        )
        onward, screening = Edge(to=site.id, again=again), plan.screening_of(step)
        changed = [site.edge(f"{id}.screen", "gated.arguments != given")] if screening else []
        site.add(id, gate, *ready, *changed, onward, *refused)
        if screening:
            _screen_again(site, f"{id}.screen", screening, onward)
    site.set(site / "govern.ready", "outcome = gated.result", site / "govern.done")


def _screen_again(site: Site[Blocking], id: str, screening: State, onward: Edge) -> None:
    """Changed arguments must pass the guardrails as they are: no governor would see a fix."""
    assert isinstance(screening, Call)
    site.let(unfit={"kind": "Blocked", "message": _WOULD_BE_FIXED, gates.FINAL: True})
    arguments = site.expr("{'value': gated.arguments}")
    site.add(
        id,
        screening.but(arguments=arguments, into=site.var("screened")),
        site.edge(f"{id}.fixed", "screened != gated.arguments"),
        onward,
        *(edge for edge in screening.edges if edge.on != OK),
    )
    site.fail(f"{id}.fixed", "unfit", *site.on_error)


def _falling_over(site: Site[Blocking]) -> list[Edge]:
    """To a chain, a refused model has failed for good, unless all its models are refused.

    `line` and `misses` are the variables of the failover around this request.
    """
    if not any(edge.to == site / "missed" for edge in site.on_error):
        return []
    site.fail(site / "govern.miss", "refusal | {'kind': 'Model'}", *site.on_error)
    has_others = f"len(line) > 1 or any([not it.get({gates.FINAL!r}) for it in misses])"
    return [site.edge(site / "govern.miss", has_others).but(on=ERROR, into=site.var("refusal"))]
