"""A plan is written, checked, perhaps reviewed, and run. It stays data throughout.

    start -> plan -> check -> review -> run -> conclude -> answer
              ^------'  ^------'         |
              `--------- replan <--------'

`author` says where the steps came from, and so who hears of their problems.
"""

from typing import Final

from flowc.compiler.ir.expressions import Check, Var
from flowc.compiler.ir.macros import Review
from flowc.compiler.ir.semantics.plans import MAX_STEPS, plan_type
from flowc.compiler.ir.states import Each, Edge, Fork
from flowc.compiler.ir.types import STR, Field, ListType, Record, record
from flowc.compiler.rewrites.map_items import DEFAULT_LIMIT
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.strategies.plan_steps import share_progress, step_graph
from flowc.stdlib.strategies.repertoire import Repertoire, informed_request

_DEFAULTS: Final = {"max_steps": MAX_STEPS, "replans": 2, "repairs": 3, "limit": DEFAULT_LIMIT}
_WORDS: Final = {
    "how_to_plan": """

Do not do this yet: write a plan for it, with as few steps as will do. Each step has:
- `id`: a short name of its own.
- `task`: what to do, in a sentence.
- `use`: the one tool that it uses, or null if it only needs thought.
- `arguments`: the tool's exact arguments, or null if they depend on what earlier steps find.
- `after`: the ids of the steps that must finish first. It sees their notes, and no others.

The tools:
""",
    "finished_heading": "\n\nThese steps have finished, and left these notes:\n",
    "failed_heading": "\n\nThese steps failed:\n",
    "unstarted_heading": "\n\nThese steps were not started:\n",
    "how_to_replan": "\n\nPlan only what remains. A step may come `after` a finished one.",
    "draft_heading": "\n\nYour last plan was:\n",
    "problems_heading": "\n\nIt cannot be used, so write it again. Its problems: ",
    "how_to_conclude": "\n\nNow give your final answer.",
}
_PROGRESS: Final = (
    "(finished_heading + str(list(finished.values())) if finished else '')"
    " + (failed_heading + str(setbacks) if setbacks else '')"
)


def conduct(graph: Conductor) -> None:
    repertoire = Repertoire(graph, "plan_execute")
    graph.let(**_WORDS, **{k: v for k, v in _DEFAULTS.items() if k not in graph.settings})
    graph.cells |= share_progress(graph)
    start = f"{repertoire.opening()}; replanned = 0; setbacks = []; situation = ''"
    if "plan" in graph.settings:
        graph.set("start", start, graph.edge("plan", "plan is None"), "supplied")
        graph.let(supplied=Check(value=graph.expr("plan"), type=plan_type(), subject="`plan`"))
        graph.set("supplied", "steps = supplied; author = 'caller'", "check")
    else:
        graph.set("start", start, "plan")
    _add_planning(graph, repertoire)
    _add_checking(graph, repertoire)
    if "review_plan" in graph.settings:
        _add_review(graph, repertoire)
    _add_running(graph, repertoire)
    concluding = f"prompt + {_PROGRESS} + how_to_conclude"
    graph.add("conclude", informed_request(graph, concluding, graph.ask.output, "result"), "answer")
    graph.answer("answer", "result")


def _add_planning(graph: Conductor, repertoire: Repertoire) -> None:
    graph.set("plan", "author = 'model'; sent_back = 0; feedback = ''", "plan.write")
    request = "prompt + how_to_plan + str(tools) + constraints + situation + feedback"
    wanted = record(plan=plan_type(repertoire.choice))
    graph.add("plan.write", informed_request(graph, request, wanted, "written"), "plan.take")
    graph.set("plan.take", "steps = written.plan", "check")
    graph.set(
        "plan.repair",
        "feedback = draft_heading + str(steps) + problems_heading + summary; sent_back += 1",
        "plan.write",
    )
    graph.fail(
        "plan.invalid",
        "{'kind': 'InvalidOutput', 'message':"
        " f'the model gave no usable plan in {sent_back + 1} tries: {summary}'}",
        blames_last=True,
    )


