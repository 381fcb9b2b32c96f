"""What one step was given and what it gave."""

from flowc.compiler.ir.effects import MODEL_EFFECT
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.codec import encode_unweighed
from flowc.compiler.ir.states import OK, Fork
from flowc.dashboard.chronicle import Chronicle, Visit
from flowc.engine.holdings import mentioned
from flowc.engine.spending import model_of
from flowc.engine.views import shown
from flowc.telemetry.capture import Capture, without_connection


def contents_of(visit: Visit, run: Chronicle, media: list[Json], level: Capture) -> dict[str, Json]:
    """Nothing is cut short, or these would not be the messages that the model saw."""
    if level == "off":
        return {"hidden": True, "input": None, "output": None, "model": None, "media": []}
    is_fork = isinstance(visit.step.state, Fork)
    given = without_connection(shown(visit.input[0] if is_fork and visit.input else visit.input))
    output = without_connection(shown(visit.value)) if visit.outcome == OK else None
    is_request = visit.known_as == ("model", MODEL_EFFECT) and isinstance(given, dict)
    return {
        "hidden": False,
        "input": given,
        "output": output,
        "model": _request(given, model_of(run.spent.get(visit.path, {}))) if is_request else None,
        "media": mentioned(encode_unweighed([given, output]).decode(), media) if media else [],
    }


def _request(given: dict[str, Json], answered_by: str | None) -> dict[str, Json]:
    model = given.get("model")
    return {
        "name": answered_by or (model.get("name") if isinstance(model, dict) else model),
        "messages": given.get("messages", []),
        "tools": [tool["name"] for tool in given.get("tools") or ()],
    }
