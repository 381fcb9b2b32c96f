"""Every member is given the task at once, and their answers are merged in the members' order."""

from typing import Final

from flowc.compiler.ir.expressions import Const
from flowc.compiler.ir.macros import AgentTool
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.states import Branch, Fork
from flowc.compiler.ir.types import STR
from flowc.compiler.rewrites.map_items import DEFAULT_LIMIT
from flowc.stdlib.agents.conducting import Conductor
from flowc.stdlib.teams.answers import shown

_MERGE: Final = "\n\nMerge these answers into one answer to the task."
_ANSWERS: Final = "[it.answer for it in given]"
_SHOWN: Final = f"''.join([{shown('it.member', 'it.answer')} for it in given])"
_JOINED: Final = "'\\n\\n'.join(['## ' + it.member + '\\n\\n' + str(it.answer) for it in given])"


def conduct(graph: Conductor) -> None:
    ask = graph.ask
    limit = graph.settings.get("limit", DEFAULT_LIMIT)
    fork = Fork(
        branches=tuple(_branch(graph, member) for member in ask.members),
        limit=Const(value=1) if any(member.sequential for member in ask.members) else limit,
    )
    if ask.constant("on_error") == "skip":
        _add_skipping(graph, fork)
    else:
        graph.add("members", fork.but(into="given"), "merge")
    if not (merge := ask.aids.get("merge")):
        return graph.answer("merge", _JOINED if ask.output == STR else _ANSWERS)
    graph.let(request=_MERGE)
    known = f"'answers': {_ANSWERS}, 'task': prompt, 'members': [it.member for it in given]"
    arguments = f"{{{known}, 'brief': prompt + {_SHOWN} + request}}"
    graph.call("merge", merge, arguments, "merged", "answer")
    return graph.answer("answer", "merged")


def _branch(graph: Conductor, member: AgentTool) -> Branch:
    branch = Conductor(graph.site)
    branch.task(member.name, member, "prompt", "answer", f"{member.name}.done")
    branch.end(f"{member.name}.done", f"{{'member': {member.name!r}, 'answer': answer}}")
    name = graph.site.define(f"{graph.ask.agent}/{member.name}", Graph(states=branch.states))
    return Branch(name=member.name, graph=name)


def _add_skipping(graph: Conductor, fork: Fork) -> None:
    """As `map` does, it fails if no member answers, or if more than `max_failures` do not."""
    most = graph.settings.get("max_failures")
    too_many = "not outcome.values" + (" or len(outcome.errors) > max_failures" if most else "")
    graph.add(
        "members",
        fork.but(collect=True, max_failures=most, into="outcome"),
        graph.edge("failed", too_many),
        graph.edge("warn", "outcome.errors"),
        "keep",
    )
    graph.let(team=graph.ask.agent, first=graph.expr("outcome.errors[0]"))
    graph.fail(
        "failed",
        "{'kind': 'Parallel', 'errors': outcome.errors, 'message': f'{len(outcome.errors)} of the"
        " members of `{team}` failed, first with {first.kind}: {first.message}'}",
    )
    graph.let(names=[member.name for member in graph.ask.members])
    absent = "[name for name in names if name not in [it.member for it in outcome.values]]"
    skipped = "f'`{team}` went on without `{name}`: {e.kind}: {e.message}'"
    graph.warn("warn", f"[{skipped} for name, e in zip({absent}, outcome.errors)]", "keep")
    graph.set("keep", "given = outcome.values", "merge")
