import asyncio
import json
import os
import subprocess
import sys

import pexpect
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flowc
from flowc.runtime.ingesting import aingest, ingest
from flowc.stdlib.retrieval import documents, ingestion
from flowc.stdlib.retrieval.chunking import LONGEST, passages_of
from tests.support.chat_server import error

SEARCH = "flow main(q: str) -> list[str] { return [hit.text for hit in docs(q, limit=100)] }"
PLAIN = flowc.loads("index docs {}\n" + SEARCH)
HYBRID = flowc.loads('index docs { embedder = "openai/small" }\n' + SEARCH)
COMMAND = [sys.executable, "-c", "from flowc.cli.commands.operating import ingest; ingest()"]


def found(engine, query, flow=PLAIN):
    return sorted(engine.run(flow, {"q": query}).output)


def test_passages_stand_under_their_headings():
    text = "---\ntitle: T\n---\nIntro\n\n# A\n\n## B\n\n```\n# code\n```\n\n## Bare\n\nC\n=\n\nEnd"
    assert list(passages_of(text, is_markdown=True)) == [
        "---\ntitle: T\n---",
        "Intro",
        "A > B\n\n```\n# code\n```",
        "A > Bare",
        "C\n\nEnd",
    ]


def test_long_text_is_cut_between_paragraphs():
    paragraphs = [(f"{word} " * 120).strip() for word in ("alpha", "bravo")]
    assert list(passages_of("\n\n".join(paragraphs), is_markdown=False)) == paragraphs


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(["word " * 90, "\n", "\n\n", "字" * 700, ". ", "x"]), max_size=20))
def test_cutting_loses_nothing_and_keeps_to_the_limit(parts):
    passages = list(passages_of("".join(parts), is_markdown=False))
    assert all(0 < len(passage) <= LONGEST for passage in passages)
    assert "".join("".join(passages).split()) == "".join("".join(parts).split())


@pytest.mark.parametrize("backend", ["", ', qdrant = "local"'])
def test_only_what_has_changed_is_embedded(engine, folder, server, backend):
    flow = flowc.loads(f'index docs {{ embedder = "openai/small"{backend} }}\n{SEARCH}')
    assert ingest(engine, folder, flow).added == ["bees.md", "cars.txt"]
    server.requests.clear()
    assert ingest(engine, folder, flow).unchanged == ["bees.md", "cars.txt"]
    assert server.embedded == []
    (folder / "bees.md").write_text("# Bees\n\nWorkers gather nectar.\n\n## Queens\n\nOne.")
    (folder / "cars.txt").unlink()
    report = ingest(engine, folder, flow)
    assert (report.changed, report.removed, report.passages) == (["bees.md"], ["cars.txt"], 2)
    assert server.embedded == ["Bees > Queens\n\nOne."]
    assert found(engine, "any", flow) == ["Bees\n\nWorkers gather nectar.", "Bees > Queens\n\nOne."]


def test_an_interrupted_ingest_goes_on_from_where_it_was(engine, folder, server, monkeypatch):
    monkeypatch.setattr(ingestion, "_BATCH", 1)
    server.replies += [None, None, error(400)]
    with pytest.raises(flowc.Refused, match="HTTP 400"):
        ingest(engine, folder, HYBRID)
    server.requests.clear()
    assert ingest(engine, folder, HYBRID).passages == 3
    assert server.embedded == ["Bees > Drones\n\nNo sting.", "A car burns petrol."]


def test_a_new_embedder_needs_a_rebuild_which_loses_nothing_if_it_fails(engine, folder, server):
    ingest(engine, folder, PLAIN)
    assert "--rebuild" in engine.run(HYBRID, {"q": "car"}).error.message
    with pytest.raises(flowc.Refused, match=r"built with no embedder.*--rebuild"):
        ingest(engine, folder, HYBRID)
    server.replies += [error(401)]
    with pytest.raises(flowc.Refused, match="HTTP 401"):
        ingest(engine, folder, HYBRID, rebuild=True)
    assert found(engine, "car") == ["A car burns petrol."]
    assert ingest(engine, folder, HYBRID, rebuild=True).added == ["bees.md", "cars.txt"]
    with pytest.raises(flowc.Refused, match="name the flow that declares it"):
        ingest(engine, folder, index="docs")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-8", "  \r")])
