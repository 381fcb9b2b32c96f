from pathlib import Path

import pytest

from tests.support.chat_server import ChatServer

FILES = ["main.flow", "tools.py", "README.md", ".gitignore"]


@pytest.mark.parametrize("command", [["check"], ["test"], ["fmt", "--check"]], ids=" ".join)
def test_the_project_is_clean_and_needs_no_key(flowc, spawn, command):
    assert flowc("init").status == 0
    ending = spawn(*command, "main.flow").ending()
    assert ending.status == 0, ending
    assert "warning" not in ending.err


def test_the_commands_that_it_prints_work(flowc, spawn, monkeypatch):
    made = flowc("init", "new/my shop")
    assert "  cd 'new/my shop'\n" in made.out
    monkeypatch.chdir("new/my shop")
    [test], [run] = made.suggested("test"), made.suggested("run")
    assert "2 passed" in spawn(*test).ending().out
    with ChatServer(respond=lambda request: "It is on its way.") as server:
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        waiting = spawn(*run[:-1], "openai-chat/any", "--json").ending().json
    [question] = waiting["waiting"]
    done = spawn("answer", waiting["id"], question["id"], "true").ending()
    assert done.out == "It is on its way.\n"


@pytest.mark.parametrize("name", FILES[:2])
def test_nothing_is_written_beside_a_program(flowc, write, folder, name):
    write("mine", name)
    before = set(folder.iterdir())
    ending = flowc("init")
    assert (ending.status, set(folder.iterdir()), Path(name).read_text()) == (2, before, "mine")
    assert f"{name} is already there" in ending.err


def test_a_readme_and_a_link_to_nowhere_are_kept(flowc, write):
    write("mine", "README.md")
    Path(".gitignore").symlink_to("elsewhere")
    assert flowc("init", "--json").json == {"written": FILES[:2], "kept": FILES[2:]}
    assert (Path("README.md").read_text(), Path("elsewhere").exists()) == ("mine", False)


@pytest.mark.parametrize("path", ["kit.py", "kit.py/inner", "x" * 300])
def test_a_place_that_cannot_be_a_folder_is_refused(flowc, path):
    ending = flowc("init", path)
    assert ending.status == 2
    assert f"cannot write in {path}: " in ending.err
