"""The text that models are streaming now. It is in no journal until it ends."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.engine.events import TextStreamed
from flowc.engine.relaying import event_of, step_begun_in

_REQUESTS_KEPT: Final = 1000
"""Nothing says when one has ended, so those that have been silent longest are forgotten."""


class Streams:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._texts: OrderedDict[tuple[str, str], str] = OrderedDict()

    def hear(self, run_id: str, note: Json) -> None:
        if path := step_begun_in(note):
            with self._lock:
                self._texts.pop((run_id, path), None)
        elif isinstance(event := event_of(run_id, note), TextStreamed):
            with self._lock:
                key = run_id, event.path
                self._texts[key] = self._texts.pop(key, "") + event.text
                if len(self._texts) > _REQUESTS_KEPT:
                    self._texts.popitem(last=False)

    def text_in(self, run_id: str, path: str, is_open: Callable[[str], bool]) -> str | None:
        """That of this request, or of the last by path of those that are open inside this step."""
        with self._lock:
            inside = {
                where: text
                for (run, where), text in self._texts.items()
                if run == run_id and (where == path or where.startswith(f"{path}/"))
            }
        return inside.get(max(filter(is_open, inside), default=""))
