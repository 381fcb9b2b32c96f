"""One process of the `throughput` workload: `caller.py FLOW STORE RUNS STEPS [TEMPORAL]`.

It warms up, prints a line, waits for one, and then prints the outputs of its runs.
"""

import asyncio
import json
import sys

import flowc

AT_ONCE = 100


async def main(path: str, store: str, runs: str, steps: str, temporal: str | None = None) -> None:
    flow, turns, outputs = flowc.load(path), iter(range(int(runs))), []

    async def keep_running() -> None:
        for _ in turns:
            outputs.append((await engine.arun(flow, {"steps": int(steps)})).output)

    async with flowc.Engine(store, temporal=temporal) as engine:
        await engine.arun(flow, {"steps": 1})
        print("ready", flush=True)
        await asyncio.to_thread(input)
        await asyncio.gather(*(keep_running() for _ in range(AT_ONCE)))
        print(json.dumps(outputs), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
