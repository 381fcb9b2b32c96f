"""A workload is a module with a `side` for each engine, and `compare(lab)`, which yields rows.

A side imports its engine when it is called, because no environment has them all.
A module may name in `NEEDS` the variables of its services, and in `SHOWN_IN` the page for its rows.
"""

import os
from importlib import import_module
from types import ModuleType

NAMES = (
    "loop",
    "durable",
    "postgres",
    "map",
    "concurrent",
    "storage",
    "agent",
    "startup",
    "compile",
    "answer",
    "waiting",
    "recall",
    "throughput",
)


def load(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def unset_variables(name: str) -> list[str]:
    return [it for it in getattr(load(name), "NEEDS", ()) if not os.environ.get(it)]


def page_of(name: str) -> str:
    return getattr(load(name), "SHOWN_IN", "performance.md")
