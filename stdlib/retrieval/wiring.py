"""The stage that gives an agent with `knowledge` the passages that bear on its prompt."""

from typing import Final

from flowc.compiler.ir.effects import SEARCH_EFFECT
from flowc.compiler.ir.expressions import Const, Fits
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import Call, Effect
from flowc.compiler.ir.types import ANY, ListType
from flowc.compiler.rewrites.sketch import Sketch
from flowc.stdlib.agents.stages import Conversation, Stage


def _sources_of(agent: Conversation) -> list[dict[str, Json]]:
    listed = agent.settings.get("knowledge")
    return listed.value if isinstance(listed, Const) else []


def _write(agent: Conversation, then: str) -> None:
    sources = _sources_of(agent)
    ids = ["retrieve", *(f"retrieve.{at}" for at in range(2, len(sources) + 1)), "retrieve.add"]
    for at, source in enumerate(sources):
        # By way of the index's own graph, so that one mock answers for every use of the index.
        if (graph := source["graph"]) not in agent.site.module.graphs:
            graph = agent.site.define(graph, _search(source["index"]))
        arguments = agent.expr(f"{{'query': task.prompt, 'limit': {source['limit']}}}")
        call = Call(graph=graph, arguments=arguments, into=f"retrieved_{at}")
        agent.add(ids[at], call, ids[at + 1])

    hits = " + ".join(f"retrieved_{at}" for at in range(len(sources)))
    context = f"[f'Source: {{hit.source}}\\n\\n{{hit.text}}' for hit in {hits}]"
    if "context" in agent.given:
        agent.let(retrieve_is_list=Fits(value=agent.expr("task.context"), type=ListType(item=ANY)))
        context += (
            " + ([] if task.get('context') is None"
            " else task.context if retrieve_is_list else [task.context])"
        )
    agent.set(ids[-1], f"task = task | {{'context': {context}}}", then)
    agent.given.add("context")


def _search(index: Json) -> Graph:
    graph = Sketch()
    graph.let(index=index)
    arguments = graph.expr("{'index': index, 'query': query, 'limit': limit}")
    graph.add("search", Effect(function=SEARCH_EFFECT, arguments=arguments, into="hits"), "return")
    graph.end("return", "hits")
    return Graph(role="flow", states=graph.states)


RETRIEVE: Final = Stage("retrieve", lambda agent: bool(_sources_of(agent)), _write)
