"""How a SQL store shows that it is alive, and finds out whether another is."""

from typing import Protocol


class Owners(Protocol):
    name: str | None
    """What this store goes by as an owner, once it has joined."""

    def join(self) -> str:
        """Returns the name. Only the first call does anything."""

    def is_alive(self, name: str) -> bool: ...

    def leave(self) -> None: ...
