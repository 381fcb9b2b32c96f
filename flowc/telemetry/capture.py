"""How much of a run's messages and tool I/O a trace holds. The journal always holds results."""

import os
import re
from typing import Final, Literal, TypeAlias, cast, get_args

from flowc.compiler.ir.node import Json
from flowc.engine.errors import Refused

Capture: TypeAlias = Literal["off", "standard", "full"]

MOST_CHARACTERS: Final = 2000
MOST_ITEMS: Final = 100

_CONNECTION: Final = frozenset({"base_url", "api_key_env", "extra"})
_ADDRESS_IN_A_FAILURE: Final = r"\b(failed|answered|answered HTTP \d+) at https?://\S*[^\s:]"


def level_of(given: str | None) -> Capture:
    """The level that the code gives, or else the environment."""
    level = given if given is not None else os.environ.get("FLOWC_CAPTURE") or "standard"
    if level not in get_args(Capture):
        source = "FLOWC_CAPTURE" if given is None else "capture="
        raise Refused(f"{source} is one of {', '.join(get_args(Capture))}, not {level!r}")
    return cast(Capture, level)


def captured_trace(trace: dict[str, Json], level: Capture) -> dict[str, Json]:
    """Names, times, statuses, usage and metadata are kept at every level."""

    def holding(record: dict[str, Json], *names: str) -> dict[str, Json]:
        return record | {name: captured(record[name], level) for name in names if name in record}

    return holding(trace, "output") | {
        "inputs": holding(trace["inputs"], *trace["inputs"]),
        "variables": holding(trace["variables"], *trace["variables"]),
        "error": trace["error"] and holding(trace["error"], "message", "violation"),
        "waiting": [holding(question, "shows") for question in trace["waiting"]],
        "steps": [
            holding(step, "input", "output") | {"error": captured_error(step["error"], level)}
            for step in trace["steps"]
        ],
    }


def captured(value: Json, level: Capture) -> Json:
    if level == "off":
        return None
    value = without_connection(value)
    return value if level == "full" else _shortened(value)


def captured_error(summary: str | None, level: Capture) -> str | None:
    """Of `kind: message`, the kind is always kept. The message may quote anything."""
    return summary and (captured(summary, level) or kind_of(summary))


def kind_of(summary: str) -> str:
    return summary.partition(": ")[0]


def without_connection(value: Json, in_a_model: bool = False) -> Json:
    """Less where each model is and how to get in, be it in a request or in a failure's words."""
    match value:
        case str() if "://" in value:
            return re.sub(_ADDRESS_IN_A_FAILURE, r"\1 at [hidden]", value)
        case list():
            return [without_connection(item, in_a_model) for item in value]
        case dict():
            in_a_model = in_a_model or ("name" in value and "base_url" in value)
            return {
                key: without_connection(item, in_a_model or key == "model")
                for key, item in value.items()
                if not (in_a_model and key in _CONNECTION)
            }
    return value


def _shortened(value: Json) -> Json:
    match value:
        case str() if (over := len(value) - MOST_CHARACTERS) > 0:
            return f"{value[:MOST_CHARACTERS]}[cut {over} characters]"
        case list():
            over = len(value) - MOST_ITEMS
            mark = [f"[cut {over} items]"] if over > 0 else []
            return [*map(_shortened, value[:MOST_ITEMS]), *mark]
        case dict():
            return {key: _shortened(item) for key, item in value.items()}
    return value
