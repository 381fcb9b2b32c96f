import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.editors.agreement import disagreements
from tests.support.written_flows import project_flows

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1] / "editors" / "vscode"
KINDS = {
    "storage.type.declaration": "keyword",
    "keyword.control": "keyword",
    "keyword.operator.word": "keyword",
    "constant.language": "keyword",
    "constant.numeric": "number",
    "comment": "comment",
    "string": "string",
}

pytestmark = pytest.mark.installs


def run(*command, cwd, typed=""):
    done = subprocess.run(
        command, cwd=cwd, input=typed, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editors") / "vscode"
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns("node_modules", "*.vsix"))
    run("npm", "install", "--no-audit", "--no-fund", cwd=folder)
    return folder


def test_the_project_s_flows_are_painted_as_they_are_parsed(extension):
    flows = project_flows()
    typed = json.dumps(list(flows.values()))
    scoped = json.loads(run("node", HERE / "tokenise.js", cwd=extension, typed=typed))
    for (name, text), scopes in zip(flows.items(), scoped, strict=True):
        painting = [
            next((kind for family, kind in KINDS.items() if scope.startswith(family)), "other")
            for scope in scopes
        ]
        assert disagreements(text, painting) == [], name


@pytest.mark.parametrize(
    ("workspace", "events"),
    [
        ("trusted", ["project flowc lsp", "active", "stop"]),
        ("untrusted", ["active", "project flowc lsp", "stop"]),
    ],
)
def test_the_server_starts_once_the_workspace_is_trusted(workspace, events):
    assert json.loads(run("node", HERE / "activate.js", workspace, cwd=SOURCE)) == events


def test_it_packages_with_all_that_it_needs(extension):
    run("npm", "run", "package", cwd=extension)
    (package,) = extension.glob("*.vsix")
    with zipfile.ZipFile(package) as archive:
        held = {name.removeprefix("extension/") for name in archive.namelist()}
    assert held >= {
        "extension.js",
        "language-configuration.json",
        "syntaxes/flow.tmLanguage.json",
        "node_modules/vscode-languageclient/node.js",
        "node_modules/vscode-jsonrpc/package.json",
    }
    assert not any("vscode-textmate" in name for name in held)
