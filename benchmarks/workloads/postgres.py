"""The durable loop, on one PostgreSQL server."""

from collections.abc import Iterator

from benchmarks import services
from benchmarks.lab import Lab
from benchmarks.rows import Ahead, Row
from benchmarks.trials import Probe, side
from benchmarks.workloads.loop import FLOW, counted, increment

NEEDS = (services.POSTGRES,)


@side("flowc", counted)
async def with_flowc(probe: Probe) -> int:
    import flowc

    flow = flowc.loads(FLOW)
    with services.database() as url, services.flushing(url, probe.size):
        async with flowc.Engine(url, tools={"increment": increment}) as engine:
            await engine.arun(flow, {"steps": 1})
            with probe.timed():
                run = await engine.arun(flow, {"steps": probe.size})
    return run.output


@side("PostgreSQL", counted)
def bare_commits(probe: Probe) -> int:
    import psycopg

    with (
        services.database() as url,
        services.flushing(url, probe.size),
        psycopg.connect(url, autocommit=True) as connection,
    ):
        connection.execute("CREATE TABLE steps (n integer PRIMARY KEY, result text)")
        with probe.timed():
            for n in range(probe.size):
                connection.execute("INSERT INTO steps VALUES (%s, %s)", (n, str(n + 1)))
        return connection.execute("SELECT count(*) FROM steps").fetchone()[0]


@side("DBOS", counted)
def with_dbos(probe: Probe) -> int:
    from benchmarks.peers import dbos

    count = dbos.loop()
    with services.database() as url, services.flushing(url, probe.size), dbos.launched_on(url):
        count(1)
        with probe.timed():
            return count(probe.size)


def compare(lab: Lab) -> Iterator[Row]:
    ours, dbos, bare = lab.measure(
        with_flowc(2_000), with_dbos(2_000), bare_commits(2_000), rounds=3
    )
    measure = f"A step of a {ours.size:,}-step loop, on PostgreSQL"
    yield Row(measure, ours.each(), "DBOS", dbos.each(), Ahead(2))
    yield Row(measure, ours.each(), "a bare commit", bare.each(), is_floor=True)
