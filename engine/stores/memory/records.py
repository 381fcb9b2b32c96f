"""The records of a store that is kept in memory."""

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import decode, encode_unweighed


class MemoryRecords:
    def __init__(self) -> None:
        self._values: dict[tuple[str, str], bytes] = {}
        self._by_run: dict[str, set[tuple[str, str]]] = {}

    def get(self, kind: str, key: str) -> Json:
        return decode(self._values.get((kind, key), b"null"))

    def all(self, kind: str, prefix: str = "") -> dict[str, Json]:
        keys = (key for of, key in sorted(self._values) if of == kind and key.startswith(prefix))
        return {key: self.get(kind, key) for key in keys}

    def put(self, kind: str, key: str, value: Json, run_id: str | None = None) -> None:
        self._values[kind, key] = encode_unweighed(value)
        if run_id is not None:
            self._by_run.setdefault(run_id, set()).add((kind, key))

    def delete(self, kind: str, key: str) -> None:
        self._values.pop((kind, key), None)

    def forget(self, run_id: str) -> None:
        for kind, key in self._by_run.pop(run_id, ()):
            self.delete(kind, key)
