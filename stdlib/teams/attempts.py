"""One attempt at a delegation, which leaves a record of how it began and how it ended.

clock -> started -> member -> completed -> return
            `-> refuse  |--> judge -> failed -> raise
                        `--> cancelled -> unwind
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, Final

from flowc.compiler.ir.effects import EMIT_EFFECT, NOW_EFFECT
from flowc.compiler.ir.macros import AgentTool, Ask
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.states import ERROR, UNWIND, Blocking, Call, Cap, Edge, Effect, End
from flowc.compiler.rewrites.sites import Site
from flowc.compiler.rewrites.sketch import Sketch

_TURNED_AWAY: Final = (
    "error.get('stopped_at_gate') in callees or error.kind == 'Rejected'"
    " and any([error.message.startswith(f'the call of {it} was rejected') for it in callees])"
)
"""The member never began: a governor, a hook or a person said no to the call itself."""


def request_of(sender: str, member: str) -> str:
    """Source for a request, from the tool's `arguments`."""
    return f"{{'sender': {sender!r}, 'member': {member!r}, 'task': arguments.task}}"


def call_of(graph: Sketch, attempt: str, given: str) -> Call:
    """The attempt reads `request` and `refusal`. Its error says whether it was `refused`."""
    arguments = graph.expr(f"{{'arguments': {given}}}")
    return Call(graph=attempt, scope="nested", arguments=arguments, into="output")


def attempt_of(site: Site[Any], member: AgentTool, body: Graph, caps: tuple[Cap, ...] = ()) -> str:
    graph = Sketch()
    graph.let(callees=sorted({member.name, *_callees_in(body)}))
    record = partial(_add_record, graph)
    _add_start(graph, graph.edge("refuse", "refusal"), "member")
    graph.add(
        "member",
        Call(graph=member.body, scope="nested", into="output", caps=caps),
        "completed",
        Edge(on=ERROR, into="error", to="judge"),
        Edge(on=UNWIND, into="ending", to="cancelled"),
    )
    record("completed", "'status': 'completed', 'output': output", "return")
    graph.end("return", "output")

    graph.set(
        "refuse", "error = {'kind': 'Constraint', 'message': refusal, 'refused': True}", "failed"
    )
    graph.set("judge", f"error |= {{'refused': {_TURNED_AWAY}}}", "failed")
    status = "'refused' if error.refused else 'failed'"
    record("failed", f"'status': {status}, 'error': f'{{error.kind}}: {{error.message}}'", "raise")
    graph.fail("raise", "error")

    record("cancelled", "'status': 'cancelled'", "unwind")
    graph.add("unwind", End(outcome=UNWIND, value=graph.expr("ending")))
    return site.define(f"{member.body}/attempt", Graph(states=graph.states))


def stray_attempt_of(site: Site[Any], sender: str) -> str:
    """Records the `call` of a tool that the sender lacks, if it was meant as a delegation."""
    graph = Sketch()
    graph.let(sender=sender)
    graph.set("route", "", graph.edge("request", "'task' in call.arguments"), "return")
    graph.set(
        "request",
        "request = {'sender': sender, 'member': call.name, 'task': str(call.arguments.task)};"
        "whom = 'itself' if call.name == sender else f'{call.name}, who is not in its team'",
        "clock",
    )
    _add_start(graph, "failed")
    refusal = "f'Constraint: {sender} cannot delegate to {whom}'"
    _add_record(graph, "failed", f"'status': 'refused', 'error': {refusal}", "return")
    graph.add("return", End())
    return site.define(f"delegate:{sender}/stray", Graph(states=graph.states))


def _add_start(graph: Sketch, *edges: Edge | str) -> None:
    graph.add("clock", Effect(function=NOW_EFFECT, into="began_at"), "started")
    _add_record(graph, "started", "'status': 'running'", *edges)


def _add_record(graph: Sketch, id: str, fields: str, *edges: Edge | str) -> None:
    """Shielded, so that whatever has started is seen to end."""
    told = f"'name': 'delegation {id}', 'value': request | {{{fields}}}, 'began_at': began_at"
    note = Effect(function=EMIT_EFFECT, arguments=graph.expr(f"{{{told}}}"), shielded=True)
    graph.add(id, note, *edges)


def _callees_in(body: Graph) -> Iterator[str]:
    """A member may be listed under another name than it was declared with."""
    for step in body.states.values():
        if isinstance(step, Ask | Effect):
            yield step.agent if isinstance(step, Ask) else step.function
        if isinstance(step, Call):
            yield step.graph
        if isinstance(step, Blocking) and step.options and step.options.approve:
            yield step.options.approve.callee