def _add_checking(graph: Conductor, repertoire: Repertoire) -> None:
    graph.let(usable=repertoire.names)
    finding = "problems = plan_problems(steps, usable, list(finished), max_steps)"
    if repertoire.may_withhold:
        denied = "for it in steps if it.use and it.use in withheld"
        finding += f" + [f'step `{{it.id}}`: {{withheld[it.use]}}' {denied}]"
    if "required" in graph.settings:
        left_out = "for name in unheard if name not in [it.use for it in steps]"
        finding += f" + [f'no step uses `{{name}}`, which is required' {left_out}]"
    graph.set("check", finding, graph.edge("check.refuse", "problems"), "check.arguments")
    exact = graph.expr("[it for it in steps if it.use and it.arguments is not None]")
    each = Each(target="step", items=exact, graph=_vetting(repertoire))
    graph.add("check.arguments", Fork(each=each, into="found"), "check.done")
    sound: list[Edge | str] = ["run"]
    if is_reviewed := "review_plan" in graph.settings:
        sound.insert(0, graph.edge("review", "review_plan and author != 'reviewer'"))
    graph.set(
        "check.done", "problems = sum(found, [])", graph.edge("check.refuse", "problems"), *sound
    )

    hearers = [graph.edge("review.again", "author == 'reviewer'")] if is_reviewed else []
    if "plan" in graph.settings:
        hearers.append(graph.edge("supplied.invalid", "author == 'caller'"))
        error = "{'kind': 'Invalid', 'message': '`plan` cannot be used: ' + summary}"
        graph.fail("supplied.invalid", error)
    repair = graph.edge(
        "plan.repair", "sent_back < repairs", cap=graph.cap("repairs", "repairs", "plan")
    )
    graph.set("check.refuse", "summary = '; '.join(problems)", *hearers, repair, "plan.invalid")


def _vetting(repertoire: Repertoire) -> str:
    """A graph that lists the problems with the arguments of `step`."""
    graph = Sketch()
    graph.add("vet", repertoire.rehearsal(graph, "step.use", "step.arguments", "vetted"), "report")
    problem = "f'step `{step.id}`: ' + vetted.text.removeprefix('Invalid: ')"
    graph.end("report", f"[{problem}] if vetted.failed else []")
    return repertoire.define("check", graph)


def _add_review(graph: Conductor, repertoire: Repertoire) -> None:
    # What is shown is what will run, and a value sent for a bound argument would not.
    unbound = "it.arguments and {k: v for k, v in it.arguments.items() if k not in bind}"
    shown = f"[it | {{'arguments': {unbound}}} for it in steps]"
    graph.set("review", f"shown = {{'plan': {shown}}}", "review.ask")
    graph.set("review.again", "shown = {'problems': problems, 'plan': steps}", "review.ask")
    fields = {
        "plan": Field(type=plan_type(repertoire.choice)),
        "problems": Field(type=ListType(item=STR), required=False),
    }
    review = Review(value=Var(name="shown"), type=Record(fields=fields), into="reviewed")
    graph.add("review.ask", review, "review.take")
    graph.set("review.take", "steps = reviewed.plan; author = 'reviewer'", "check")


def _add_running(graph: Conductor, repertoire: Repertoire) -> None:
    each = Each(target="step", items=Var(name="steps"), graph=step_graph(graph, repertoire))
    graph.add(
        "run", Fork(each=each, caps=(graph.cap("steps", "max_steps", since="run"),)), "run.done"
    )
    graph.set(
        "run.done",
        "",
        graph.edge("conclude", "not failed"),
        graph.edge("replan", "replanned < replans", cap=graph.cap("replans", "replans")),
        "replan.limit",
    )
    unstarted = "[it for it in steps if it.id not in list(finished) + [f.id for f in failed]]"
    graph.set(
        "replan",
        f"unstarted = {unstarted}; setbacks += failed; failed = []; replanned += 1;"
        f" situation = {_PROGRESS} + (unstarted_heading + str(unstarted) if unstarted else '')"
        " + how_to_replan",
        "plan",
    )
    graph.fail(
        "replan.limit",
        "{'kind': 'Limit', 'message': f'step `{failed[0].id}` failed, and no replan is left"
        " (replans={replans}): {failed[0].error}'}",
    )
