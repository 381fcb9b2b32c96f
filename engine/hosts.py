"""What the engine is lent, by whoever has asked it to advance a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, Self, TypeAlias

from flowc.compiler.ir.node import frozen
from flowc.engine.dispatcher import Asker
from flowc.engine.effects import Handler
from flowc.engine.events import Listener
from flowc.engine.interpreter.program import Program
from flowc.engine.journal import Entry
from flowc.engine.replay import Replica
from flowc.engine.stores.protocol import Launch
from flowc.engine.views import Run


class Keeping(Protocol):
    """What becomes of a run that has just been claimed."""

    released: bool

    def recovered(self) -> Self:
        """It is not new: its pending calls may have begun."""

    def rewound_by(self, entry: Entry) -> Self:
        """Commit the entry that the replica has already been taken back by."""

    def notice_mail(self) -> None: ...

    async def drive(self) -> Run:
        """Until the run has finished or parked."""


class Elsewhere(Protocol):
    """Drives runs in other processes."""

    async def reach(self) -> object:
        """Raises `Refused` if it cannot be given a run now."""

    def refer(self, replica: Replica, host: Host) -> Keeping: ...


@frozen
class Host:
    """What the caller lends a run while it waits for it."""

    handlers: Mapping[str, Handler]
    listeners: Sequence[Listener] = ()
    asker: Asker | None = None
    edges: bool = False
    """Whether the listeners hear of every edge that is taken."""
    present: Callable[[Run], Run] = lambda run: run
    """Dresses a run as the caller should see it."""
    underway: Callable[[], object] | None = None
    """Called once the request can no longer be refused."""
    onlooker: Listener | None = None
    """The one of the listeners that also hears the run while another call is driving it."""
    anew: Hosting | None = None
    """Gives the host for another graph, if the run is migrated before it has been claimed."""
    elsewhere: Elsewhere | None = None
    """Where the run is driven, if not here. There is then no need of handlers."""
    takes_back: bool = False
    """Whether it may claim a run that has been handed over."""


Hosting: TypeAlias = Callable[[Program, Launch], Host]
"""Binds a run's effects, or refuses. It is called before anything is written."""
