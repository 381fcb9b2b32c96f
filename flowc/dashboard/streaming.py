"""The text that models are streaming now, in this process. It is in no journal until it ends."""

import threading

from flowc.engine.events import (
    Event,
    RunEnded,
    RunStarted,
    StepCancelled,
    StepFinished,
    TextStreamed,
)


class Streams:
    """A listener."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs: dict[str, dict[str, list[str]]] = {}

    def __call__(self, event: Event) -> None:
        with self._lock:
            match event:
                case TextStreamed():
                    texts = self._runs.setdefault(event.run_id, {})
                    texts.setdefault(event.path, []).append(event.text)
                case StepFinished() | StepCancelled():
                    self._runs.get(event.run_id, {}).pop(event.path, None)
                case RunStarted() | RunEnded():
                    self._runs.pop(event.run_id, None)

    def text_in(self, run_id: str, path: str) -> str | None:
        """That of this request, or of the newest inside this step."""
        with self._lock:
            for where, pieces in reversed(self._runs.get(run_id, {}).items()):
                if where == path or where.startswith(f"{path}/"):
                    return "".join(pieces)
        return None
