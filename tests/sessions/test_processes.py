import asyncio
import subprocess
import sys

import flowc
from flowc.stdlib.sessions.transcripts import NO_RESULT, UNFINISHED
from flowc.testing import ScriptedModel

FLOW = """
tool stall() -> str {}
flow main(text: str) -> list[Any] {
  ask(text, session="s", tools=[stall])
  return [message.text for message in history("s")]
}"""
HOLDER = """
import sys, time, flowc
from flowc.testing import ScriptedModel, tool_call

def stall():
    print("holding", flush=True)
    time.sleep(60)

engine = flowc.Engine(sys.argv[1], model=ScriptedModel(tool_call("stall")), tools={"stall": stall})
engine.run(flowc.loads(sys.argv[2]), {"text": "a"})
"""


def test_a_call_waits_for_another_process_until_that_is_killed(tmp_path):
    store, model = tmp_path / "runs.db", ScriptedModel("Hi.")

    async def wait_behind(holder):
        async with flowc.Engine(store, model=model, tools={"stall": lambda: ""}) as engine:
            handle = await engine.astart(flowc.loads(FLOW), {"text": "b"})
            while len(queue := engine._core.store.sessions.queue("s")) < 2:
                await asyncio.sleep(0.002)
            assert ([claim.granted for claim in queue], model.requests) == ([True, False], [])
            holder.kill()
            return await handle.wait()

    command = [sys.executable, "-c", HOLDER, store, FLOW]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline() == b"holding\n"
            run = asyncio.run(asyncio.wait_for(wait_behind(holder), 30))
        finally:
            holder.kill()
    assert run.output == ["a", "", NO_RESULT, UNFINISHED, "b", "Hi."]
