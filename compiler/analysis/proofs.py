"""Proves a module's policies, or finds the paths that break them."""

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import pairwise
from operator import add
from typing import TYPE_CHECKING, NamedTuple

from flowc.compiler.analysis.findings import Finding, Hop
from flowc.compiler.analysis.gates import NobodyAgrees
from flowc.compiler.analysis.knowledge import Exact
from flowc.compiler.analysis.order import NeverSucceeds, refusals_of
from flowc.compiler.analysis.routes import Premise, Search, Sighting
from flowc.compiler.checker.codes import Code
from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.models import MODEL_CELL, names_in_model
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.policies import Policy
from flowc.compiler.ir.references import graphs_of, reachable
from flowc.compiler.ir.states import Call, Effect, Position

if TYPE_CHECKING:
    from flowc.compiler.analysis.bounds import Bounds


def violations(module: Module) -> list[Finding]:
    """Of the paths that lead to one fault on one line, the first is given."""
    found: dict[tuple[str, Position | None], Finding] = {}
    for name, policy in module.policies.items():
        for finding in _Proof(module, name, policy).findings():
            found.setdefault((finding.message, finding.position), finding)
    return list(found.values())


class _AnyRun(Premise):
    cell = MODEL_CELL


class _Breach(NamedTuple):
    flow: str
    sighting: Sighting


def _start_of(flow: str) -> Hop:
    return Hop(None, f"a run starts in `{flow}`")


def _requests(bounds: "Bounds") -> Iterator[Hop]:
    """Those of the critical path, which takes one branch wherever there are several."""
    steps = [step for step in bounds.critical_path if step.kind == "model"]
    for step in steps:
        times = "any number" if step.times.why else step.times
        yield Hop(step.position, f"`{step.name}` can make {times} of them")
    if not steps or reduce(add, (step.times for step in steps)) != bounds.model_calls:
        yield Hop(None, "other branches or items can make more")


