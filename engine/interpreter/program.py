"""A module, made ready to run: every expression becomes a closure, once."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from flowc.compiler.ir.expressions import Const, Expr, ListOf
from flowc.compiler.ir.module import CoreState, Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.evaluate import build
from flowc.compiler.ir.semantics.scope import Evaluator
from flowc.compiler.ir.semantics.targets import Binder, build_binder
from flowc.compiler.ir.states import OK, Blocking, Call, Effect, End, Fork, Set, Wait
from flowc.engine.interpreter.assignments import Action, build_assignment

NOTHING = Const(value=None)
_nothing = build(NOTHING, {})


@dataclass(slots=True)
class Route:
    to: Step
    when: Evaluator | None
    into: str | None
    again: bool
    note: Evaluator | None
    index: int
    """Its place among its state's edges."""


@dataclass(slots=True, eq=False)
class Step:
    """A state, with its expressions built and its edges resolved."""

    id: str
    state: CoreState
    evaluate: Evaluator
    """Gives the value that the state starts from."""
    assignments: tuple[Action, ...] = ()
    routes: dict[str, list[Route]] = field(default_factory=dict, repr=False)
    next: Step | None = field(default=None, repr=False)
    """Where `ok` leads, if its edge has nothing to test or to do."""
    into: str | None = None
    timeout: Evaluator | None = None
    check: Callable[[Json], Json] | None = None
    """For a `wait`: checks what arrives."""
    bind: Binder | None = None
    """For a `fork` over items: gives a child its item."""

    @property
    def name(self) -> str:
        """The step that the author wrote."""
        return self.state.step or self.id


@dataclass(slots=True)
class Routine:
    """A graph, built."""

    name: str
    start: Step
    steps: dict[str, Step]
    cells: dict[str, Evaluator]
    title: str | None


class Program:
    """Holds no run's state, so every run of a module can share it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._routines: dict[str, Routine] = {}
        self._input_checks: dict[str, Callable[[Json], Json]] = {}

    @cached_property
    def text(self) -> bytes:
        return self.module.model_dump_json().encode()

    @cached_property
    def digest(self) -> str:
        """Unlike the module's hash this covers positions, which a run's errors must keep."""
        return hashlib.sha256(self.text).hexdigest()

    def input_check(self, flow: str) -> Callable[[Json], Json]:
        if flow not in self._input_checks:
            parameters = self.module.flows[flow].parameters
            self._input_checks[flow] = build_check(parameters, self.module.types, "the input")
        return self._input_checks[flow]

    def routine(self, name: str) -> Routine:
        if name not in self._routines:
            self._routines[name] = self._build_routine(name)
        return self._routines[name]

    def _build_routine(self, name: str) -> Routine:
        graph = self.module.graphs[name]
        steps = {
            id: self._build_step(id, cast(CoreState, state)) for id, state in graph.states.items()
        }
        for step in steps.values():
            for index, edge in enumerate(step.state.edges):
                when = self._build(edge.when) if edge.when else None
                note = self._build(edge.note) if edge.note else None
                route = Route(steps[edge.to], when, edge.into, edge.again, note, index)
                step.routes.setdefault(edge.on, []).append(route)
            for first in step.routes.get(OK, ())[:1]:
                step.next = None if first.when or first.into or first.again else first.to
        cells = {cell: self._build(first) for cell, first in graph.cells.items()}
        return Routine(name, steps[graph.start], steps, cells, graph.title)

    def _build_step(self, id: str, state: CoreState) -> Step:
        types = self.module.types
        match state:
            case Set():
                actions = tuple(build_assignment(each, types) for each in state.assignments)
                step = Step(id, state, _nothing, actions)
            case End():
                step = Step(id, state, self._build(state.value))
            case Effect() | Call():
                step = Step(id, state, self._build(state.arguments))
            case Wait():
                check = build_check(state.type, types, f"the {state.until}")
                step = Step(id, state, self._build(state.subject), check=check)
            case Fork():
                items = state.each.items if state.each else None
                is_closed = state.until or Const(value=True)
                terms = (items, is_closed, state.limit, state.first, state.max_failures)
                listed = ListOf(items=tuple(term or NOTHING for term in terms))
                step = Step(id, state, self._build(listed))
                step.bind = build_binder(state.each.target) if state.each else None
        if isinstance(state, Blocking):
            step.into = state.into
            step.timeout = self._build(state.timeout) if state.timeout else None
        return step

    def _build(self, expression: Expr | None) -> Evaluator:
        return build(expression or NOTHING, self.module.types)
