"""Draws what lies behind an agent's own box: its team, its strategy and its fallback agent."""

from collections.abc import Callable
from typing import TypeAlias

from flowc.compiler.ir.expressions import Const, ListOf
from flowc.compiler.ir.macros import Ask
from flowc.compiler.ir.module import Graph, Module, State
from flowc.compiler.ir.states import Blocking
from flowc.compiler.printers.captions import Captioner, line
from flowc.compiler.printers.picture import Caption, Cluster, Look
from flowc.compiler.printers.sketch import ELSE, Sketch

DrawMember: TypeAlias = Callable[[str, Cluster, str], str]
"""Draws the member with a body of that name, wired to a way out, and gives its box."""

_PICKERS = {
    "round_robin": (Look.CHOICE, "in order"),
    "random": (Look.CHOICE, "at random"),
    "manual": (Look.WAIT, "a person picks"),
}


def step_of(member: Graph) -> State:
    """The call that a member's body makes. Its other states prepare it, or check its value."""
    calls = [state for state in member.states.values() if isinstance(state, Blocking)]
    return calls[-1] if calls else member.states[member.start]


def is_coordinated(ask: Ask) -> bool:
    """Whether it has more to show than one box. Once it has a conductor, that holds the rest."""
    strategy = ask.constant("strategy") or "react"
    return ask.conductor is None and bool(ask.members or ask.aids or strategy != "react")


