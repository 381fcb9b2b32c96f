"""Which states an answer has a say in, in each frame from the one that asked up to the root."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from flowc.compiler.ir.states import OK, Blocking, Call, End, Fork
from flowc.deploys.dependence import Dependence, dependence_in, is_cell
from flowc.deploys.retracing import Opening
from flowc.engine.decisions import REFERRAL
from flowc.engine.interpreter.frames import Frame
from flowc.engine.interpreter.program import Program, Step


@dataclass(slots=True)
class Influence:
    """Of one answer, in one graph."""

    states: set[str] = field(default_factory=set)
    """Whether they run, or what they get, depends on it."""
    variables: set[str] = field(default_factory=set)
    source: str | None = None
    """The state by which it comes into this graph."""
    bounds: set[str] | None = None
    """For the approval of one call, the states that make that call. Past them it is spent."""


def influences(program: Program, asked: Opening) -> Iterator[tuple[Frame, Influence]]:
    if asked.question in ("call", "once"):
        # A governor's question is asked in a graph of its own, which the step calls first.
        frame, step = asked.stack[asked.stack[0][1].id == REFERRAL]
        yield frame, _of_one_call(dependence_in(program, frame.routine.name), step)
        return
    variables, gives, decides = set[str](), True, False
    for frame, step in asked.stack:
        graph, state = dependence_in(program, frame.routine.name), step.state
        assert isinstance(state, Blocking)
        if not (isinstance(state, Call) and state.scope == "shared"):
            exported = graph.facts[step.id].writes
            variables = {name for name in variables if is_cell(name) or name in exported}
        if gives or decides:
            variables |= {it for it in (state.into, *(edge.into for edge in state.edges)) if it}
        if not (variables or decides):
            return
        influence = _spread(graph, step, variables, decides)
        yield frame, influence
        usual = graph.onward([step.id], usual=True) & influence.states
        ends = [end for id in usual if isinstance(end := graph.states[id], End)]
        variables, gives = influence.variables, bool(ends)
        decides = (
            decides or any(end.outcome != OK for end in ends) or bool(_checks(graph, influence))
        )


def _of_one_call(graph: Dependence, step: Step) -> Influence:
    """The step's own states, and those of its fallback."""
    own = {id for id, state in graph.states.items() if (state.step or id) == step.name}
    others = graph.onward([step.id], usual=True) - own
    states = graph.onward([step.id], barred=others)
    return Influence(states, bounds=states)


def _spread(graph: Dependence, step: Step, variables: set[str], decides: bool) -> Influence:
    """`decides` is whether the way that the step finishes depends on the answer."""
    later, usual = graph.after(step.id), graph.onward([step.id], usual=True)
    influence = Influence(set(later) if decides else set(), set(variables), step.id)
    if isinstance(step.state, Fork) and (
        graph.facts[step.id].reads & variables or any(it.after for it in step.state.branches)
    ):
        influence.states.add(step.id)  # Another of its children may wait for the answer.
    if step.id in graph.controlled:
        influence.states |= graph.controlled[step.id]
    while True:
        size = len(influence.states), len(influence.variables)
        influence.states |= {id for id in later if graph.facts[id].reads & influence.variables}
        guarded = _controlled_by(graph, influence.states & usual)
        # How a guarded step handles its own failure, as by giving up, guards nothing more.
        influence.states |= guarded | _controlled_by(graph, influence.states - guarded)
        influence.variables.update(*(graph.facts[id].writes for id in influence.states))
        if size == (len(influence.states), len(influence.variables)):
            for id in _checks(graph, influence):
                influence.states |= graph.after(id)
        if size == (len(influence.states), len(influence.variables)):
            return influence


def _controlled_by(graph: Dependence, states: set[str]) -> set[str]:
    return {each for id in states for each in graph.controlled.get(id, ())}


def _checks(graph: Dependence, influence: Influence) -> list[str]:
    """Calls that are handed the answer in any case, as `require(ok)` is, and may fail on it."""
    return [
        id
        for id in influence.states - _controlled_by(graph, influence.states)
        if isinstance(graph.states[id], Blocking)
        and any(not is_cell(name) for name in graph.facts[id].reads & influence.variables)
    ]
