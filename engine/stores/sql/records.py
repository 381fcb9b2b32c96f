"""The records of a SQL store."""

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import decode, encode_unweighed
from flowc.engine.stores.sql.database import Database

_LAST_CHARACTER = "\U0010ffff"


class SqlRecords:
    def __init__(self, database: Database) -> None:
        self._read, self._write = database.read, database.write

    def get(self, kind: str, key: str) -> Json:
        rows = self._read("SELECT value FROM records WHERE kind = ? AND key = ?", kind, key)
        return decode(rows[0][0]) if rows else None

    def all(self, kind: str, prefix: str = "") -> dict[str, Json]:
        rows = self._read(
            "SELECT key, value FROM records WHERE kind = ? AND key BETWEEN ? AND ? ORDER BY key",
            kind,
            prefix,
            prefix + _LAST_CHARACTER,
        )
        return {key: decode(value) for key, value in rows}

    def put(self, kind: str, key: str, value: Json, run_id: str | None = None) -> None:
        self._write(
            "INSERT INTO records VALUES (?, ?, (SELECT key FROM runs WHERE id = ?), ?)"
            " ON CONFLICT (kind, key) DO UPDATE SET run = excluded.run, value = excluded.value",
            kind,
            key,
            run_id,
            encode_unweighed(value).decode(),
        )

    def delete(self, kind: str, key: str) -> None:
        self._write("DELETE FROM records WHERE kind = ? AND key = ?", kind, key)