class TeamDrawing:
    """Each method wires a way from `head` to `done`."""

    def __init__(
        self, module: Module, sketch: Sketch, ask: Ask, cluster: Cluster, member: DrawMember
    ) -> None:
        self.module = module
        self.sketch = sketch
        self.ask = ask
        self.cluster = cluster
        self.member = member
        self.wire = sketch.wire

    def draw(self, head: str, done: str) -> None:
        match self.ask.constant("team"):
            case "sequential":
                self._sequential(head, done)
            case "parallel":
                self._parallel(head, done)
            case "router":
                self._router(head, done)
            case "triage":
                self._triage(head, done)
            case "handoff" | "swarm":
                self._handoffs(head, done)
            case "round_robin" | "random" | "manual":
                self._turns(head, done)
            case _:
                self._strategy(head, done)
        if successor := self.ask.aids.get("fallback_agent"):
            self.wire(head, self.member(successor, self.cluster, done), "fallback_agent", True)

    def _sequential(self, head: str, done: str) -> None:
        *earlier, last = self.ask.members
        source, label = head, ""
        for member in earlier:
            answered = self.sketch.junction()
            self.wire(source, self.member(member.body, self.cluster, answered), label)
            source = answered
            if "gate" in self.ask.aids:
                source, label = self._box(Look.CHOICE, "gate"), self._phrase("gate")
                self.wire(answered, source)
                self.wire(source, done, ELSE)
        self.wire(source, self.member(last.body, self.cluster, done), label)

    def _parallel(self, head: str, done: str) -> None:
        answered = self.sketch.junction()
        self._fan_out(head, answered)
        merge = self._aid("merge") or self._box(Look.VALUE, "join")
        self.wire(answered, merge)
        self.wire(merge, done)

    def _router(self, head: str, done: str) -> None:
        router = self._aid("router") or self._box(Look.CHOICE, "pick one")
        self.wire(head, router)
        self._fan_out(router, done)

    def _triage(self, head: str, done: str) -> None:
        own_routes = [{"name": it.name, "target": it.name} for it in self.ask.members]
        routes = self.ask.constant("routes") or own_routes
        chosen, default = self.ask.constant("escalate_to"), self.ask.constant("default")
        tiers = []
        if any(route.get("keywords") for route in routes):
            tiers.append((Look.VALUE, "keywords", "match", "no match"))
        if chosen is None or "model" in chosen:
            tiers.append((Look.AGENT, "model", "sure", "unsure"))
        if chosen is None or "person" in chosen:
            tiers.append((Look.WAIT, "person", "", ""))
        else:
            tiers.append((Look.VALUE, f"default: {default}", "", ""))
        source, label, routed = head, "", self.sketch.junction()
        for look, title, sure, unsure in tiers:
            self.wire(source, tier := self._box(look, title), label)
            self.wire(tier, routed, sure)
            source, label = tier, unsure
        self.wire(routed, choice := self._box(Look.CHOICE, "route"))
        for member in self.ask.members:
            if names := [route["name"] for route in routes if route["target"] == member.name]:
                box = self.member(member.body, self.cluster, done)
                self.wire(choice, box, line(", ".join(names)))

    def _handoffs(self, head: str, done: str) -> None:
        members = self.ask.members
        boxes = {it.name: self.member(it.body, self.cluster, done) for it in members}
        self.wire(head, boxes[members[0].name])
        for giver in members:
            step = step_of(self.module.graphs[giver.body])
            takers = step.constant("transfers") if isinstance(step, Ask) else None
            for taker in takers or ():
                self.wire(boxes[giver.name], boxes[taker], "transfer")

    def _turns(self, head: str, done: str) -> None:
        kind, has_until = self.ask.constant("team"), "until" in self.ask.aids
        self.wire(head, pick := self._box(*_PICKERS[kind]))
        spoken, over = self.sketch.junction(), self.sketch.junction()
        for place, member in enumerate(self.ask.members, 1):
            box = self.member(member.body, self.cluster, spoken)
            self.wire(pick, box, str(place) if kind == "round_robin" else "")
        if has_until:
            self.wire(spoken, test := self._box(Look.CHOICE, "until"))
            self.wire(test, over, self._phrase("until"))
            self.wire(test, pick, "again")
        else:
            self.wire(spoken, pick)
        if kind == "manual":
            self.wire(pick, over, "end")
        if (self.ask.constant("on_max") or ("fail" if has_until else "stop")) == "stop":
            self.wire(pick, over, "at max")
        if merge := self._aid("merge"):
            self.wire(merge, done)
        self.wire(over, merge or done)

    def _strategy(self, head: str, done: str) -> None:
        match self.ask.constant("strategy"):
            case "plan_execute":
                return self._plan(head, done)
            case "dynamic":
                return self._decide(head, done)
            case "reflexion":
                return self._start_again(head, done)
            case "respact":
                self.wire(head, person := self._box(Look.WAIT, "ask_person"))
                self.wire(person, head)
            case "reflact":
                critique = self._box(Look.AGENT, "critique")
                self.wire(head, critique, "a call fails or repeats", True)
                self.wire(critique, head, "go on")
        self._fan_out(head, head)
        return self.wire(head, done)

    def _start_again(self, head: str, done: str) -> None:
        self._fan_out(head, head)
        judge = self._box(Look.CHOICE, "judge") if "judge" in self.ask.aids else None
        critique = self._box(Look.AGENT, "critique")
        self.wire(head, judge or done)
        if judge:
            self.wire(judge, done, self._phrase("judge"))
            self.wire(judge, critique, ELSE)
        self.wire(head, critique, "on error", True)
        self.wire(critique, head, "again")

    def _plan(self, head: str, done: str) -> None:
        planner, written = self._box(Look.AGENT, "plan"), self.sketch.junction()
        self.wire(planner, written)
        given = self.ask.settings.get("plan", Const(value=None))
        if given != Const(value=None):
            self.wire(head, written, "given plan")
        if not isinstance(given, ListOf) and self.ask.constant("plan") is None:
            self.wire(head, planner)
        if self.ask.settings.get("review_plan") not in (None, Const(value=False)):
            self.wire(written, review := self._box(Look.WAIT, "review(plan)"))
            written = review
        self.wire(written, steps := self._box(Look.CONSTRUCT, "run the steps"))
        self._fan_out(steps, steps)
        if self.ask.constant("replans") != 0:
            self.wire(steps, planner, "a step fails", True)
        self.wire(steps, answer := self._box(Look.AGENT, "answer"))
        self.wire(answer, done)

    def _decide(self, head: str, done: str) -> None:
        decider = self._aid("decider") or self._box(Look.AGENT, "decide")
        self.wire(head, decider)
        if self.ask.tools:
            self.wire(decider, call := self._box(Look.TOOL, "call one tool"))
            self.wire(call, decider)
        self._fan_out(decider, decider)
        self.wire(decider, done, "answer")

    def _fan_out(self, head: str, done: str) -> None:
        for member in self.ask.members:
            self.wire(head, self.member(member.body, self.cluster, done))

    def _box(self, look: Look, title: str, *notes: str) -> str:
        return self.sketch.box(self.cluster, Caption(look, (line(title),), notes))

    def _aid(self, name: str) -> str | None:
        if name not in self.ask.aids:
            return None
        states = self.module.graphs[self.ask.aids[name]].states.values()
        look = Look.AGENT if any(isinstance(state, Ask) for state in states) else Look.VALUE
        return self._box(look, name, self._phrase(name))

    def _phrase(self, aid: str) -> str:
        return Captioner(self.module, self.module.graphs[self.ask.aids[aid]]).result()
