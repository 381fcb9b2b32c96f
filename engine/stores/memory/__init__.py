"""The store of an engine that keeps nothing on disk."""

from flowc.engine.stores.memory.store import FINISHED_RUNS_KEPT, MemoryStore

__all__ = ["FINISHED_RUNS_KEPT", "MemoryStore"]