class _Proof:
    def __init__(self, module: Module, name: str, policy: Policy) -> None:
        self._module, self._name, self._policy = module, name, policy

    def findings(self) -> Iterator[Finding]:
        yield from self._ungated()
        yield from self._forbidden()
        yield from self._too_many_calls()
        yield from self._out_of_order()

    def _ungated(self) -> Iterator[Finding]:
        for tool, breach in self._calls_of(self._policy.gated, NobodyAgrees()):
            help = (
                f"give `{tool}` `approve = True`, or call it only under `if approve(...)`\n"
                "an `approve` with a condition does not count"
            )
            problem = f"can call `{tool}` without a person's yes"
            yield self._finding(Code.UNGATED, breach, problem, f"`{tool}` is called", help)

    def _out_of_order(self) -> Iterator[Finding]:
        for earlier, later in pairwise(self._policy.order):
            first = earlier[0]
            for tool, breach in self._calls_of(later, NeverSucceeds(self._module, earlier)):
                help = f"call `{first}` first on every path, and go no further if it fails"
                if first in self._module.tools and refusals_of(self._module, first):
                    help += " or gives False"
                if breach.sighting.in_agent:
                    help = (
                        "an agent calls its tools in any order; give it one flow that "
                        f"calls `{first}` and then `{tool}`"
                    )
                problem = f"can call `{tool}` before `{first}` has succeeded"
                yield self._finding(Code.OUT_OF_ORDER, breach, problem, f"`{tool}` is called", help)

    def _forbidden(self) -> Iterator[Finding]:
        policy = self._policy
        if not (policy.never_tools or policy.never_agents or policy.never_models):
            return
        for breach in self._search(_AnyRun()):
            match state := breach.sighting.state:
                case Effect(function=tool) if tool in policy.never_tools:
                    problem, last = f"can call `{tool}`", f"`{tool}` is called"
                    yield self._finding(Code.FORBIDDEN, breach, problem, last)
                case Effect() if state.function == MODEL_EFFECT and policy.never_models:
                    yield from self._forbidden_models(breach)
                case Call() if self._module.graphs[state.graph].title in policy.never_agents:
                    agent = self._module.graphs[state.graph].title
                    problem, last = f"can ask `{agent}`", f"the agent `{agent}` is asked"
                    yield self._finding(Code.FORBIDDEN, breach, problem, last)

    def _forbidden_models(self, breach: _Breach) -> Iterator[Finding]:
        banned = self._policy.never_models
        names = {
            name
            for case in breach.sighting.cell
            for name in (names_in_model(case.value) if isinstance(case, Exact) else [None])
        }
        for name in (name for name in banned if name in names):
            yield self._finding(Code.FORBIDDEN, breach, f"can ask {name}", f"{name} is asked")
        if None in names:
            problem = f"can ask a model that is chosen as it runs, which may be {banned[0]}"
            help = "give the agent a `model` that is a constant"
            yield self._finding(Code.FORBIDDEN, breach, problem, "its model is asked", help)

    def _too_many_calls(self) -> Iterator[Finding]:
        if (most := self._policy.max_model_calls) is None:
            return
        from flowc.compiler.analysis.bounds import bounds_of  # Only this needs networkx.

        for flow in self._flows:
            bounds = bounds_of(self._module, flow)
            calls = bounds.model_calls
            if calls.constant is not None and calls.constant <= most:
                continue
            place = self._policy.position
            if calls.why:
                amount, help = "any number of", [calls.why.text]
                place = calls.why.position or place
            elif calls.constant is None:
                amount = str(calls)
                help = ["that depends on values which are not known until it runs"]
                help += (f"{name}: {meaning}" for name, meaning in calls.legend.items())
            else:
                amount = str(calls)
                help = ["turns, repairs and retries count: see `max_turns`, `repairs` and `retry`"]
            problem = f"can make {amount} model requests, and may make only {most}"
            text = "\n".join([*help, *self._advice_on(flow)])
            path = (_start_of(flow), *_requests(bounds))
            yield Finding(Code.TOO_MANY_CALLS, self._message(flow, problem), path, text, place)

    def _calls_of(self, tools: tuple[str, ...], premise: Premise) -> Iterator[tuple[str, _Breach]]:
        if self._module.tools.keys().isdisjoint(tools):
            return
        for breach in self._search(premise):
            if isinstance(state := breach.sighting.state, Effect) and state.function in tools:
                yield state.function, breach

    def _search(self, premise: Premise) -> Iterator[_Breach]:
        search = Search(self._module, premise)
        for flow in self._flows:
            for sighting in search.starting_in(self._module.flows[flow].graph):
                yield _Breach(flow, sighting)

    def _finding(
        self, code: Code, breach: _Breach, problem: str, last: str, help: str | None = None
    ) -> Finding:
        flow, sighting = breach
        path = (_start_of(flow), *sighting.path(self._module), Hop(sighting.state.position, last))
        text = "\n".join(filter(None, [help, *self._advice_on(flow)]))
        return Finding(code, self._message(flow, problem), path, text or None, sighting.position)

    def _message(self, flow: str, problem: str) -> str:
        return f"`{flow}` breaks the policy `{self._name}`: it {problem}"

    def _advice_on(self, flow: str) -> Iterator[str]:
        outermost = [name for name in self._flows if name not in self._helpers]
        if flow in self._helpers and outermost and not self._policy.flows:
            yield (
                f"a run can start in `{flow}` itself; if none will, "
                f"write `flows = [{', '.join(outermost)}]` in the policy"
            )

    @cached_property
    def _flows(self) -> list[str]:
        """Helpers come last, so that a fault is shown on the longest way to it."""
        covered = filter(self._policy.covers, self._module.flows)
        return sorted(covered, key=self._helpers.__contains__)

    @cached_property
    def _helpers(self) -> set[str]:
        """The flows that another flow calls."""
        module, helpers = self._module, set()
        for name, flow in module.flows.items():
            roots = {flow.graph, name} & module.graphs.keys()
            own = reachable(module, *roots, enter=lambda graph: graph.role != "flow")
            states = (state for graph in own for state in module.graphs[graph].states.values())
            helpers |= {called for state in states for called in graphs_of(state)} - {name}
        return helpers & module.flows.keys()
