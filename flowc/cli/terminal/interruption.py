"""Ctrl-C, SIGTERM, and a terminal that closes."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 2.0
_SIGNALS = [it for it in signal.Signals if it.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def interruptible(farewell: Callable[[], None]) -> Iterator[None]:
    """A signal unwinds the block, calls `farewell` and exits with the shell's status for it.

    If a tool holds up the unwinding, the process ends without it, after a moment or at a second
    signal. That is safe: to a run it is a crash.
    """
    status = 0
    leaving = threading.Lock()

    def take_leave() -> None:
        if leaving.acquire(blocking=False):
            farewell()

    def give_up() -> None:
        try:
            take_leave()
        finally:
            os._exit(status)

    def interrupt(number: int, _: object) -> None:
        nonlocal status
        is_first, status = not status, 128 + number
        deadline = threading.Timer(_GRACE_SECONDS if is_first else 0, give_up)
        deadline.daemon = True
        deadline.start()
        if is_first:
            raise KeyboardInterrupt

    # A shell starts its background jobs with Ctrl-C ignored, and means it.
    heeded = (n for n in _SIGNALS if signal.getsignal(n) != signal.SIG_IGN)
    previous = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield
    except KeyboardInterrupt:
        take_leave()
        sys.exit(status or 128 + signal.SIGINT)
    finally:
        if not status:
            for number, handler in previous.items():
                signal.signal(number, handler)
