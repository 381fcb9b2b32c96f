"""Follows untrusted text through one frame of a graph, until nothing more changes."""

from __future__ import annotations

import heapq
from collections.abc import Generator, Hashable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from flowc.compiler.analysis.findings import Hop
from flowc.compiler.analysis.taint.effects import SESSION_CELLS, Place, message
from flowc.compiler.analysis.taint.expressions import Evaluation
from flowc.compiler.analysis.taint.holdings import Held, distinct, is_dispatcher
from flowc.compiler.analysis.taint.shapes import (
    CLEAN,
    Shape,
    Trail,
    Variables,
    join,
    list_of,
    merged,
    with_variable,
)
from flowc.compiler.ir import states as ir
from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.expressions import Const, DictOf, Target, Var
from flowc.compiler.ir.module import State
from flowc.compiler.ir.references import reachable
from flowc.compiler.ir.states import ERROR, INTERRUPTED, OK, TIMEOUT, UNWIND, Position
from flowc.compiler.ir.walk import nodes

if TYPE_CHECKING:
    from flowc.compiler.analysis.taint.tracing import Tracer


class Setting(NamedTuple):
    """All that a frame takes from those around it, apart from variables."""

    agent: str | None = None
    """The one whose conversation this is part of."""
    held: tuple[Held, ...] = ()
    """What that agent may call once this frame has ended."""
    session: Place = Place("session")
    cells: tuple[tuple[str, Hashable], ...] = ()
    """Each cell that has been declared, and the frame that declared it."""


class Entry(NamedTuple):
    graph: str
    variables: Variables
    setting: Setting
    at: Position | None
    """The call in the user's own text that led here."""


class Ending(NamedTuple):
    value: Shape
    variables: Variables


Endings: TypeAlias = dict[str, Ending]
"""By outcome."""
Following: TypeAlias = Generator[Entry, Endings, Endings]
"""It yields each child frame, and is sent how that ends. So deep calls need no deep stack."""


def add_ending(endings: Endings, outcome: str, value: Shape, variables: Variables) -> None:
    if known := endings.get(outcome):
        value, variables = join(known.value, value), merged(known.variables, variables)
    endings[outcome] = Ending(value, variables)


def _is_written(state: State) -> bool:
    """By the user, and not by a rewrite."""
    return state.position is not None and state.step is None


