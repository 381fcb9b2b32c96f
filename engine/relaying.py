"""What an effect tells of itself is in no journal, so it reaches other processes as notes."""

from typing import Any, Final

from flowc.compiler.ir.node import Json
from flowc.engine.events import Event, Progressed, TextStreamed, Warned
from flowc.engine.stores.live import Live

_KINDS: Final[dict[str, type[Any]]] = {
    "text": TextStreamed,
    "value": Progressed,
    "message": Warned,
}
"""By the one field that each has of its own, which is how a note is told from the others."""


class Relay:
    """A listener that is told only what effects report, and so does not count as an audience."""

    def __init__(self, live: Live) -> None:
        self._live = live

    def __call__(self, event: Event) -> None:
        for field, kind in _KINDS.items():
            if type(event) is kind:
                names = "path", "step", "agent", field
                self._live.say(event.run_id, {name: getattr(event, name) for name in names})

    def begin_text(self, run_id: str, path: str) -> None:
        """Whatever text this step has streamed before was that of an attempt which is lost."""
        self._live.say(run_id, {"begins": path})


def step_begun_in(note: Json) -> str | None:
    return note.get("begins") if isinstance(note, dict) else None


def event_of(run_id: str, note: Json) -> Event | None:
    """None if the note is not a relay's."""
    for field, kind in _KINDS.items():
        if isinstance(note, dict) and note.keys() == {"path", "step", "agent", field}:
            event: Event = kind(run_id, **note)
            return event
    return None
