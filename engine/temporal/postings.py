"""What a store remembers of Temporal. Reading it takes no SDK."""

import secrets
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Final

from flowc.compiler.ir.effects import WITHDRAW_EFFECT
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.engine.interpreter.frames import Operation
from flowc.engine.stores.protocol import Store

DEFAULT_QUEUE: Final = "default"
"""That of the workflows, and of every effect but a tool that names another."""
_POSTING: Final = "temporal.posting"
_SALT: Final = "temporal.salt"


@dataclass(frozen=True)
class Posting:
    """Says that a run is driven on Temporal, so that later callers need not."""

    address: str
    terms: dict[str, Json] = field(default_factory=dict)
    """What its callers have lent it. They last until it next finishes or parks."""
    refusal: str | None = None
    """Why a worker could not make its calls."""


def posting_of(store: Store, run_id: str) -> Posting | None:
    record = store.records.get(_POSTING, run_id)
    return Posting(**record) if record else None


def post(store: Store, run_id: str, posting: Posting) -> None:
    """Within a transaction."""
    store.records.put(_POSTING, run_id, vars(posting), run_id)


def amend(store: Store, run_id: str, **changes: Json) -> None:
    """Within a transaction."""
    if (old := posting_of(store, run_id)) and (new := replace(old, **changes)) != old:
        post(store, run_id, new)


def prefix_of(store: Store) -> str:
    """Within a transaction. It starts the names of the store's task queues and workflows.

    A worker can do nothing for a run of another store, so no two stores may share a queue, even
    if one was restored from a backup of the other.
    """
    if (salt := store.records.get(_SALT, "")) is None:
        store.records.put(_SALT, "", salt := secrets.token_hex(6))
    return "flowc-" + blake2b(f"{salt}/{store.identity()}".encode(), digest_size=6).hexdigest()


def task_queue(prefix: str, queue: str) -> str:
    return f"{prefix}/{queue}"


def queue_for(module: Module, operation: Operation) -> str:
    """A call is withdrawn from where it was made, by a worker that can reach its server."""
    is_withdrawal = operation.label == WITHDRAW_EFFECT
    return queue_of(module, operation.subject["tool"] if is_withdrawal else operation.label)


def queue_of(module: Module, function: str) -> str:
    tool = module.tools.get(function)
    return (tool and tool.queue) or DEFAULT_QUEUE
