"""Each member in turn is given the task, and the answers of those before it."""

from flowc.stdlib.agents.conducting import Conductor


def conduct(graph: Conductor) -> None:
    ms = graph.ask.members
    for i, m in enumerate(ms):
        graph.task(m.name, m, "prompt", "answer", ms[i + 1].name if i + 1 < len(ms) else "$done")
    graph.answer("$done", "answer")
