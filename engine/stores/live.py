"""Word that passes among those who share a store. It is not stored, and may be lost."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from flowc.compiler.ir.node import Json

Hearer: TypeAlias = Callable[[str, Json], None]
"""Is called, on any thread, with a run's id and a note. None says only that the run has changed."""


class Live:
    """This one reaches no further than its own store object."""

    def __init__(self) -> None:
        self._hearers: list[Hearer] = []

    @property
    def tells_of_commits(self) -> bool:
        """Whether every owner's commits are spoken of here, for now. If so, polls can be few."""
        return False

    def say(self, run_id: str, note: Json = None) -> None:
        """Never blocks, and never fails."""
        for hearer in tuple(self._hearers):
            hearer(run_id, note)

    def listen(self, hearer: Hearer) -> Callable[[], None]:
        """Returns a function that undoes this."""
        self._hearers.append(hearer)
        return partial(self._hearers.remove, hearer)
