import json
import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, Block, Reader, blocks_of
from tests.support.chat_server import ChatServer

FLOWC = Path(sys.executable).with_name("flowc")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def tutorial_model(request):
    """It writes the announcement only from the changes that it judged to matter."""
    prompt = request["messages"][-1]["content"]
    if prompt.startswith("Judge"):
        return json.dumps({"matters": "private" not in prompt})
    assert re.findall(r"<context>\n(.*)", prompt) == ["Add a dark theme", "Fix a crash on save"]
    return "This release adds a dark theme and fixes a crash on save."


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_a_page_works_as_shown(page, tmp_path):
    with ChatServer(respond=tutorial_model) as server:
        reader = Reader(tmp_path, server.environ | {"FLOWC_MODEL": "openai-chat/scripted"})
        reader.follow(blocks_of(page))
    assert server.problems == []


@pytest.mark.parametrize(
    "blocks",
    [
        [Block("console", "$ echo one; echo two\none\n")],
        [Block("python", "print(1)"), Block("text", "2")],
    ],
    ids=["console", "python"],
)
def test_a_page_that_shows_the_wrong_output_is_caught(blocks, tmp_path):
    with pytest.raises(AssertionError, match="but prints"):
        Reader(tmp_path, {}).follow(blocks)


def test_the_readme_shows_the_graph_of_its_flow(tmp_path):
    source, graph = (it for it in blocks_of(ROOT / "README.md") if it.kind in ("flow", "mermaid"))
    (tmp_path / "digest.flow").write_text(source.text)
    command = [FLOWC, "compile", "digest.flow", "--format", "mermaid"]
    assert graph.text == subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")


def test_each_picture_of_a_team_is_that_of_the_example_above_it(tmp_path):
    blocks = blocks_of(ROOT / "docs" / "teams.md")
    pictured = [(source, graph) for source, graph in pairwise(blocks) if graph.kind == "mermaid"]
    assert pictured
    for source, graph in pictured:
        (tmp_path / source.file_name).write_text(source.text)
        command = [FLOWC, "compile", source.file_name, "--flow", "main", "--format", "mermaid"]
        assert graph.text == subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{name_of(page)}: {path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(
    ("example", "statuses"),
    [
        ("account/account.flow", ["waiting", "waiting"]),
        ("approval/refund.flow", ["waiting", "completed"]),
        ("etl/sales.flow", ["completed"]),
        ("saga/order.flow", ["completed", "failed"]),
    ],
)
def test_the_commands_at_the_top_of_an_example_run_it(example, statuses, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = re.findall(r"^#   flowc (.+)", (ROOT / "examples" / example).read_text(), re.M)
    reader = Reader(tmp_path, {})
    printed = [reader.run(FLOWC, *shlex.split(each, comments=True), "--json") for each in commands]
    assert [re.search(r'"status": "(\w+)"', each)[1] for each in printed] == statuses
