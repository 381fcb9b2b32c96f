"""An index as a step, as a tool and as knowledge."""

from pathlib import Path

import pytest

import flowc
from flowc.building.indexes import Index
from flowc.runtime.ingesting import ingest
from flowc.testing import FunctionModel
from tests.support.chat_server import ChatServer, Reply
from tests.support.world import World

ROOT = Path(__file__).resolve().parents[2]
CAR = "<context>\nSource: cars.txt\n\nA car burns petrol.\n</context>"


def flow_of(body, declarations="index docs {}"):
    return flowc.loads(f"{declarations}\nflow main(n: int = 1) -> Any {{ {body} }}")


@pytest.fixture
def run(engine, folder):
    ingest(engine, folder, index="docs")
    echo = FunctionModel(lambda request: request.messages[-1]["text"])
    return lambda *source, **inputs: engine.run(flow_of(*source), inputs, model=echo)


def test_a_step_gives_typed_hits(run):
    hit = {"text": "A car burns petrol.", "source": "cars.txt", "score": 1}
    assert run('return docs("Which cars?")').output == [hit]
    assert run('return [len(docs("bees")), len(docs("bees", limit=n))]').output == [2, 1]
    assert run('return len(docs("bees"))', "index docs { limit = 1 }").output == 1
    assert "limit" in run('return docs("bees", limit=n)', n=0).error.message


def test_hits_fit_a_type_of_ones_own(run):
    declared = "index docs {}\ntype Hit { text: str, source: str, score: float }"
    assert (
        run('hits: list[Hit] = docs("car"); return hits[0].source', declared).output == "cars.txt"
    )


@pytest.mark.parametrize(
    ("given", "after"),
    [("", ""), (", context=7", "\n\n<context>\n7\n</context>"), (", context=[]", "")],
)
def test_knowledge_is_context_with_sources(run, given, after):
    assert run(f'return ask("petrol", knowledge=[docs]{given})').output == f"petrol\n\n{CAR}{after}"


def test_knowledge_that_finds_nothing_adds_nothing(run):
    assert run('return ask("zebra", knowledge=[docs])').output == "zebra"


def test_knowledge_may_come_from_several_indexes(run, engine, folder):
    ingest(engine, folder, index="more")
    declared = "index docs {}\nindex more {}\nagent a { knowledge = [docs, more] }"
    assert run('a("bee"); return a("petrol")', declared).output == f"petrol\n\n{CAR}\n\n{CAR}"


def test_knowledge_alone_names_the_index_to_ingest(engine, folder):
    assert ingest(engine, folder, flow_of('return ask("x", knowledge=[docs])')).index == "docs"


def test_an_index_that_was_never_ingested_says_what_to_run(engine, tmp_path):
    failure = engine.run(flow_of('return docs("x")')).error
    assert failure.kind == "Retrieval"
    assert "flowc ingest FOLDER FILE.flow --index docs" in failure.message
    assert not (tmp_path / "runs.db-index").exists()


def test_a_resumed_run_sees_the_hits_that_it_had(tmp_path, folder):
    world = World(tmp_path)
    with world.engine() as engine:
        ingest(engine, folder, index="docs")
    world.run_until_crash(
        'index docs {}\nflow main() -> Any { old = docs("car"); crash("x")\n'
        'return [old[0].text, docs("car")[0].text] }'
    )
    (folder / "cars.txt").write_text("A car has a battery.")
    with world.engine() as engine:
        ingest(engine, folder, index="docs")
    assert world.resume().output == ["A car burns petrol.", "A car has a battery."]


@pytest.mark.parametrize(
    ("declared", "body", "message"),
    [
        ("index docs {}", 'docs("x")[0].txt', "txt"),
        ("index docs {}", "docs(1)", "query"),
        ("index docs {}", "docs", "docs"),
        ("index docs {}", 'ask("x", knowledge=docs)', "list of indexes"),
        ("index docs {}", 'ask("x", knowledge=[doc])', "docs"),
        ("index docs {}", 'ask("x", knowledge=[main])', "names of indexes"),
        ("index docs {}", 'ask("x", knowledge=[docs, docs])', "listed twice"),
        ("index docs { limit = 0 }", "1", "limit"),
        ('index docs { limit = len(docs("x")) }', "1", "property"),
        ('index docs { embeder = "a/b" }', "1", "did you mean `embedder`"),
        ('index docs { embedder = "minilm" }', "1", "names no provider"),
        ('index docs { qdrant = "folder" }', "1", "or a URL"),
        ('index docs { qdrant_key_env = "KEY" }', "1", "goes with the URL"),
    ],
)
def test_mistakes_are_found_before_a_run(declared, body, message):
    with pytest.raises(flowc.CompileError, match=message):
        flow_of(f"return {body}", declared)


def test_the_builder_declares_the_same_index():
    docs = Index("docs", limit=2, qdrant="local", embedder={"name": "ollama/e", "rate": 2})

    @flowc.flow
    def main(f: flowc.Builder, q: str) -> str:
        return docs(q)[0].text

    written = flowc.loads(
        'model e { name = "ollama/e", rate = 2 }\n'
        'index docs { embedder = e, qdrant = "local", limit = 2 }\n'
        "flow main(q: str) -> str { return docs(q)[0].text }"
    )
    assert main.ir.hash() == written.ir.hash()


def test_the_example_answers_from_the_manual(engine, monkeypatch):
    flow = flowc.load(ROOT / "examples" / "knowledge" / "manual.flow")
    ingest(engine, ROOT / "docs", flow)
    search = Reply(calls=[("manual", {"query": "rebuild with another embedder"})])
    with ChatServer(search, "See the manual.") as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        question = {"question": "What does the circuit breaker do?"}
        assert engine.run(flow, question, model="openai-chat/m").output == "See the manual."
    asked, found = (request["messages"][-1]["content"] for request in model.requests)
    assert "Source: models.md" in asked
    assert '"source":"retrieval.md"' in found
