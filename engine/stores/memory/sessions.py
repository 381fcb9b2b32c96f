"""Sessions, in a store that never touches the disk."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from flowc.compiler.ir.node import Json
from flowc.engine.stores.sessions import Claim, Logged


class _Session:
    def __init__(self) -> None:
        self.log: dict[tuple[str, int], Logged] = {}
        self.media: dict[str, Any] = {}
        self.ttl: float | None = None
        self.expires_at: float | None = None


class MemorySessions:
    """`media_of` gives what a run holds, by id. A reader copies first, as it takes no lock."""

    def __init__(self, media_of: Callable[[str], dict[str, Any]]) -> None:
        self._media_of = media_of
        self._sessions: dict[str, _Session] = {}
        self._claims: dict[int, Claim] = {}
        self._tickets = itertools.count(1)

    def log(self, session: str) -> list[Logged]:
        found = self._sessions.get(session)
        return list(found.log.values()) if found else []

    def append(
        self, session: str, turn: str, messages: Mapping[int, Json], at: float, ttl: float | None
    ) -> None:
        found = self._sessions.setdefault(session, _Session())
        found.ttl = found.ttl if ttl is None else ttl
        found.expires_at = None if found.ttl is None else at + found.ttl
        for position, message in messages.items():
            found.log.setdefault((turn, position), Logged(turn, position, message))

    def expires_at(self, session: str) -> float | None:
        found = self._sessions.get(session)
        return found.expires_at if found else None

    def expired(self, now: float) -> list[str]:
        ends = {name: self.expires_at(name) for name in list(self._sessions)}
        return [name for name, end in ends.items() if end is not None and end <= now]

    def delete(self, session: str) -> bool:
        return self._sessions.pop(session, None) is not None

    def keep_media(self, session: str, run_id: str, media_ids: Iterable[str]) -> None:
        held = self._media_of(run_id)
        self._sessions[session].media |= {id: held[id] for id in media_ids if id in held}

    def lend_media(self, session: str, run_id: str) -> None:
        if found := self._sessions.get(session):
            held = self._media_of(run_id)
            held.update(found.media | held)

    def queue(self, session: str) -> list[Claim]:
        return [claim for claim in list(self._claims.values()) if claim.session == session]

    def claims_of(self, run_id: str) -> list[Claim]:
        return [claim for claim in list(self._claims.values()) if claim.run_id == run_id]

    def enqueue(self, session: str, run_id: str, path: str) -> Claim:
        for claim in self.queue(session):
            if (claim.run_id, claim.path) == (run_id, path):
                return claim
        ticket = next(self._tickets)
        return self._claims.setdefault(ticket, Claim(ticket, session, run_id, path, granted=False))

    def grant(self, ticket: int) -> None:
        self._claims[ticket] = self._claims[ticket]._replace(granted=True)

    def withdraw(self, ticket: int) -> None:
        self._claims.pop(ticket, None)

    def clear(self) -> None:
        self._sessions.clear()
        self._claims.clear()
