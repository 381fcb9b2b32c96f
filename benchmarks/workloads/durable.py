"""The same loop, with each step committed before the next starts."""

from collections.abc import Iterator

from benchmarks import durability
from benchmarks.lab import Lab
from benchmarks.rows import Row, Within
from benchmarks.trials import Probe, side
from benchmarks.workloads.loop import FLOW, counted, increment


@side("flowc", counted)
async def with_flowc(probe: Probe) -> int:
    import flowc

    flow = flowc.loads(FLOW)
    async with flowc.Engine(probe.store, tools={"increment": increment}) as engine:
        await engine.arun(flow, {"steps": 1})
        with probe.timed():
            run = await engine.arun(flow, {"steps": probe.size})
        durability.require_durable(probe.store)
    return run.output


@side("SQLite", counted)
def bare_commits(probe: Probe) -> int:
    with durability.connect(probe.store) as connection:
        connection.execute("CREATE TABLE steps (n INTEGER PRIMARY KEY, result TEXT)")
        with probe.timed():
            for n in range(probe.size):
                connection.execute("INSERT INTO steps VALUES (?, ?)", (n, str(n + 1)))
                connection.commit()
        return connection.execute("SELECT count(*) FROM steps").fetchone()[0]


@side("Burr", counted)
def with_burr(probe: Probe) -> int:
    from benchmarks.peers import burr

    def application(steps: int):
        builder = burr.application(burr.loop(burr.increment, steps), n=0)
        return builder.with_state_persister(persister).build()

    with burr.persister(probe.store) as persister:
        application(1).run(halt_after=["done"])
        measured = application(probe.size)
        with probe.timed():
            *_, state = measured.run(halt_after=["done"])
    return state["n"]


@side("LangGraph", counted)
def with_langgraph(probe: Probe) -> int:
    from benchmarks.peers import langgraph

    with langgraph.saver(probe.store) as saver:
        graph = langgraph.loop(langgraph.increment).compile(saver)
        graph.invoke({"n": 0, "steps": 1}, langgraph.config("warm-up"), durability="sync")
        with probe.timed():
            start = {"n": 0, "steps": probe.size}
            return graph.invoke(start, langgraph.config(), durability="sync")["n"]


@side("DBOS", counted)
def with_dbos(probe: Probe) -> int:
    from benchmarks.peers import dbos

    count = dbos.loop()
    with dbos.launched(probe.store):
        count(1)
        with probe.timed():
            return count(probe.size)


def compare(lab: Lab) -> Iterator[Row]:
    ours, bare, burr = lab.measure(
        with_flowc(10_000), bare_commits(10_000), with_burr(10_000), rounds=3
    )
    measure = f"A step of a {ours.size:,}-step loop, durable"
    yield Row(measure, ours.each(), "a bare commit", bare.each(), Within(1.2))
    yield Row(measure, ours.each(), "Burr", burr.each())
    for peer in lab.measure(with_langgraph(2_000), with_dbos(2_000), rounds=1):
        yield Row(measure, ours.each(), f"{peer.engine}, over {peer.size:,} steps", peer.each())
