"""Which graphs a state runs, and which graphs can be reached from one."""

from collections.abc import Callable, Iterator

from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.states import Blocking


def graphs_of(state: State) -> list[str]:
    names: list[str | None] = []
    match state.kind:
        case "set" | "end":
            return []
        case "call":
            names = [state.graph]
        case "fork" if state.each:
            names = [state.each.graph]
        case "fork" | "parallel":
            names = [branch.graph for branch in state.branches]
        case "map" | "reduce":
            names = [state.each.graph]
        case "race":
            names = [entrant.graph for entrant in state.entrants]
        case "for" | "undo":
            names = [state.body]
        case "loop":
            names = [state.body, state.until]
        case "machine":
            names = [*state.states.values()]
        case "try":
            names = [state.body, state.catch, state.final]
        case "ask":
            names = [callee.body for callee in (*state.tools, *state.members)]
            names += (*state.aids.values(), state.conductor, *state.screens.values())
    if isinstance(state, Blocking) and state.options:
        names.append(state.options.fallback)
        if contract := state.options.guardrails:
            names += (body for guardrail in contract.guardrails for body in guardrail.bodies)
    return [name for name in names if name is not None]


def reachable(
    module: Module, *roots: str, enter: Callable[[Graph], bool] = lambda _: True
) -> Iterator[str]:
    """The roots and the graphs below them that `enter` admits, depth first, each once."""
    seen: set[str] = set()
    stack = list(reversed(roots))
    while stack:
        if (name := stack.pop()) in seen:
            continue
        seen.add(name)
        yield name
        below = [g for state in module.graphs[name].states.values() for g in graphs_of(state)]
        stack += (g for g in reversed(below) if enter(module.graphs[g]))
