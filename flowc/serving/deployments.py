"""The flows that a store knows by name, and their versions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Final
from weakref import WeakKeyDictionary

from flowc.compiler.ir.loading import load_module
from flowc.compiler.ir.node import frozen
from flowc.compiler.ir.verify import InvalidIR
from flowc.engine.errors import StoreError
from flowc.engine.stores.protocol import Store
from flowc.flows import Flow
from flowc.runtime.launching import name_of, stem_of, valid

_NEWEST: Final = "deployment"
_GRAPH: Final = "deployment.graph"
_VERSIONS: Final = "deployment.versions"
_ALIAS: Final = "deployment.alias"

_loaded: WeakKeyDictionary[Store, dict[str, tuple[Deployment, Flow]]] = WeakKeyDictionary()
"""Saves reading a graph again, and keeps the functions of a flow that was built in Python."""


@frozen
class Deployment:
    """The newest version under a name."""

    name: str
    version: int
    flow: str
    """What its file calls it."""
    folder: str
    digest: str
    """Of the stored IR, which unlike the version changes when lines move."""
    deployed_at: float


class Deployments:
    def __init__(self, store: Store) -> None:
        self._store, self._records = store, store.records
        self._loaded = _loaded.setdefault(store, {})

    def deploy(self, flows: Iterable[Flow], now: float) -> list[Deployment]:
        """Make each graph the newest under its name. One that was seen before keeps its number."""
        with self._store.transaction():
            return [self._register(flow, now) for flow in flows]

    def _register(self, flow: Flow, now: float) -> Deployment:
        from flowc.scheduling import sync  # It is built on this module.

        name, program, identity = valid(name_of(flow.ir, flow.name)), flow._program, flow.ir.hash()
        versions = self._records.get(_VERSIONS, name) or []
        if identity not in versions:
            self._records.put(_VERSIONS, name, versions := [*versions, identity])
        version, old = versions.index(identity) + 1, self._named(name)
        since = old.deployed_at if old and old.version == version else now
        new = Deployment(name, version, flow.name, str(flow.folder), program.digest, since)
        if new != old:
            self._records.put(_NEWEST, name, asdict(new))
            self._records.put(_GRAPH, name, program.text.decode())
        if len(flow.ir.flows) == 1 and (stem := stem_of(flow.ir, flow.name)):
            self._records.put(_ALIAS, stem, name)
        sync(self._store, flow, now)
        self._loaded[name] = new, flow
        return new

    def get(self, name: str) -> Deployment | None:
        """A file's only flow also answers to the file's name, unless another flow has that."""
        return self._named(name) or self._named(self._records.get(_ALIAS, name) or name)

    def newest(self, name: str) -> Flow | None:
        if (deployment := self.get(name)) is None:
            return None
        known = self._loaded.get(deployment.name)
        if known is None or known[0] != deployment:
            known = self._loaded[deployment.name] = self._load(deployment.name)
        return known[1]

    def all(self) -> list[Deployment]:
        """In order of name."""
        return [Deployment(**record) for record in self._records.all(_NEWEST).values()]

    def _named(self, name: str) -> Deployment | None:
        record = self._records.get(_NEWEST, name)
        return Deployment(**record) if record else None

    def _load(self, name: str) -> tuple[Deployment, Flow]:
        """It takes two reads, so it starts over if a deploy has come between them."""
        while True:
            deployment, text = self._named(name), self._records.get(_GRAPH, name)
            if deployment and deployment == self._named(name):
                break
        try:
            return deployment, Flow(load_module(text), Path(deployment.folder), (), deployment.flow)
        except InvalidIR as error:
            raise StoreError(f"cannot use the deployed graph of {name}: {error}") from error
