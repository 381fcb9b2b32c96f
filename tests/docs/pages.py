"""Reads the manual's fenced blocks, and does what a reader would do with each.

| block | what is done |
|---|---|
| any whose first line is `# name.flow` or `# name.py` | saved under that name |
| `flow` | must compile, with no warning; a `flow mistaken` must not |
| `flow E0100`, `python E0019` | left to test_diagnostics.py |
| `flow served` | saved, but compiled only by the console: it needs a server |
| `python`, unless it is saved | run; it must print the `text` block that follows it, or nothing |
| `python langgraph`, `python crewai` | not run: it is another library's program, for comparison |
| `console` | each `$` command is run, and must print what is shown; `...` stands for any text |
| `sh` | not run: it installs something, or needs a provider's key |
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import flowc

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)


@dataclass
class Block:
    kind: str
    text: str

    @property
    def file_name(self):
        named = re.match(r"# (\w+\.(?:flow|py))\n", self.text)
        return named and named[1]


def blocks_of(page):
    return [Block(*found) for found in FENCE.findall(page.read_text(encoding="utf-8"))]


class Reader:
    """Follows one page from top to bottom, in a folder of its own."""

    def __init__(self, folder, environ):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.folder = folder
        self.environ = os.environ | environ | {"PATH": path, "COLUMNS": "100"}
        self.environ.pop("PYTEST_XDIST_WORKER", None)  # A reader's pytest is no worker of ours.
        self.status = 0

    def follow(self, blocks):
        for block, following in zip(blocks, [*blocks[1:], Block("", "")], strict=False):
            if block.file_name:
                (self.folder / block.file_name).write_text(block.text, encoding="utf-8")
            match block.kind:
                case "flow":
                    warnings = flowc.loads(block.text, folder=self.folder).warnings
                    assert not warnings, "\n".join(map(str, warnings))
                case "flow mistaken":
                    with pytest.raises(flowc.CompileError):
                        flowc.loads(block.text, folder=self.folder)
                case "python" if not block.file_name:
                    printed = self.run(sys.executable, "-c", block.text)
                    assert self.status == 0, printed
                    compare(block.text, following.text if following.kind == "text" else "", printed)
                case "console":
                    self.replay(block.text)

    def replay(self, transcript):
        for exchange in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
            command, _, shown = exchange.partition("\n")
            # Each command has a shell of its own, so `$?` is carried from one to the next.
            script = f"(exit {self.status}); {command}; exit $?"
            compare(command, shown, self.run("bash", "-c", script))

    def run(self, *command):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
        self.status = done.returncode
        return done.stdout


def compare(source, shown, printed):
    shown, printed = (re.sub(r" +$", "", text, flags=re.M).strip() for text in (shown, printed))
    pattern = ".*".join(map(re.escape, shown.split("...")))
    assert re.fullmatch(pattern, printed, re.DOTALL), (
        f"{source}\n--- is shown to print\n{shown}\n--- but prints\n{printed}"
    )
