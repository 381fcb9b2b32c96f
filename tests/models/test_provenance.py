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


@pytest.fixture
def two_hosts(monkeypatch):
    """Runs a flow that declares a key for each of two hosts, and takes its model as an input."""
    monkeypatch.setenv("NEAR_KEY", "near-key")
    monkeypatch.setenv("FAR_KEY", "far-key")
    with ChatServer("Near") as near, ChatServer("Far") as far, flowc.Engine(None) as engine:
        monkeypatch.setenv("OPENAI_BASE_URL", far.url)
        flow = flowc.loads(f"""
            model near {{ name = "vllm/x", base_url = "{near.url}", api_key_env = "NEAR_KEY" }}
            model far {{ name = "vllm/x", base_url = "{far.url}", api_key_env = "FAR_KEY" }}
            flow main(m: Any, n: int) -> str {{
              usual = {{"name": "openai-chat/{{n}}", "api_key_env": "FAR_KEY"}}
              other = {{"name": "groq/{{n}}", "api_key_env": "NEAR_KEY"}}
              return ask("Hi", model=m or [near, far, usual, other][n])
            }}
        """)
        yield lambda m, n=0: engine.run(flow, {"m": m, "n": n}), near, far


def test_a_key_goes_to_the_host_that_is_written_beside_it(two_hosts):
    run, near, _ = two_hosts
    assert run({"name": "vllm/y", "base_url": near.url, "api_key_env": "NEAR_KEY"}).output == "Near"
    assert run(None, 2).output == "Far"


def test_an_input_cannot_send_a_key_to_another_declared_host(two_hosts):
    run, near, far = two_hosts
    crossed = {"name": "vllm/x", "base_url": far.url, "api_key_env": "NEAR_KEY"}
    by_provider = {"name": "openai-chat/x", "api_key_env": "NEAR_KEY"}
    for model in (crossed, by_provider, {"round_robin": [crossed]}):
        assert "must be written out beside" in run(model).error.message
    assert (near.requests, far.requests) == ([], [])
