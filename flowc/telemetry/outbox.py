"""Hands runs to one destination on a thread, so that no run waits for it or fails with it."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Final

from flowc.engine.views import Run

MOST_WAITING: Final = 10_000
CLOSING_SECONDS: Final = 5.0

logger = logging.getLogger("flowc")
_busy: set["Outbox"] = set()


class Outbox:
    """It has a thread only while it has runs to deliver."""

    def __init__(self, name: str, deliver: Callable[[Run], object]) -> None:
        self._name, self._deliver = name, deliver
        self._waiting: deque[Run] = deque()
        """The first is being delivered."""
        self._changed = threading.Condition()

    def post(self, run: Run) -> None:
        with self._changed:
            if len(self._waiting) >= MOST_WAITING:
                logger.warning("%s is too far behind to be given run %s", self._name, run.id)
                return
            if not self._waiting:
                _busy.add(self)
                name = f"flowc {self._name}"
                threading.Thread(target=self._work, args=[run], name=name, daemon=True).start()
            self._waiting.append(run)

    def drain(self, seconds: float) -> None:
        """Wait so long, and then give up on what is left."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._waiting, seconds):
                left = len(self._waiting)
                logger.warning("%s is too slow: closing with %d trace(s) unsent", self._name, left)
                self._waiting = deque([self._waiting[0]])
                _busy.discard(self)

    def _work(self, run: Run | None) -> None:
        while run is not None:
            try:
                self._deliver(run)
            except BaseException as error:
                logger.warning("%s failed to export run %s: %r", self._name, run.id, error)
            with self._changed:
                self._waiting.popleft()
                run = self._waiting[0] if self._waiting else None
                if run is None:
                    _busy.discard(self)
                    self._changed.notify_all()


def drain_all(outboxes: Iterable[Outbox] = _busy) -> None:
    deadline = time.monotonic() + CLOSING_SECONDS
    for outbox in list(outboxes):
        outbox.drain(max(deadline - time.monotonic(), 0))


atexit.register(drain_all)  # For engines that nobody closed.
