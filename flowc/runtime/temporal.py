"""An engine's dealings with Temporal: which runs go there, on what terms, and serving them."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Final

from flowc import extras
from flowc.binding import handlers_for
from flowc.binding.terms import Binding, Loans
from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused
from flowc.engine.hosts import Elsewhere, Host
from flowc.engine.replay import Replica
from flowc.engine.stores.memory import MemoryStore
from flowc.engine.stores.protocol import Store
from flowc.engine.temporal.postings import DEFAULT_QUEUE, posting_of

if TYPE_CHECKING:
    from flowc.engine.archive import Archive
    from flowc.runtime.core import Core

HERE: Final = "none"
"""In place of an address: drive the run in this process, whatever it remembers."""
_ADDRESS: Final = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")


def check_address(address: str | None, store: Store) -> None:
    if address in (None, HERE):
        return
    if not (isinstance(address, str) and _ADDRESS.fullmatch(address)):
        raise Refused(
            f"Temporal's address is HOST:PORT, such as localhost:7233, not {address!r:.80}"
        )
    if isinstance(store, MemoryStore):
        raise Refused("runs on Temporal need a store that its workers share; this engine has none")


def address_for(run_id: str, store: Store, own: str | None) -> str | None:
    """The engine's own, or else the one that the run was last given to."""
    if own:
        return None if own == HERE else own
    posting = posting_of(store, run_id)
    return posting.address if posting else None


def elsewhere(
    address: str, archive: Archive, binding: Binding, loans: Loans, waits: bool
) -> Elsewhere:
    """`loans` are the call's own. Those of its engine are for the calls that it makes itself."""
    extras.require("temporal", "a run on Temporal", Refused)
    from flowc.engine.temporal.referral import Temporal

    return Temporal(address, archive, binding.resources, _terms_of(binding, loans), waits)


def _terms_of(binding: Binding, loans: Loans) -> dict[str, Json]:
    model = loans.get("model")
    unsendable = [name for name in ("tools", "credentials", "private") if loans.get(name)]
    if name := next(iter(unsendable), None if isinstance(model, str | None) else "model"):
        raise Refused(
            f"run {binding.launch.id} is on Temporal, where workers make its calls, and what "
            f"{name}= holds cannot be sent to them. Give it to the engine of each worker."
        )
    terms: dict[str, Json] = {"model": model} if model else {}
    if any(limit is not None for limit in binding.allowance.values()):
        from flowc.binding.budgets import grant_for

        grant = grant_for(binding)
        terms["grant"] = {"limits": grant.limits, "budgets": sorted(grant.budgets)}
    return terms


@asynccontextmanager
async def serving(
    core: Core, queues: Sequence[str], grace: float, watch: Callable[[Host], Host]
) -> AsyncIterator[None]:
    """With no `queues`, it serves the workflows and every call that names no queue."""
    extras.require("temporal", "a Temporal worker", Refused)
    from flowc.binding.runs import upgrade_successors
    from flowc.engine.temporal import service
    from flowc.engine.temporal.attendant import Attendant
    from flowc.engine.temporal.connection import Connections

    assert core.temporal
    driver = core.worker().driver
    connection = await driver.resources.get(Connections).to(core.temporal)
    audience = watch(core.lender.host({}, {}))
    attendant = Attendant(driver, connection, audience, partial(_outfit, core, watch))
    upgrade_successors(driver.resources)
    core.serves_temporal = True
    try:
        async with service.serving(connection, attendant, set(queues or [DEFAULT_QUEUE]), grace):
            yield
    finally:
        core.serves_temporal = False


def _outfit(
    core: Core,
    watch: Callable[[Host], Host],
    replica: Replica,
    queue: str,
    terms: dict[str, Json],
) -> Host:
    interpreter, resources = replica.interpreter, core.worker().driver.resources
    loans, is_cancelled = Loans(model=terms.get("model")), interpreter.root.cancelled
    binding = core.lender.binding(
        loans, {}, resources, is_cancelled, interpreter.program, replica.launch
    )
    handlers = handlers_for(replace(binding, queue=queue))
    if grant := terms.get("grant"):
        from flowc.binding.allowances import Grant
        from flowc.compiler.ir.effects import ALLOWANCE_EFFECT

        handlers[ALLOWANCE_EFFECT] = Grant(grant["limits"], frozenset(grant["budgets"]))
    return watch(Host(handlers))
