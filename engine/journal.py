"""The entries of a run's journal: everything that ever came into the run from outside."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.states import OK
from flowc.engine.spending import Spending

EntryKind: TypeAlias = Literal["result", "late", "signal", "cancel", "rewind", "migration"]


@dataclass(slots=True)
class Entry:
    """One input to the interpreter.

    | kind        | `subject`          | `value`                                                  |
    |-------------|--------------------|----------------------------------------------------------|
    | `result`    | the operation's id | what it gave                                             |
    | `late`      | the same           | the same, but it was cancelled first, and is not applied |
    | `signal`    | the signal's name  | its value                                                |
    | `cancel`    |                    |                                                          |
    | `rewind`    |                    | the `seq` of each result that a resumed run takes back   |
    | `migration` |                    | the two graphs, and how the new one reads the journal    |
    """

    seq: int
    at: float
    kind: EntryKind
    subject: str = ""
    outcome: str = OK
    value: Json = None
    label: str = ""
    """The function that ran, or else the kind of wait, as in `flowc.timer`."""
    digest: str = ""
    """Of the operation's arguments, so that a replay can tell when it has gone another way."""
    began_at: float | None = None
    cleanup: bool = False
    """It was done in reaction to an error or a cancellation."""
    spent: Spending | None = None
    by: str | None = None
    """Who sent an answer, a signal or a cancellation, by their own account."""