class Frame:
    def __init__(self, tracer: Tracer, entry: Entry, identity: Hashable) -> None:
        self._tracer, self._entry = tracer, entry
        self._graph = tracer.module.graphs[entry.graph]
        self._cells = dict(entry.setting.cells) | dict.fromkeys(self._graph.cells, identity)
        self._setting = entry.setting._replace(
            cells=tuple(self._cells.items()),
            session=tracer.session_of(entry.graph) or entry.setting.session,
        )
        self._at = entry.at
        self._evaluation = Evaluation(tracer.sieve, self._read_cell)

    def follow(self) -> Following:
        states = self._graph.states
        ids = list(states)
        order = {id: at for at, id in enumerate(ids)}
        before, pending = {ids[0]: self._entry.variables}, [0]
        endings: Endings = {}
        for cell, first in self._graph.cells.items():
            self._assigned({}, cell, self._evaluation.of(first, self._entry.variables))
        add_ending(endings, ERROR, self._fault(), self._entry.variables)
        while pending:
            id = ids[heapq.heappop(pending)]
            state = states[id]
            outcomes = yield from self._outcomes(id, state, before[id])
            for to, variables in self._onward(state, outcomes, endings):
                grown = merged(before[to], variables) if to in before else variables
                if grown != before.get(to):
                    before[to] = grown
                    if order[to] not in pending:
                        heapq.heappush(pending, order[to])
        return endings

    def _onward(
        self, state: State, outcomes: Endings, endings: Endings
    ) -> list[tuple[str, Variables]]:
        """Any edge may be taken. An outcome that may find none is added to `endings`."""
        taken = []
        # Errors are last, since the predicates of other edges may add to them.
        for outcome in sorted(outcomes.keys() | {ERROR}, key=lambda it: (it == ERROR, it)):
            value, variables = outcomes[outcome]
            for edge in (edge for edge in state.edges if edge.on == outcome):
                if edge.into:
                    variables = self._assigned(variables, edge.into, value)
                self._evaluation.quoted = None
                self._evaluation.of(edge.when, variables)
                self._evaluation.of(edge.note, variables)
                if self._evaluation.quoted:
                    add_ending(outcomes, ERROR, self._fault(), variables)
                    add_ending(endings, ERROR, self._fault(), variables)
                taken.append((edge.to, variables))
                if edge.when is None:
                    break
            else:
                add_ending(endings, outcome, value, variables)
        return taken

    def _outcomes(self, id: str, state: State, variables: Variables) -> Following:
        evaluation = self._evaluation
        evaluation.quoted = None
        # An agent's graph serves all its calls, so its own positions may be those of another.
        self._at = self._entry.at if self._setting.agent else state.position or self._entry.at
        outcomes: Endings = {}
        match state:
            case ir.Set():
                after = variables
                for each in state.assignments:
                    variables = merged(variables, after)
                    shape = evaluation.of(each.value, after)
                    after = self._assigned(after, each.target, shape, _is_written(state))
                add_ending(outcomes, OK, CLEAN, after)
            case ir.End():
                add_ending(
                    outcomes, state.outcome, evaluation.of(state.value, variables), variables
                )
            case ir.Effect():
                outcomes = self._effect(id, state, variables)
            case ir.Wait():
                add_ending(outcomes, OK, self._awaited(state, variables), variables)
            case ir.Call():
                outcomes = yield from self._call(id, state, variables)
            case ir.Fork():
                outcomes = yield from self._fork(id, state, variables)
            case _:
                raise ValueError(f"`{state.kind}` is not a state of the core IR")
        if isinstance(state, ir.Blocking):
            evaluation.of(state.timeout, variables)
            # A child that is cut short leaves its variables as they were at any of its waits.
            midway = outcomes[UNWIND].variables if UNWIND in outcomes else variables
            for outcome in (UNWIND, *[TIMEOUT] * bool(state.timeout), *[INTERRUPTED] * state.once):
                add_ending(outcomes, outcome, CLEAN, merged(variables, midway))
            if state.into and OK in outcomes:
                value, after = outcomes[OK]
                outcomes[OK] = Ending(value, self._assigned(after, state.into, value))
        add_ending(outcomes, ERROR, self._fault(), variables)
        return outcomes

    def _effect(self, id: str, effect: ir.Effect, variables: Variables) -> Endings:
        given = self._evaluation.of(effect.arguments, variables)
        if effect.function == MODEL_EFFECT and given.trail:
            self._tracer.report(self._setting.agent, given.trail, self._held_after(id), self._at)
        value, quoted = self._tracer.effects.result(effect, given, self._setting.session, self._at)
        return {OK: Ending(value, variables), ERROR: Ending(message(quoted), variables)}

    def _awaited(self, wait: ir.Wait, variables: Variables) -> Shape:
        subject = self._evaluation.of(wait.subject, variables)
        if wait.until == "condition":
            return subject
        if wait.until != "signal" and wait.question != "input":
            return CLEAN
        return self._tracer.sieve.marked(
            wait.type,
            lambda field: Trail(Hop(self._at, f"the {wait.until}'s `{field}` is untrusted")),
        )

    def _call(self, id: str, call: ir.Call, variables: Variables) -> Following:
        callee = self._tracer.module.graphs[call.graph]
        name = callee.title or call.graph
        is_shown = callee.role != "body" and name != self._setting.agent
        given = self._evaluation.of(call.arguments, variables)
        if is_shown:
            given = given.via(Hop(self._at, f"it is given to `{name}`"))
        inner = self._bound(call, given, {} if call.scope == "fresh" else variables)
        endings = yield from self._child(id, call.graph, inner)
        outcomes: Endings = {}
        for outcome, (value, after) in endings.items():
            if is_shown and outcome == ERROR:
                value = value.via(Hop(self._at, f"an error of `{name}` may quote it"), True)
            elif is_shown:
                verb = "answer" if callee.role == "agent" else "result"
                value = value.via(Hop(self._at, f"it is in the {verb} of `{name}`"))
            outcomes[outcome] = Ending(value, after if call.scope == "shared" else variables)
        return outcomes

    def _bound(self, call: ir.Call, given: Shape, variables: Variables) -> Variables:
        """The child's first variables. An argument hides the parent's only if it is sure to."""
        match call.arguments:
            case DictOf(entries=entries):
                sure = {key.value for key, _ in entries if isinstance(key, Const)}
                variables = {name: it for name, it in variables.items() if name not in sure}
        names = [str(key) for key in given.parts]
        if given.other.trail:
            module = self._tracer.module
            graphs = (module.graphs[name] for name in reachable(module, call.graph))
            names += (it.name for graph in graphs for it in nodes(graph) if isinstance(it, Var))
        return merged(variables, {name: it for name in names if (it := given.part(name)).trail})

    def _fork(self, id: str, fork: ir.Fork, variables: Variables) -> Following:
        evaluation = self._evaluation
        for option in (fork.limit, fork.first, fork.max_failures, fork.until):
            evaluation.of(option, variables)
        children: list[Endings] = []
        during = after = variables
        if fork.each:
            item = evaluation.of(fork.each.items, variables).each()
            inner = self._assigned(variables, fork.each.target, item, fork.origin == "map")
            children = [(yield from self._child(id, fork.each.graph, inner))]
        while fork.branches:  # A branch may see what any other exports.
            children, seen = [], during
            for branch in fork.branches:
                children.append(endings := (yield from self._child(id, branch.graph, seen)))
                for name in branch.exports if OK in endings else ():
                    exported = endings[OK].variables.get(name, CLEAN)
                    after = with_variable(after, name, exported)
                    during = merged(during, with_variable({}, name, exported))
            if during == seen:
                break
        exports = [name for branch in fork.branches for name in branch.exports]
        is_total = not (fork.first or fork.collect)
        if not is_total or len(set(exports)) < len(exports):
            after = during

        outcomes: Endings = {}
        for endings in children:
            for outcome, (value, _) in endings.items():
                add_ending(outcomes, outcome, value, during)
        each = [endings[OK].value if OK in endings else CLEAN for endings in children]
        values = Shape(parts=dict(enumerate(each)))
        if fork.each or not is_total:
            values = list_of(join(*each))
        error = outcomes[ERROR].value if ERROR in outcomes else CLEAN
        if fork.collect:
            values = Shape(parts={"values": values, "errors": list_of(error)})
        gathered = join(error, message(error.trail))
        return outcomes | {OK: Ending(values, after), ERROR: Ending(gathered, during)}

    def _child(self, id: str, name: str, variables: Variables) -> Following:
        graph, setting = self._tracer.module.graphs[name], self._setting
        if is_dispatcher(graph):
            # A plan's or a decider's choice steers the agent as its own model's would.
            if trail := variables.get("call", CLEAN).trail:
                self._tracer.report(setting.agent, trail, self._tracer.holdings.of(name), self._at)
            apart = setting._replace(agent=None, held=())
            endings = yield Entry(name, variables, apart, self._at)
            back = Hop(self._at, f"it comes back to `{setting.agent}` as a call's result")
            return {how: Ending(it.value.via(back), it.variables) for how, it in endings.items()}
        if graph.role == "flow":
            setting = setting._replace(agent=None, held=())
        elif graph.role == "agent" and graph.title != setting.agent:
            setting = setting._replace(agent=graph.title, held=())
        elif setting.agent:
            setting = setting._replace(held=self._held_after(id))
        return (yield Entry(name, variables, setting, self._at))

    def _held_after(self, id: str) -> tuple[Held, ...]:
        return distinct(self._tracer.holdings.after(self._entry.graph, id), self._setting.held)

    def _assigned(
        self, variables: Variables, target: Target, shape: Shape, is_shown: bool = False
    ) -> Variables:
        is_shown &= not self._setting.agent
        for name, part in self._evaluation.unpacked(target, shape).items():
            if name[0] == "@":
                self._write_cell(name, part)
                continue
            if is_shown and name[0] != "$":
                part = part.via(Hop(self._at, f"it goes into `{name}`"))
            variables = with_variable(variables, name, part)
        return variables

    def _write_cell(self, name: str, shape: Shape) -> None:
        if not name.startswith(SESSION_CELLS):
            agent = self._setting.agent
            text = f"`{agent}` leaves it for others to see" if agent else "it is noted for later"
            self._tracer.stores.write((name, self._cells.get(name)), shape.via(Hop(self._at, text)))

    def _read_cell(self, name: str) -> Shape:
        return self._tracer.stores.read((name, self._cells.get(name)))

    def _fault(self) -> Shape:
        """The error of any expression since the evaluation was last reset."""
        if not (quoted := self._evaluation.quoted):
            return CLEAN
        return message(Trail(Hop(self._at, "an error here may quote it"), quoted, is_error=True))
