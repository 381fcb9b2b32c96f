"""Indexes, declared in Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self, TypedDict, Unpack

from flowc.building.assembly import Assembly
from flowc.building.declarable import Declarable, name_for
from flowc.dsl import syntax as s
from flowc.dsl.python.places import caller, mistake
from flowc.dsl.python.tracing import active


class IndexOptions(TypedDict, total=False):
    doc: str
    limit: int
    untrusted: bool
    embedder: str | Mapping[str, object]
    qdrant: str
    qdrant_key_env: str


class Index(Declarable):
    """Call it in a flow, or list it among an agent's `tools` or `knowledge`."""

    def __init__(self, name: str, /, **options: Unpack[IndexOptions]) -> None:
        self._wanted = name_for(None, name, "index")
        self._options = options
        self._at = trace.here() if (trace := active()) else caller()

    def __call__(self, query: str, limit: int | None = None) -> Any:
        """The best passages, each with its `text`, `source` and `score`."""
        if not active():
            raise TypeError(f"only a flow can search `{self._wanted}`")
        return self._step((query,), {} if limit is None else {"limit": limit}, {})

    def __repr__(self) -> str:
        return f"<Index {self._wanted}>"

    def _bound_to(self, instance: object) -> Self:
        return self

    def _declare(self, assembly: Assembly, name: s.Name) -> s.Declaration:
        if name.text != self._wanted:  # Under another name it would be another index.
            message = f"the index `{self._wanted}` shares its name with something else"
            raise mistake(self._at, message, "rename one, or use one `Index` object throughout")
        properties = assembly.declared_options(self._options, self._at)
        return s.Entity(s.Name("index", span=self._at), name, properties, span=self._at)
