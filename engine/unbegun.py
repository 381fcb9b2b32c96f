"""Calls that a journal shows as in flight, but that are known not to have begun.

A `once` call that is left in flight is in doubt. One that is noted here is simply made.
"""

from collections.abc import Iterable
from typing import Final

from flowc.engine.interpreter.frames import Operation
from flowc.engine.stores.protocol import Store

_KIND: Final = "unbegun"


def is_once_call(operation: Operation) -> bool:
    return operation.kind == "effect" and operation.frame.once_frame() is not None


def note(store: Store, run_id: str, operations: Iterable[Operation]) -> None:
    """Within a transaction, by an owner that will not begin them."""
    if steps := [operation.id for operation in operations if is_once_call(operation)]:
        store.records.put(_KIND, run_id, steps, run_id)


def noted(store: Store, run_id: str) -> set[str]:
    return set(store.records.get(_KIND, run_id) or ())


def forget(store: Store, run_id: str) -> None:
    """Within a transaction, which must have ended before any of them begins."""
    store.records.delete(_KIND, run_id)
