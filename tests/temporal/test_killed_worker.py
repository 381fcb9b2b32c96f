"""Two `flowc worker` processes on PostgreSQL and Temporal. One is killed half way."""

import json
import os
import subprocess
from collections import defaultdict

import pytest

import flowc
from tests.support.chat_server import ChatServer, Reply
from tests.support.servers import FLOWC, Worker
from tests.temporal.conftest import histories

TOOLS = """
import os, signal, uuid

def work(n: int, fatal: int) -> str:
    "Returns a mark of this very attempt."
    mark = f"{n} {os.getpid()} {uuid.uuid4().hex}"
    with open("attempts", "a") as attempts:
        attempts.write(mark + "\\n")
    if n == fatal and not os.path.exists("killed"):
        with open("killed", "w") as killed:
            killed.write(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return mark
"""
MAP = """
from tools import work
flow main() -> list[str] { return map n in range(2000) with limit=20 { yield work(n, 1000) } }
"""
AGENT = """
from tools import work
agent drudge { tools = [work]; max_turns = 250 }
flow main() -> str { return drudge("Work until you are done.") }
"""


class Cluster:
    def __init__(self, folder, store, address):
        self.folder, self.store, self.address = folder, store, address
        (folder / "tools.py").write_text(TOOLS)

    def run(self, flow, **environ):
        (self.folder / "job.flow").write_text(flow)
        place = {"FLOWC_STORE": self.store, "FLOWC_TEMPORAL": self.address}
        options = {"cwd": self.folder, "env": os.environ | place | environ}
        with Worker(**options) as one, Worker(**options) as other:
            one.wait()
            other.wait()
            command = [FLOWC, "run", "job.flow", "--id=job", "--json", "--model=openai-chat/m"]
            done = subprocess.run(
                command, cwd=self.folder, env=os.environ | place, capture_output=True, timeout=900
            )
            assert done.returncode == 0, done.stderr.decode()
            with flowc.Engine(self.store) as engine:  # While a worker is there to end the workflow.
                self.chain = histories(self.address, engine, "job")
        return json.loads(done.stdout)

    def attempts(self):
        found = defaultdict(list)
        for mark in (self.folder / "attempts").read_text().splitlines():
            found[int(mark.split()[0])].append(mark)
        return found

    def repeats(self):
        """Checks that each was in flight on the killed worker, and that Temporal's limits held."""
        killed, attempts = (self.folder / "killed").read_text(), self.attempts()
        with flowc.Engine(self.store) as engine:
            journal = [it.value for it in engine.history("job").entries if it.label == "work"]
        # An attempt after the one that the journal has would be a finished effect, repeated.
        assert sorted(journal) == sorted(marks[-1] for marks in attempts.values())
        repeated = [mark for marks in attempts.values() for mark in marks[:-1]]
        assert {mark.split()[1] for mark in repeated} == {killed}
        assert len(self.chain) > 1
        assert max(len(history.events) for history in self.chain) < 10_240
        assert max(event.ByteSize() for history in self.chain for event in history.events) < 4096
        return len(repeated)


@pytest.fixture
def cluster(tmp_path, postgres_url, temporal_address):
    return Cluster(tmp_path, postgres_url, temporal_address)


def test_a_map_of_2000_items(cluster):
    result = cluster.run(MAP)
    attempts = cluster.attempts()
    assert result["output"] == [attempts[n][-1] for n in range(2000)]
    assert len({attempts[n][0].split()[1] for n in range(1000)}) == 2  # Both did their part.
    assert cluster.repeats() <= 20


def test_an_agent_of_250_turns_of_2_kb(cluster):
    def respond(request):
        turn = 1 + sum(message["role"] == "assistant" for message in request["messages"])
        calls = [("work", {"n": turn, "fatal": 125})] if turn < 250 else []
        return Reply(f"Turn {turn}. ".ljust(2048, "x"), calls)

    with ChatServer(respond=respond) as model:
        result = cluster.run(AGENT, **model.environ)
    assert result["output"].startswith("Turn 250. ")
    assert (result["usage"]["model_calls"], len(model.requests)) == (250, 250)
    assert len(json.dumps(model.requests[-1])) > 249 * 2048
    assert cluster.repeats() == 1
