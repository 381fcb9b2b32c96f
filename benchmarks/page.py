"""Rewrites the measured parts of the docs, and the chart, from one run."""

import json
import os
import platform
import sqlite3
import subprocess
from importlib.metadata import version
from pathlib import Path

from benchmarks import services
from benchmarks.lab import Lab
from benchmarks.rows import Row
from benchmarks.table import table
from benchmarks.trials import ROOT

PAGE = ROOT / "docs" / "performance.md"
START, END = "<!-- measured -->", "<!-- /measured -->"
SAME_CONDITIONS = f"[Performance]({PAGE.name}#figures) gives the machine and the method."
PEERS = ("apache-burr", "langgraph", "langgraph-checkpoint-sqlite", "langchain", "dbos")


def publish(pages: dict[str, list[Row]], lab: Lab, load: float) -> None:
    _draw(pages[PAGE.name], lab.peers_python)
    for name, rows in pages.items():
        path = PAGE.with_name(name)
        conditions = _conditions(lab, load) if path == PAGE else SAME_CONDITIONS
        measured = f"{table(rows)}\n\n{conditions}"
        path.write_text(with_measured(path.read_text("utf-8"), measured), "utf-8")


def with_measured(page: str, measured: str) -> str:
    return f"{page[: page.index(START)]}{START}\n\n{measured}\n\n{page[page.index(END) :]}"


def _draw(rows: list[Row], python: str) -> None:
    bars = [
        {
            "measure": row.measure,
            "rival": row.rival,
            "times": row.theirs / row.ours,
            "label": row.ratio,
            "target": row.target and row.target.times,
        }
        for row in rows
        if row.is_against_a_peer
    ]
    command = [python, "-m", "benchmarks.chart", PAGE.with_suffix(".svg")]
    subprocess.run(command, input=json.dumps(bars), text=True, cwd=ROOT, check=True)


def _conditions(lab: Lab, load: float) -> str:
    listing = subprocess.check_output([lab.peers_python, "-m", "pip", "list", "--format=json"])
    versions = {package["name"]: package["version"] for package in json.loads(listing)}
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    postgres = services.ask(os.environ[services.POSTGRES], "SHOW server_version")
    lines = [
        f"Machine: {len(os.sched_getaffinity(0))} cores of {_processor()}, {memory / 2**30:.0f} GB,"
        f" {platform.system()}; load average {load:.1f} at the start.",
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version},"
        f" PostgreSQL {postgres}, Temporal's SDK {version('temporalio')}.",
        f"Peers: {', '.join(f'{name} {versions[name]}' for name in PEERS)}.",
    ]
    if lab != Lab(lab.peers_python):
        lines.append(f"**A cut-down run**, at {lab.scale:g} of the sizes that the targets are for.")
    return "\n".join(f"- {line}" for line in lines)


def _processor() -> str:
    described = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2]
    return described.partition("\n")[0] or platform.machine()
