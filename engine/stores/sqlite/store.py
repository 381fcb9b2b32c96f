"""What is particular to a store that is a SQLite file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from flowc.engine.journal import Entry
from flowc.engine.stores.live import Live
from flowc.engine.stores.sql.store import SqlStore, row_of
from flowc.engine.stores.sqlite.database import Database
from flowc.engine.stores.sqlite.owners import Owners
from flowc.engine.stores.sqlite.schema import SEQ_BITS

_FIRST_PLACE: Final = f"(key << {SEQ_BITS})"
_APPEND: Final = (
    f"INSERT INTO journal SELECT {_FIRST_PLACE} + ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
    " FROM runs WHERE id = ? AND owner = ?"
)


class SqliteStore(SqlStore):
    """Makes its file at the first write, so that merely looking leaves nothing behind."""

    _ENTRIES_AFTER = f"place > {_FIRST_PLACE} + ? AND place <= {_FIRST_PLACE} + {2**SEQ_BITS - 1}"
    _ENTRY_ORDER = "place"
    _RUNS_BY_WAKE_TIME = "runs INDEXED BY runs_by_wake_time"

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        super().__init__(self.database, Owners(self.beside("owners")))
        self.live = Live()

    def __str__(self) -> str:
        return str(self.database.name)

    def beside(self, suffix: str) -> Path:
        path = self.database.path
        return path.with_name(f"{path.name}-{suffix}")

    def identity(self) -> str:
        return str(self.database.path.stat().st_ino)

    def _add_entries(self, run_id: str, entries: Sequence[Entry]) -> bool:
        owner = self._owners.name
        rows = [row_of(entry, run_id, owner) for entry in entries]
        return self.database.cursor.executemany(_APPEND, rows).rowcount > 0

    def _delete_entries(self, key: int) -> None:
        places = key << SEQ_BITS, (key + 1) << SEQ_BITS
        self._write("DELETE FROM journal WHERE place > ? AND place < ?", *places)
