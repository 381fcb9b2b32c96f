"""The effect that searches an index: `{index, query, limit}` gives `[{text, source, score}]`."""

from collections.abc import Iterable

from flowc.compiler.ir.effects import SEARCH_EFFECT
from flowc.compiler.ir.expressions import Const, DictOf
from flowc.compiler.ir.module import Graph
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.states import Effect
from flowc.engine.effects import Invocation
from flowc.engine.stores.memory import MemoryStore
from flowc.stdlib.retrieval.index import open_index
from flowc.stdlib.retrieval.protocol import RETRIEVAL, Spec


async def search(arguments: dict[str, Json], invocation: Invocation) -> Json:
    spec, resources = arguments["index"], invocation.resources
    command = f"flowc ingest FOLDER FILE.flow --index {spec['name']}"
    index = open_index(resources, spec, f"rebuild it with `{command} --rebuild`")
    if not await index.exists():
        remedy = f"run `{command}` with the same store"
        if isinstance(resources.store, MemoryStore):
            remedy = (
                f"call `flowc.ingest` with this engine or, in a test, `mock({spec['name']}, ...)`"
            )
        raise Fault(RETRIEVAL, f"nothing has been ingested into `{spec['name']}`: {remedy}")
    return [
        {"text": hit.text, "source": hit.metadata["source"], "score": round(hit.score, 4)}
        for hit in await index.search(arguments["query"], arguments["limit"])
    ]


def searched_indexes(graphs: Iterable[Graph]) -> dict[str, Spec]:
    specs = [
        value.value
        for graph in graphs
        for state in graph.states.values()
        if isinstance(state, Effect) and state.function == SEARCH_EFFECT
        if isinstance(state.arguments, DictOf)
        for key, value in state.arguments.entries
        if key == Const(value="index") and isinstance(value, Const)
    ]
    return {spec["name"]: spec for spec in specs}
