"""The layout of a recording's file.

It is spelled out here, apart from the engine's own classes, because later releases must read it. A
change that an older reader would misread takes a new `VERSION`, and the old one stays readable.
"""

from typing import Final, Literal

from pydantic import ConfigDict

from flowc.compiler.ir.node import Json, Node, omitted

FORMAT: Final = "flowc recording"
VERSION: Final = 1


class _Part(Node):
    model_config = ConfigDict(strict=True)


class SavedEntry(_Part):
    seq: int
    at: float
    kind: Literal["result", "late", "signal", "cancel", "rewind", "migration"]
    subject: str = omitted("")
    label: str = omitted("")
    digest: str = omitted("")
    began_at: float | None = omitted(None)
    cleanup: bool = omitted(False)
    spent: dict[str, int | float | None] | None = omitted(None)
    outcome: str = omitted("ok")
    by: str | None = omitted(None)
    value: Json = None


class SavedOrigin(_Part):
    run: str
    step: str
    state: dict[str, Json]


class SavedRun(_Part):
    format: str
    version: int
    id: str
    flow: str
    source: str | None
    status: str
    started_at: float
    settings: dict[str, Json]
    inputs: dict[str, Json]
    origin: SavedOrigin | None = omitted(None)
    journal: list[SavedEntry]
    ir: dict[str, Json]
