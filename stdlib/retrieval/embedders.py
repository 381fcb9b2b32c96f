"""Finds the embedder that a declaration names, and runs those that are local."""

import asyncio
import json
import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Final

from flowc import extras
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.engine.errors import Refused
from flowc.engine.resources import Resources
from flowc.stdlib.retrieval.protocol import RETRIEVAL, Embedder, Vector

if TYPE_CHECKING:
    from fastembed import TextEmbedding

_LOCAL: Final = "local/"
_MINI_LM: Final = "Xenova/all-MiniLM-L6-v2"
_BATCH: Final = 16
_ONE_AT_A_TIME: Final = threading.Lock()
"""A model is loaded once, and one batch already keeps every core busy."""


class Embedders:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._made: dict[str, Embedder] = {}

    def of(self, model: Json) -> Embedder:
        """`model` is `provider/name`, or what a `model` declaration gives."""
        if (key := json.dumps(model, sort_keys=True)) not in self._made:
            self._made[key] = self._make(model)
        return self._made[key]

    def _make(self, model: Json) -> Embedder:
        name = _name_of(model)
        extra = "embeddings" if is_local(model) else "vectors"
        extras.require(extra, f"the embedder `{name}`", Refused)
        if is_local(model):
            return LocalEmbedder(name)
        from flowc.stdlib.retrieval.hosted import HostedEmbedder  # Brings in httpx.

        return HostedEmbedder(model, self._resources)


def is_local(model: Json) -> bool:
    return _name_of(model).startswith(_LOCAL)


def _name_of(model: Json) -> str:
    return str(model.get("name", "") if isinstance(model, dict) else model)


class LocalEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        return await asyncio.to_thread(self._embed, texts)

    def _embed(self, texts: Sequence[str]) -> list[Vector]:
        with _ONE_AT_A_TIME:
            return [vector.tolist() for vector in _load(self.name).embed(texts, _BATCH)]


@cache
def _load(name: str) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    model = name.removeprefix(_LOCAL)
    known = {each["model"] for each in TextEmbedding.list_supported_models()}
    if model == _MINI_LM and model not in known:
        TextEmbedding.add_custom_model(model, PoolingType.MEAN, True, ModelSource(hf=model), 384)
    try:
        return TextEmbedding(model)
    except Exception as error:  # The download and the runtime each have errors of their own.
        raise Fault(RETRIEVAL, f"cannot load the embedder `{name}`: {error}") from error