def test_how_a_file_was_saved_changes_nothing(engine, folder, encoding, newline):
    ingest(engine, folder, PLAIN)
    file = folder / "bees.md"
    file.write_bytes(file.read_text().replace("\n", newline).encode(encoding))
    assert ingest(engine, folder, PLAIN).unchanged == ["bees.md", "cars.txt"]


def test_what_cannot_be_read_is_named_with_its_cause(engine, folder, monkeypatch):
    ingest(engine, folder, PLAIN)
    monkeypatch.setattr(documents, "MOST_BYTES", 100)
    (folder / "cars.txt").write_text("A car", "utf-16")
    (folder / "binary.txt").write_bytes(b"a\0b")
    (folder / "huge.md").write_text("x" * 101)
    (folder / "empty.md").touch()
    (folder / "self.md").symlink_to("self.md")
    (folder / "loop").symlink_to(folder)
    (folder / ".git").mkdir()
    (folder / ".git" / "hidden.md").write_text("car")
    (folder / os.fsdecode(b"caf\xe9.TXT")).write_text("Coffee")
    os.mkfifo(folder / "pipe.txt")
    report = ingest(engine, folder, PLAIN)
    causes = {
        "binary.txt": "binary",
        "cars.txt": "UTF-8",
        "huge.md": "larger",
        "pipe.txt": "regular",
        "self.md": "symbolic links",
    }
    assert report.skipped.keys() == causes.keys()
    assert all(cause in report.skipped[source] for source, cause in causes.items())
    assert report.added == ["caf\\xe9.TXT"]
    assert found(engine, "car") == ["A car burns petrol."]


def test_a_wrong_folder_does_not_empty_the_index(engine, folder, monkeypatch):
    ingest(engine, folder, PLAIN)
    (folder / "empty").mkdir()
    for name, content in ("blank", b"\n"), ("utf16", "A bus".encode("utf-16")):
        (folder / name).mkdir()
        (folder / name / "bus.txt").write_bytes(content)
    monkeypatch.chdir(folder)
    problems = {
        "missing": "not a folder",
        "empty": "nothing to ingest",
        "blank": "its files are empty",
        "utf16": "bus.txt: it is not UTF-8",
        "": "name is empty",
    }
    for name, problem in problems.items():
        with pytest.raises(flowc.Refused, match=problem):
            ingest(engine, name, PLAIN, rebuild=True)
    assert found(engine, "car") == ["A car burns petrol."]


def test_a_store_that_no_run_could_use_is_refused(folder, tmp_path):
    command = [*COMMAND, folder, "--index", "docs", "--store", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.startswith("error: cannot use the store")
    assert list(tmp_path.glob("*-index")) == []


def test_a_path_in_place_of_a_flow_is_told_to_load_it(engine, folder):
    with pytest.raises(TypeError, match=r"flowc\.load\('help\.flow'\)"):
        ingest(engine, folder, "help.flow")


def test_one_of_several_indexes_must_be_chosen(engine, folder):
    flow = flowc.loads('index a {}\nindex b {}\nflow main() -> Any { return a("x") + b("x") }')
    for name in (None, "c"):
        with pytest.raises(flowc.Refused, match=r"choose one with --index .*: a, b"):
            ingest(engine, folder, flow, index=name)
    assert ingest(engine, folder, flow, index="b").index == "b"


def test_an_index_in_memory_is_seen_from_every_loop(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    with flowc.Engine(None) as engine:
        asyncio.run(aingest(engine, folder, PLAIN))
        assert found(engine, "cars") == ["A car burns petrol."]
    assert sorted(it.name for it in folder.iterdir()) == ["bees.md", "cars.txt"]


def test_the_command_prints_json(folder, tmp_path):
    done = subprocess.run(
        [*COMMAND, folder, "--index", "docs", "--json"], cwd=tmp_path, capture_output=True
    )
    report = json.loads(done.stdout)
    assert (report["added"], report["passages"], done.stderr) == (["bees.md", "cars.txt"], 3, b"")


def test_the_command_shows_progress_on_a_terminal(folder, tmp_path):
    arguments = [*COMMAND[1:], str(folder), "--index", "docs"]
    environ = os.environ | {"TERM": "xterm"}
    shown = pexpect.spawn(COMMAND[0], arguments, cwd=tmp_path, env=environ, timeout=120).read()
    assert b"2/2" in shown
    assert b"docs holds 3 passages. Files: 2 added." in shown
