"""What a driver asks of a store."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Final, Literal, Protocol, TypeAlias

from flowc.compiler.ir.node import Json, frozen
from flowc.engine.errors import RunLost
from flowc.engine.journal import Entry
from flowc.engine.stores.live import Live
from flowc.engine.stores.records import Records
from flowc.engine.stores.sessions import Sessions

Status: TypeAlias = Literal[
    "running", "interrupted", "waiting", "completed", "stopped", "failed", "cancelled"
]
FINISHED: Final[tuple[Status, ...]] = ("completed", "stopped", "failed", "cancelled")


@frozen
class Origin:
    """Where a fork branched off. It needs nothing more of the run that it came from."""

    run: str
    step: str
    state: dict[str, Json]
    """The interpreter just before that step, captured and packed."""


@frozen
class Launch:
    """What a run starts from. Only a migration changes it."""

    id: str
    program: str
    """The digest of the IR that the run is pinned to."""
    flow: str
    """The name that the run goes by, which for the `main` of a file is the file's."""
    inputs: dict[str, Json]
    settings: dict[str, Json]
    """Whatever the host needs to bind the run's effects again."""
    at: float
    origin: Origin | None = None

    @property
    def entry(self) -> str:
        """What its program calls the flow that it starts in."""
        return str(self.settings.get("entry", self.flow))


@frozen
class RunInfo:
    """One line of a listing. An `interrupted` run is one whose owner went without parking it."""

    id: str
    flow: str
    status: Status
    started_at: float
    wake_at: float | None
    stalled: str | None = None
    """Why it is getting nowhere, if a worker has found that it is."""


@frozen
class Message:
    """Sent to a run's inbox. `to` is a question's id or a signal's name."""

    kind: Literal["answer", "signal", "cancel"]
    to: str = ""
    value: Json = None
    by: str | None = None
    """Who sent it, if that is known."""


@frozen
class Receipt:
    refusal: str | None


class Store(Protocol):
    """A store object is one owner. It is safe to share among threads.

    Methods that write are called inside `transaction`. Those that need the run to be claimed
    raise `RunLost`, having written nothing, if another owner has taken it since.
    """

    @property
    def sessions(self) -> Sessions: ...

    @property
    def records(self) -> Records: ...

    @property
    def live(self) -> Live: ...

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, and durable once it has ended.

        What it reads stays true until then, but for the journals of runs that others own.
        """

    def close(self) -> None: ...

    def beside(self, suffix: str) -> Path | None:
        """Where a file of its own may be kept for this store. None if it is not a file itself."""

    def identity(self) -> str:
        """Within a transaction. All who share the store get the same, and a copy gets another."""

    def join(self) -> str:
        """Within a transaction. Shows that this owner is alive until it closes, and names it."""

    def is_alive(self, owner: str) -> bool: ...

    def launch(self, run_id: str) -> Launch | None: ...

    def pinned(self, run_id: str) -> str | None:
        """The digest of the run's graph, without the cost of reading its inputs."""

    def program(self, digest: str) -> bytes: ...

    def info(self, run_id: str) -> RunInfo | None: ...

    def runs(
        self,
        limit: int,
        status: Status | None = None,
        flow: str | None = None,
        before: str | None = None,
    ) -> list[RunInfo]:
        """Newest first. The limit counts only the runs that pass the filters.

        With `before`, only those older than the run of that id: none if there is no such run.
        """

    def due(self, now: float, limit: int) -> list[str]:
        """The waiting runs whose time to wake has come, longest overdue first."""

    def waiting_seqs(self) -> dict[str, int]:
        """The number of each waiting run's last entry, or 0."""

    def flag(self, run_id: str, stalled: str | None) -> None:
        """Say why an unfinished run is stalled, unless another owner has it.

        A run that has been handed over is anyone's to flag. A claim or a release clears the flag.
        """

    def finished_at(self, run_id: str) -> float | None:
        """The time of a finished run's last entry, or else of its launch. None for any other."""

    def entries(self, run_id: str, after: int = 0) -> list[Entry]: ...

    def snapshot(self, run_id: str) -> bytes | None: ...

    def create(self, launch: Launch, program: bytes) -> bool:
        """Add a run, already claimed. False if its id is taken."""

    def claim(self, run_id: str, take_back: bool = False) -> bool:
        """False while the run has a live owner, be it this one.

        A run that has been handed over counts as owned, unless the claim is to take it back.
        """

    def repin(self, launch: Launch, program: bytes) -> None:
        """Give a claimed run another launch and graph, and drop its snapshot."""

    def append(self, run_id: str, entries: Sequence[Entry], snapshot: bytes | None) -> None:
        """A snapshot, if given, replaces the run's last."""

    def append_by_commit(
        self,
        run_id: str,
        entries: Sequence[Entry],
        snapshot: bytes | None,
        on_lost: Callable[[RunLost], None],
    ) -> None:
        """A run's only `append` in this transaction, which nothing else there depends on.

        The store may send it with the commit, and then tells `on_lost` what it would have raised.
        """

    def release(self, run_id: str, status: Status, wake_at: float | None) -> bool:
        """Let the run go. False, and still claimed, if its inbox is not empty."""

    def hand_over(self, run_id: str) -> None:
        """Let a claimed run go, to something that outlives every process. It stays `running`."""

    def is_handed_over(self, run_id: str) -> bool: ...

    def abandon(self, run_id: str) -> None:
        """Give up a claim as a crash would. Takes no transaction, and does not fail.

        Other owners can claim the run at once, or else as soon as the store can be written again.
        """

    def delete(self, run_ids: Sequence[str]) -> None:
        """Remove all trace of runs that have no owner, and the graphs and media only they used.

        What they said in a session stays.
        """

    def add_media(self, run_id: str, reference: dict[str, Json], data: bytes) -> None:
        """Have a run, claimed or not, hold these bytes. They are stored once for all runs."""

    def share_media(self, run_id: str, heir_id: str) -> None:
        """Have another run hold all that this one does."""

    def media(self, run_id: str) -> list[dict[str, Json]]:
        """For each medium that the run holds, the reference that it was first given."""

    def media_content(self, run_id: str, media_id: str) -> tuple[str, bytes] | None:
        """A medium's type and bytes. None unless this very run holds it."""

    def post(self, run_id: str, message: Message) -> int:
        """Returns a ticket for the message."""

    def mail(self, run_id: str) -> dict[int, Message]:
        """The messages not yet settled, by ticket, oldest first."""

    def runs_with_mail(self) -> set[str]: ...

    def settle(self, ticket: int, receipt: Receipt) -> None: ...

    def receipt(self, ticket: int) -> Receipt | None: ...

    def discard(self, ticket: int) -> None: ...
