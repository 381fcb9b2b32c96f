"""How Ctrl-C ends a wait for a store's server. That wait blocks the loop, so no task can end it."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Final

_UNWINDING_SECONDS: Final = 5.0
_stopped_at = float("-inf")


def stop_waiting() -> None:
    """Have every store give up on an outage that it is in, or meets as the caller unwinds."""
    global _stopped_at
    _stopped_at = time.monotonic()


def was_stopped_since(moment: float) -> bool:
    return _stopped_at + _UNWINDING_SECONDS >= moment


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """Handlers such as asyncio's only leave word for the loop. They are still called."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    handlers = {it: handler for it in numbers if callable(handler := signal.getsignal(it))}
    try:
        for number, handler in handlers.items():
            signal.signal(number, partial(_stop_and_call, handler))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _stop_and_call(
    handler: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None
) -> None:
    stop_waiting()
    handler(number, frame)
