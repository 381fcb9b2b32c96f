"""Whatever a flow spells out may choose a model's host. What it cannot is in tests/server."""

import pytest

import flowc
from tests.support.chat_server import ChatServer

SHARED = """
HOST = "{host}"
model near {{ name = "vllm/x", base_url = HOST + "/v1", api_key_env = "NEAR_KEY" }}
agent writer {{ model = near }}
"""


@pytest.mark.parametrize(
    ("declarations", "call"),
    [
        ("", 'writer("Hi")'),
        ("", 'ask("Hi", model=near if n else "vllm/other")'),
        ('URL = "{HOST}/v1"', 'ask("Hi", model={"name": "vllm/{n}", "base_url": URL})'),
        ("model pool { round_robin = [near, near] }", 'ask("Hi", model=pool)'),
        (
            'agent a {}\nagent crew { team = "sequential", agents = [a], model = near }',
            'crew("Hi")',
        ),
    ],
)
def test_constants_choose_a_host_however_they_reach_the_call(
    declarations, call, tmp_path, monkeypatch
):
    monkeypatch.setenv("NEAR_KEY", "a-key")
    with ChatServer("Hello") as server, flowc.Engine(None) as engine:
        (tmp_path / "shared.flow").write_text(SHARED.format(host=server.url.removesuffix("/v1")))
        (tmp_path / "main.flow").write_text(
            f'from "shared.flow" import HOST, near, writer\n{declarations}\n'
            f"flow main(n: int) -> str {{\n  return {call}\n}}"
        )
        run = engine.run(flowc.load(tmp_path / "main.flow"), {"n": 1})
    assert (run.error, run.output) == (None, "Hello")
