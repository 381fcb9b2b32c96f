"""Sessions, in a SQL store."""

from collections.abc import Iterable, Mapping
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import decode, encode_unweighed
from flowc.engine.stores.sessions import Claim, Logged
from flowc.engine.stores.sql.database import Database

_SESSION: Final = "(SELECT key FROM sessions WHERE name = ?)"
_RUN: Final = "(SELECT key FROM runs WHERE id = ?)"
_DELETE_UNSHARED_MEDIA: Final = (
    "DELETE FROM media WHERE id IN (SELECT media FROM session_holdings WHERE session = ?)"
    " AND NOT EXISTS (SELECT 1 FROM session_holdings WHERE media = id AND session != ?)"
    " AND NOT EXISTS (SELECT 1 FROM holdings WHERE media = id)"
)


class SqlSessions:
    def __init__(self, database: Database) -> None:
        self._read, self._write = database.read, database.write
        self._draw_ticket = database.draw_ticket

    def log(self, session: str) -> list[Logged]:
        rows = self._read(
            "SELECT turn, position, message FROM session_messages"
            f" WHERE session = {_SESSION} ORDER BY key",
            session,
        )
        return [Logged(turn, position, decode(message)) for turn, position, message in rows]

    def append(
        self, session: str, turn: str, messages: Mapping[int, Json], at: float, ttl: float | None
    ) -> None:
        self._write(
            "INSERT INTO sessions (name, written_at, ttl) VALUES (?, ?, ?) ON CONFLICT (name)"
            " DO UPDATE SET written_at = excluded.written_at,"
            " ttl = coalesce(excluded.ttl, sessions.ttl)",
            session,
            at,
            ttl,
        )
        for position, message in messages.items():
            self._write(
                "INSERT INTO session_messages (session, turn, position, at, message)"
                f" VALUES ({_SESSION}, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                session,
                turn,
                position,
                at,
                encode_unweighed(message).decode(),
            )

    def expires_at(self, session: str) -> float | None:
        rows = self._read("SELECT written_at + ttl FROM sessions WHERE name = ?", session)
        return rows[0][0] if rows else None

    def expired(self, now: float) -> list[str]:
        rows = self._read("SELECT name FROM sessions WHERE written_at + ttl <= ?", now)
        return [name for (name,) in rows]

    def delete(self, session: str) -> bool:
        for (key,) in self._read("SELECT key FROM sessions WHERE name = ?", session):
            self._write(_DELETE_UNSHARED_MEDIA, key, key)
            for table in ("session_holdings", "session_messages"):
                self._write(f"DELETE FROM {table} WHERE session = ?", key)
            self._write("DELETE FROM sessions WHERE key = ?", key)
            return True
        return False

    def keep_media(self, session: str, run_id: str, media_ids: Iterable[str]) -> None:
        for media_id in media_ids:
            self._write(
                "INSERT INTO session_holdings SELECT key, media, type, holdings.name, size"
                f" FROM sessions, holdings WHERE sessions.name = ? AND run = {_RUN} AND media = ?"
                " ON CONFLICT DO NOTHING",
                session,
                run_id,
                media_id,
            )

    def lend_media(self, session: str, run_id: str) -> None:
        self._write(
            "INSERT INTO holdings SELECT key, media, type, name, size FROM runs, session_holdings"
            f" WHERE id = ? AND session = {_SESSION} ON CONFLICT DO NOTHING",
            run_id,
            session,
        )

    def queue(self, session: str) -> list[Claim]:
        return self._claims("session = ?", session)

    def claims_of(self, run_id: str) -> list[Claim]:
        return self._claims("id = ?", run_id)

    def enqueue(self, session: str, run_id: str, path: str) -> Claim:
        self._write(
            f"INSERT INTO session_claims (ticket, session, run, path) VALUES (?, ?, {_RUN}, ?)"
            " ON CONFLICT DO NOTHING",
            self._draw_ticket(),
            session,
            run_id,
            path,
        )
        return self._claims("session = ? AND id = ? AND path = ?", session, run_id, path)[0]

    def grant(self, ticket: int) -> None:
        self._write("UPDATE session_claims SET granted = TRUE WHERE ticket = ?", ticket)

    def withdraw(self, ticket: int) -> None:
        self._write("DELETE FROM session_claims WHERE ticket = ?", ticket)

    def _claims(self, condition: str, *parameters: str) -> list[Claim]:
        rows = self._read(
            "SELECT ticket, session, id, path, granted FROM session_claims JOIN runs ON run = key"
            f" WHERE {condition} ORDER BY ticket",
            *parameters,
        )
        return [Claim._make((*row, bool(granted))) for *row, granted in rows]
