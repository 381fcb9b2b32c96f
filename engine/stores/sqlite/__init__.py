"""The default store: one SQLite file, in WAL mode, with every commit synced to disk."""

from flowc.engine.stores.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
