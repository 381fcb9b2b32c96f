"""The back ends that are open for a store."""

import threading
from typing import Final
from weakref import WeakKeyDictionary

from flowc.engine.errors import Refused
from flowc.engine.resources import Resources
from flowc.engine.stores.memory import MemoryStore
from flowc.engine.stores.protocol import Store
from flowc.stdlib.retrieval.protocol import Backend, Spec
from flowc.stdlib.retrieval.sqlite import SqliteBackend


class _Shared:
    def __init__(self) -> None:
        self.backends: dict[tuple[str | None, str | None], Backend] = {}
        self.users = 0


_LOCK: Final = threading.Lock()
_OF_STORE: Final[WeakKeyDictionary[Store, _Shared]] = WeakKeyDictionary()
"""An engine has resources for each event loop, and all of them must see one index in memory."""


class Backends:
    def __init__(self, resources: Resources) -> None:
        self._store = resources.store
        with _LOCK:
            self._shared = _OF_STORE.setdefault(self._store, _Shared())
            self._shared.users += 1

    def of(self, spec: Spec) -> Backend:
        key, backends = (spec.get("qdrant"), spec.get("qdrant_key_env")), self._shared.backends
        with _LOCK:
            if key not in backends:
                backends[key] = self._open(*key)
            return backends[key]

    async def aclose(self) -> None:
        with _LOCK:
            self._shared.users -= 1
            while not self._shared.users and self._shared.backends:
                self._shared.backends.popitem()[1].close()

    def _open(self, qdrant: str | None, key_variable: str | None) -> Backend:
        store = self._store
        is_on_a_server = store.beside("index") is None and not isinstance(store, MemoryStore)
        if not qdrant:
            return _in_postgres(store) if is_on_a_server else SqliteBackend(store.beside("index"))
        if qdrant == "local" and is_on_a_server:
            raise Refused(
                '`qdrant = "local"` is a folder beside a SQLite store. With a PostgreSQL store,'
                " give a Qdrant server's URL, or remove the property to use the store's database"
            )
        from flowc.stdlib.retrieval.qdrant import QdrantBackend

        return QdrantBackend(qdrant, key_variable, store.beside("qdrant"))


def _in_postgres(store: Store) -> Backend:
    from flowc.engine.stores.postgres.store import PostgresStore
    from flowc.stdlib.retrieval.postgres import PostgresBackend
    from flowc.stdlib.retrieval.postgres_tables import IndexTables

    assert isinstance(store, PostgresStore)
    return PostgresBackend(IndexTables(store.database))
