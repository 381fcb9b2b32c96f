"""Word among replicas, by `LISTEN` and `NOTIFY`. Any role on the database can hear it.

Each direction has a thread and a connection, made when first needed, so that no commit waits for
either. A batch is JSON, cut into payloads of the form `SENDER INDEX COUNT PIECE`. One statement
sends them all, so they arrive together and in order.
"""

import json
import logging
import selectors
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from typing import Any, Final, TypeAlias

from psycopg import Connection, sql

from flowc.compiler.ir.node import Json
from flowc.engine.stores.live import Hearer, Live

Connect: TypeAlias = Callable[[], Connection[Any]]

NOTES_KEPT: Final = 10_000
"""Past this many unsent notes, the oldest are dropped."""
LONGEST_NOTE: Final = 1_000_000
"""In bytes of JSON. A longer one stays in its own process."""
_PIECE: Final = 7900
"""A payload must be under 8000 bytes."""
_BATCH_SECONDS: Final = 0.02
_RETRY_SECONDS: Final = 0.5
_CLOSING_SECONDS: Final = 2.0
_CHANNEL: Final = "'flowc_' || md5(coalesce(current_schema(), ''))"
"""Stores in different schemas of one database do not hear each other."""

_log = logging.getLogger("flowc")


class PostgresLive(Live):
    def __init__(self, connect: Connect) -> None:
        super().__init__()
        name = token_hex(8)
        self._sender, self._receiver = _Sender(connect, name), _Receiver(connect, name, super().say)

    @property
    def tells_of_commits(self) -> bool:
        return self._receiver.is_listening

    def say(self, run_id: str, note: Json = None) -> None:
        super().say(run_id, note)
        self._sender.add(run_id, note)

    def listen(self, hearer: Hearer) -> Callable[[], None]:
        self._receiver.start()
        return super().listen(hearer)

    def close(self) -> None:
        """Sends what has been said, unless the database is too slow to take it."""
        self._sender.close()
        self._receiver.close()


class _Line:
    """A thread with a connection of its own."""

    def __init__(self, connect: Connect, name: str) -> None:
        self._connect, self._name = connect, name
        self._thread: threading.Thread | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()

    def start(self) -> None:
        with self._lock, suppress(RuntimeError):  # No thread can be had, as at exit.
            if self._thread is None and not self._closed.is_set():
                thread = threading.Thread(target=self._work, name="flowc-live", daemon=True)
                thread.start()
                self._thread = thread

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        self._wake()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join(_CLOSING_SECONDS)

    def _open(self) -> Connection[Any]:
        connection = self._connect()
        connection.autocommit = True
        return connection

    def _work(self) -> None:
        raise NotImplementedError

    def _wake(self) -> None:
        raise NotImplementedError


class _Sender(_Line):
    def __init__(self, connect: Connect, name: str) -> None:
        super().__init__(connect, name)
        self._notes: deque[tuple[str, Json]] = deque(maxlen=NOTES_KEPT)
        self._changed: deque[str] = deque(maxlen=NOTES_KEPT)
        self._has_work = threading.Event()
        self._connection: Connection[Any] | None = None

    def add(self, run_id: str, note: Json) -> None:
        if note is None:
            self._changed.append(run_id)
        else:
            self._notes.append((run_id, note))
        if not self._has_work.is_set():
            self._has_work.set()
            self.start()

    def _wake(self) -> None:
        self._has_work.set()

    def _work(self) -> None:
        is_last = False
        while not is_last:
            self._has_work.wait()
            self._has_work.clear()
            is_last = self._closed.is_set()
            payloads = self._payloads()
            # Twice, since a connection learns of a restart only by being used.
            is_sent = not payloads or self._send(payloads) or self._send(payloads)
            self._closed.wait(_BATCH_SECONDS if is_sent else _RETRY_SECONDS)
        self._hang_up()

    def _payloads(self) -> list[str]:
        # The changes are taken first and sent last, so none overtakes a note from before it.
        changed = dict.fromkeys(self._changed.popleft() for _ in range(len(self._changed)))
        notes = [self._notes.popleft() for _ in range(len(self._notes))]
        texts = list(filter(None, map(_encoded, [*notes, *changed.items()])))
        batch = f"[{','.join(texts)}]" if texts else ""
        pieces = [batch[at : at + _PIECE] for at in range(0, len(batch), _PIECE)]
        return [f"{self._name} {index} {len(pieces)} {it}" for index, it in enumerate(pieces, 1)]

    def _send(self, payloads: list[str]) -> bool:
        try:
            if self._connection is None:
                self._connection = self._open()
                self._connection.execute("SET synchronous_commit = off")
            query = f"SELECT pg_notify({_CHANNEL}, it) FROM unnest(%b::text[]) AS it"
            self._connection.execute(query, [payloads])
        except Exception as error:
            _log.debug("Live events were not sent: %s", error)
            self._hang_up()
            return False
        return True

    def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


class _Receiver(_Line):
    def __init__(self, connect: Connect, name: str, deliver: Hearer) -> None:
        super().__init__(connect, name)
        self._deliver = deliver
        self._pieces: list[str] = []
        self._bell: socket.socket | None = None
        self.is_listening = False

    def _wake(self) -> None:
        if self._bell:
            self._bell.close()

    def _work(self) -> None:
        self._bell, ear = socket.socketpair()
        with self._bell, ear:
            while not self._closed.is_set():
                try:
                    with self._open() as connection:
                        self._listen(connection, ear)
                except Exception as error:
                    _log.debug("Live events are not being heard: %s", error)
                self.is_listening = False
                self._closed.wait(_RETRY_SECONDS)

    def _listen(self, connection: Connection[Any], ear: socket.socket) -> None:
        ((channel,),) = connection.execute(f"SELECT {_CHANNEL}").fetchall()
        connection.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
        self.is_listening = True
        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            selector.register(ear, selectors.EVENT_READ)
            while not self._closed.is_set():
                for notice in connection.notifies(timeout=0):
                    with suppress(ValueError, TypeError):  # Anyone may notify, and say anything.
                        self._take(notice.payload)
                selector.select()

    def _take(self, payload: str) -> None:
        sender, index, count, piece = payload.split(" ", 3)
        if sender == self._name:  # Its hearers were told as it was said.
            return
        if index == "1":
            self._pieces = []
        self._pieces.append(piece)
        if index == count:
            batch, self._pieces = "".join(self._pieces), []
            for run_id, note in json.loads(batch):
                self._deliver(run_id, note)


def _encoded(item: tuple[str, Json]) -> str | None:
    """As ASCII, which can be cut anywhere, and which a database of any encoding takes."""
    try:
        text = json.dumps(item, separators=(",", ":"))
    except (TypeError, ValueError, RuntimeError):
        return None
    return text if len(text) <= LONGEST_NOTE else None
