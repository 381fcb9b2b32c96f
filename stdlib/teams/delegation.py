"""A manager's members become its tools, each behind the manager's constraints.

request -> admit -> attempt -> answered | failed | refunded
             |`---> refuse
             `----> queue, for the work that runs beside the conversation
"""

from typing import Final

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph, Module
from flowc.compiler.ir.states import ERROR, Call, Each, Edge, End, Fork
from flowc.compiler.ir.types import BOOL, STR, DictType, Exactly, Field, Record, union
from flowc.compiler.rewrites.map_items import DEFAULT_LIMIT
from flowc.compiler.rewrites.sites import Site, expand
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.dispatch import ON_UNKNOWN
from flowc.stdlib.teams.attempts import attempt_of, call_of, request_of, stray_attempt_of
from flowc.stdlib.teams.constraints import Constraints, caps_on
from flowc.stdlib.teams.delegating import BACKGROUND_CELLS, IS_MANAGER

_BRIEF: Final = {
    "priority": Field(type=union(*(Exactly(value=it) for it in ("low", "normal", "high")))),
    "scope": Field(type=STR, doc="What the task does and does not cover"),
    "metadata": Field(type=DictType(item=STR), doc="Labels, such as the number of a ticket"),
}
_WAIT: Final = Field(type=BOOL, doc="false to work on meanwhile, and be given the result later")
_BRIEFED: Final = (
    "request.task + ''.join("
    "[f'\\n\\n{key.capitalize()}: {request[key]}' for key in brief if key in request])"
)
_QUEUED: Final = "{member} is working on it, as background task {number}. You will get the result."
_REPORT: Final = "Background task {job.number}, which you set {job.request.member}, "


def wire_delegations(module: Module) -> Module:
    return expand(module, Ask, "delegation", _write, lambda ask: ask.members)


def _write(site: Site[Ask]) -> None:
    ask = site.state
    names = {member.name for member in ask.members}
    tools = [tool for tool in ask.tools if tool.name not in names]
    tools += (tool_of(site, member) for member in ask.members)
    settings = ask.settings | {IS_MANAGER: Const(value=True)}
    aids = ask.aids | {ON_UNKNOWN: stray_attempt_of(site, ask.agent)}
    if any(_may_detach(ask, member) for member in ask.members):
        aids["beside"] = _background_work(site)
    site.add(site.id, ask.but(tools=tuple(tools), members=(), settings=settings, aids=aids))


def _may_detach(ask: Ask, member: AgentTool) -> bool:
    """A planner has no turns at which to be told a result."""
    has_turns = ask.constant("strategy") not in ("plan_execute", "dynamic")
    return bool(ask.constant("background_tasks")) and has_turns and not member.sequential


def tool_of(site: Site[Ask], member: AgentTool) -> AgentTool:
    ask, graph = site.state, Sketch()
    constraints, attempt = Constraints(graph, ask, member.name), _attempt(site, graph, member)
    request = request_of(ask.agent, member.name)
    offered: dict[str, Field] = {}
    if ask.constant("briefs"):
        request += " | {key: arguments[key] for key in brief if arguments.get(key)}"
        offered |= _BRIEF

    graph.set("request", f"request = {request}", "admit")
    if _may_detach(ask, member):
        offered["wait"] = _WAIT
        constraints.add_admission("choose", refused="attempt")
        _add_queueing(graph, constraints)
    else:
        constraints.add_admission("attempt", refused="attempt")

    def failing(to: str, when: str | None = None) -> Edge:
        return graph.edge(to, when).but(on=ERROR, into="error")

    failures = (
        failing("raise", "refusal"),
        failing("refunded", "error.get('refused')"),
        failing("failed"),
    )
    graph.add("attempt", attempt, "answered", *failures)
    graph.set("answered", "; ".join(constraints.spending() + constraints.answering()), "return")
    graph.end("return", "output")
    graph.set("refunded", "; ".join(constraints.refunding("claimed")), "raise")
    graph.set("failed", "; ".join(constraints.spending()), "raise")
    graph.fail("raise", "error")

    optional = {name: field.but(required=False) for name, field in offered.items()}
    return member.but(
        parameters=Record(fields=member.parameters.fields | optional),
        body=site.define(f"delegate:{ask.agent}:{member.name}", Graph(states=graph.states)),
    )


def _attempt(site: Site[Ask], graph: Sketch, member: AgentTool) -> Call:
    graph.let(brief=list(_BRIEF))
    task = _BRIEFED if site.state.constant("briefs") else "request.task"
    caps = caps_on(site.state, member.name)
    attempt = attempt_of(site, member, site.module.graphs[member.body], caps)
    return call_of(graph, attempt, f"{{'task': {task}}}")


def _add_queueing(graph: Sketch, constraints: Constraints) -> None:
    graph.let(**BACKGROUND_CELLS)
    graph.set("choose", "", graph.edge("queue", "arguments.get('wait') is False"), "attempt")
    queueing = "number = len(jobs) + 1; jobs += [{'number': number, 'request': request}]"
    graph.set("queue", "; ".join([queueing, *constraints.spending()]), "queued")
    graph.end("queued", f"f{_QUEUED!r}")


def _background_work(site: Site[Ask]) -> str:
    """It takes each job as it is queued, for as long as the conversation lasts."""
    ask, graph = site.state, Sketch()
    members = [member for member in ask.members if _may_detach(ask, member)]
    graph.let(**BACKGROUND_CELLS)
    routes = [graph.edge(f"{it.name}.attempt", f"request.member == {it.name!r}") for it in members]
    graph.set("route", "request = job.request; refusal = None", *routes[:-1], routes[-1].to)
    for member in members:
        constraints, name = Constraints(graph, ask, member.name), member.name
        refused = graph.edge(f"{name}.refunded", "error.get('refused')").but(on=ERROR, into="error")
        failed = Edge(on=ERROR, into="error", to="failed")
        graph.add(
            f"{name}.attempt", _attempt(site, graph, member), f"{name}.answered", refused, failed
        )
        graph.set(f"{name}.answered", "; ".join(constraints.answering()), "answered")
        graph.set(
            f"{name}.refunded", "; ".join(constraints.refunding("claimed", "spent")), "failed"
        )
    graph.set("answered", f"reports += [f'{_REPORT}is done:\\n{{output}}']", "end")
    graph.set(
        "failed", f"reports += [f'{_REPORT}failed: {{error.kind}}: {{error.message}}']", "end"
    )
    graph.add("end", End())

    job = site.define(f"background:{ask.agent}/job", Graph(states=graph.states))
    each = Each(target="job", items=BACKGROUND_CELLS["jobs"], graph=job)
    # The call that queues a job might have done it instead, and so has been counted as doing it.
    counted = graph.cap("jobs not counted where they were queued", "0")
    work = Fork(each=each, until=Const(value=False), limit=DEFAULT_LIMIT, caps=(counted,))
    return site.define(f"background:{ask.agent}", Graph(states={"work": work}))
