"""One step of a plan. All start at once, and each waits for no more than its own turn.

    await -> begin -> call | delegate | use.TOOL | think -> done | fail

A step reaches only what it names: a model that works on it is offered that one tool.
"""

from typing import Final

from flowc.compiler.ir.expressions import Const, Expr, Var
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import ERROR, Wait
from flowc.compiler.ir.types import BOOL, STR, Field, Record
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.strategies.repertoire import Repertoire

_PROGRESS: Final[dict[str, Json]] = {"finished": {}, "failed": [], "running": []}
_WORDS: Final = {
    "goal_heading": "\n\nDo only that. It is one step of a plan, whose goal is:\n",
    "notes_heading": "\n\nThe notes of the steps before it:\n",
}
_REPORT: Final = Record(
    fields={
        "notes": Field(type=STR, doc="All that later steps need to know, or what went wrong"),
        "done": Field(type=BOOL, doc="False if the step could not be done"),
    }
)


def share_progress(sketch: Sketch) -> dict[str, Expr]:
    """Lets the sketch name the cells that the steps share. Returns their first values."""
    sketch.let(**{name: Var(name=f"@plan.{name}") for name in _PROGRESS})
    return {f"@plan.{name}": Const(value=first) for name, first in _PROGRESS.items()}


def step_graph(agent: Conductor, repertoire: Repertoire) -> str:
    """It finds its part of the plan in `step`. After any failure, it does not start."""
    graph, ask = Sketch(), agent.ask
    share_progress(graph)
    graph.let(**_WORDS, limit=agent.expr("limit"))
    has_room = "len(running) < limit"
    if alone := [it.name for it in (*ask.tools, *ask.members) if it.sequential]:
        graph.let(alone=alone)
        has_room += " and not (running and any([it.use in alone for it in running + [step]]))"
    turn = graph.expr(f"bool(failed) or all([id in finished for id in step.after]) and {has_room}")
    graph.add("await", Wait(until="condition", subject=turn), graph.edge("end", "failed"), "begin")

    graph.let(member_names=[member.name for member in ask.members])
    graph.set(
        "begin",
        "running += [step]; earlier = [finished[id] for id in step.after]; brief = step.task"
        " + goal_heading + prompt + (notes_heading + str(earlier) if earlier else '')",
        graph.edge("call", "step.use and step.arguments is not None"),
        *([graph.edge("delegate", "step.use in member_names")] if ask.members else []),
        *(graph.edge(f"use.{tool.name}", f"step.use == {tool.name!r}") for tool in ask.tools),
        "think",
    )
    graph.add("call", repertoire.call(graph, "step.use", "step.arguments", "called"), "called")
    if ask.members:
        delegate = repertoire.call(graph, "step.use", "{'task': brief}", "called")
        graph.add("delegate", delegate, "called")
    graph.set("called", "notes = called.text", graph.edge("fail", "called.failed"), "done")
    _add_model_steps(graph, agent)

    leave = "running = [it for it in running if it.id != step.id]"
    entry = "{'id': step.id, 'task': step.task, 'notes': notes}"
    graph.set("done", f"finished = finished | {{step.id: {entry}}}; {leave}", "end")
    graph.set("fail", f"failed += [step | {{'error': notes}}]; {leave}", "end")
    graph.end("end", "None")
    return repertoire.define("step", graph)


def _add_model_steps(graph: Sketch, agent: Conductor) -> None:
    given = "{'prompt': brief, 'attach': attach, 'bind': bind}"
    # No other plan could be paid for either.
    raised = graph.edge("raised", "error.kind != 'Budget'").but(on=ERROR, into="error")
    for tool in agent.ask.tools:
        work = agent.own_request(given, _REPORT, "report").but(tools=(tool,))
        graph.add(f"use.{tool.name}", work, "reported", raised)
    if agent.ask.tools:
        graph.set("reported", "notes = report.notes", graph.edge("done", "report.done"), "fail")
    graph.add("think", agent.own_request(given, STR, "notes"), "done", raised)
    graph.set("raised", "notes = f'{error.kind}: {error.message}'", "fail")
