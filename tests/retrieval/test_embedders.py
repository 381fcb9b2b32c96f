import json
import os
import subprocess
import sys

import pytest

import flowc
from flowc.engine.clocks import VirtualClock
from flowc.runtime.ingesting import ingest
from flowc.stdlib.retrieval.hosted import BATCH
from flowc.testing import ScriptedModel
from tests.support.chat_server import Raw, error

URL = os.environ.get("FLOWC_TEST_MODEL_URL")
SEARCH = "flow main(q: str) -> str { return docs(q)[0].source }"


def searching(embedder='"openai/small"', before=""):
    return flowc.loads(f"{before}\nindex docs {{ embedder = {embedder} }}\n{SEARCH}")


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def engine(tmp_path, clock):
    with flowc.Engine(tmp_path / "runs.db", clock=clock) as engine:
        yield engine


@pytest.fixture
def search(engine, folder, server):
    flow = searching()
    ingest(engine, folder, flow)
    server.requests.clear()
    return lambda: engine.run(flow, {"q": "vehicle"})


def test_texts_go_in_batches_with_the_providers_key(engine, folder, server):
    for number in range(BATCH + 5):
        (folder / f"{number}.txt").write_text(f"Note {number}")
    ingest(engine, folder, searching())
    assert [len(request["input"]) for request in server.requests[-2:]] == [BATCH, 8]
    last = server.requests[-1]
    assert (last.path, last["model"]) == ("/v1/embeddings", "small")
    assert last.headers["authorization"] == "Bearer test-key"


def test_a_model_with_its_own_address_is_not_sent_the_providers_key(engine, folder, server):
    model = f'model own {{ name = "openai/small", base_url = "{server.url}" }}'
    ingest(engine, folder, searching("own", model))
    assert "authorization" not in server.requests[-1].headers


def test_passing_trouble_is_retried(search, server, clock):
    began = clock.now()
    server.replies += [error(503), error(429, headers={"Retry-After": "7"}), error(500)]
    assert search().output == "cars.txt"
    assert clock.now() - began == 0.5 + 7 + 2


def test_a_bad_key_is_neither_retried_nor_shown(search, server):
    server.replies += [error(401, "test-key is wrong")]
    failure = search().error
    assert (failure.kind, len(server.requests)) == ("Retrieval", 1)
    assert "HTTP 401" in failure.message
    assert "test-key" not in failure.message


@pytest.mark.parametrize(
    "body",
    [
        "<html>",
        "[]",
        '{"data": []}',
        '{"data": [{"embedding": "AAAA"}]}',
        '{"data": [{"embedding": [NaN]}]}',
    ],
)
def test_what_is_not_a_vector_is_an_error(search, server, body):
    server.replies += [Raw(body)]
    assert "is not a model's reply" in search().error.message


def test_an_endpoint_that_keeps_failing_is_left_alone_for_30_seconds(search, server, clock):
    server.replies += [error(503)] * 4
    assert "HTTP 503" in search().error.message
    clock.advance(29)
    assert "its last 3 requests failed" in search().error.message
    assert len(server.requests) == 3
    clock.advance(1)
    assert "HTTP 503" in search().error.message
    assert len(server.requests) == 4
    clock.advance(30)
    assert (search().output, search().output) == ("cars.txt", "cars.txt")


def test_an_embedder_that_cannot_be_used_says_why(engine, folder, monkeypatch):
    with pytest.raises(flowc.Refused, match="set OPENAI_API_KEY"):
        ingest(engine, folder, searching())
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    with pytest.raises(flowc.Refused, match="cannot be an embedder"):
        ingest(engine, folder, searching('"anthropic/claude"'))
    with pytest.raises(flowc.Refused, match="cannot load the embedder `local/none`"):
        ingest(engine, folder, searching('"local/none"'))
    monkeypatch.setattr("flowc.extras.find_spec", lambda _: None)
    with pytest.raises(flowc.Refused, match=r"flowc\[embeddings\]"):
        ingest(engine, folder, searching('"local/other"'))


@pytest.mark.parametrize("use", ['docs("q")', 'ask("q", knowledge=[docs])', 'ask("q", memory=[m])'])
def test_a_missing_key_refuses_just_the_runs_that_need_it_before_they_start(use):
    text = f"""
    index docs {{ embedder = "openai/small" }}
    memory m {{ kind = "long_term", embedder = "openai/small" }}
    memory plain {{ kind = "long_term" }}
    flow main() {{ ask("first"); {use} }}
    flow other() -> str {{ return ask("q", memory=[plain]) }}
    """
    model = ScriptedModel("answer")
    with flowc.Engine(None, model=model) as engine:
        with pytest.raises(flowc.Refused, match="set OPENAI_API_KEY"):
            engine.run(flowc.loads(text))
        assert model.requests == []
        assert engine.run(flowc.loads(text, flow="other")).output == "answer"


def test_a_test_block_needs_no_key_and_leaves_a_qdrant_server_alone(tmp_path, server):
    kept = f'embedder = "mistral/embed", qdrant = "{server.url}"'
    (tmp_path / "it.flow").write_text(f"""
    index docs {{ {kept} }}
    memory notes {{ kind = "long_term", {kept} }}
    agent a {{ memory = [notes], tools = [docs] }}
    flow main() {{ a("bees") }}
    test "t" {{
      mock(a, "bees dance")
      main()
      main()
      assert "bees dance" in str(calls(a)[1])
    }}""")
    command = [sys.executable, "-m", "flowc", "test", "it.flow"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, server.requests) == (0, []), done.stdout + done.stderr


@pytest.mark.skipif(not URL, reason="FLOWC_TEST_MODEL_URL names no model server")
def test_a_real_server_embeds(engine, folder):
    flow = searching("smol", f'model smol {{ name = "llamacpp/smol", base_url = "{URL}" }}')
    assert ingest(engine, folder, flow).passages == 3
    assert engine.run(flow, {"q": "A car burns petrol."}).output == "cars.txt"


def test_with_minilm_another_process_finds_a_paraphrase(engine, folder, tmp_path):
    file = tmp_path / "search.flow"
    file.write_text(f'index docs {{ embedder = "local/Xenova/all-MiniLM-L6-v2" }}\n{SEARCH}')
    try:
        ingest(engine, folder, flowc.load(file))
    except flowc.Refused as refusal:
        pytest.skip(f"MiniLM is not available: {refusal}")
    assert engine.run(flowc.load(file), {"q": "insects visiting flowers"}).output == "bees.md"
    command = [sys.executable, "-m", "flowc", "run", file, "q=automobile fuel", "--json"]
    done = subprocess.run([*command, "--store", tmp_path / "runs.db"], capture_output=True)
    assert json.loads(done.stdout)["output"] == "cars.txt"
