"""Small JSON values that processes share through a store: deployments, schedules and the like."""

from typing import Protocol

from flowc.compiler.ir.node import Json


class Records(Protocol):
    """Writes are made inside the store's `transaction`. What is read there cannot change in it."""

    def get(self, kind: str, key: str) -> Json:
        """None if there is no such record."""

    def all(self, kind: str, prefix: str = "") -> dict[str, Json]:
        """Those whose keys start with the prefix, in order of key."""

    def put(self, kind: str, key: str, value: Json, run_id: str | None = None) -> None:
        """A record that is given a run is deleted with that run."""

    def delete(self, kind: str, key: str) -> None: ...
