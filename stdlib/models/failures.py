"""Turns a failed request into a `Model` error, and decides whether to try it again."""

import json
import re
from collections.abc import Mapping

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.faults import Fault
from flowc.stdlib.models.chains import OVERFLOW
from flowc.stdlib.models.interface import ContextOverflow
from flowc.stdlib.models.protocol import Endpoint
from flowc.stdlib.models.redaction import redactor_of
from flowc.stdlib.tools.failures import storable
from flowc.stdlib.tools.transience import (
    is_transient_status,
    requested_pause,
    status_of,
    tells_of_exhausted_quota,
)

_LONGEST_PAUSE = 120
_LONGEST_MESSAGE = 2000
_CONFLICT, _TOO_MANY_REQUESTS = 409, 429

# Some servers report these with a 5xx.
_CONTEXT_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|exceeds the available context size"
    r"|(prompt|input) is too long|reduce the length of the messages"
    r"|exceeds the context window|input token count.{0,40} exceeds|too large for model with"
    r"|exceed context limit|greater than the context length",
    re.IGNORECASE,
)
_BAD_REQUEST = re.compile(r"invalid_|authentication|permission|billing|not_found|too_large")
_RATE_LIMIT = re.compile(r"rate_limit")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d{1,9}(?:\.\d+)?)s")  # Gemini's, in the body.
# An error inside a stream may have no status, only words.
_PASSING_TROUBLE = re.compile(
    r"server[_ ]?error|api_error|internal|overloaded|unavailable|capacity|rate[_ ]?limit"
    r"|time[d_ ]*out",
    re.IGNORECASE,
)


class TooManyRequests(Fault):
    """The endpoint is alive, and wants fewer requests for now."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__("Model", message, transient=True, retry_after=retry_after)


def failure(endpoint: Endpoint, what: str, *, transient: bool = False) -> Fault:
    # Redacted before it is cut, or half a key could remain.
    message = redactor_of(endpoint).text(what)
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    message = storable(f"{endpoint.name} {message}")
    return Fault("Model", message, transient=transient)


def reported_failure(
    endpoint: Endpoint, body: Json, http_status: int, headers: Mapping[str, str]
) -> Fault:
    """An error in the provider's own words, whether it came with a bad status or after a 200."""
    error = _error_in(body)
    everything = json.dumps(error)
    status = http_status if http_status >= 300 else _status_in(error)
    if tells_of_exhausted_quota(everything):
        transient = False
    elif status is None:
        is_bad = _BAD_REQUEST.search(f"{error.get('type')} {error.get('code')}")
        transient = not is_bad and _PASSING_TROUBLE.search(everything) is not None
    elif (advice := headers.get("x-should-retry")) in ("true", "false"):
        transient = advice == "true"
    else:
        transient = is_transient_status(status) or status == _CONFLICT

    if http_status >= 300:
        what = f"answered HTTP {status}"
    else:
        what = f"failed while answering{f', with status {status}' if status else ''}"
    if http_status == 404 or 300 <= http_status < 400:
        what += f" at {endpoint.base_url}"
    fault = Fault("Model", everything, transient=transient, retry_after=requested_pause(headers))
    is_busy = status == _TOO_MANY_REQUESTS or (
        status is None and _RATE_LIMIT.search(f"{error.get('type')} {error.get('code')}")
    )
    return _judged(endpoint, what, _words(error), fault, is_busy=bool(is_busy))


def raised_failure(endpoint: Endpoint, fault: Fault, words: str) -> Fault:
    """What a model in this process raised, in these words."""
    what = "failed" if fault.kind == "Model" else f"raised {fault.kind}"
    is_busy = fault.__cause__ is not None and status_of(fault.__cause__) == _TOO_MANY_REQUESTS
    return _judged(endpoint, what, words, fault, is_busy=is_busy)


def misfire_in(body: Json) -> str | None:
    """Groq answers with an error when it cannot read its model's tool call."""
    error = _error_in(body)
    if error.get("code") != "tool_use_failed":
        return None
    said, written = error.get("message") or "it was malformed", error.get("failed_generation")
    return f"{said}; you wrote: {written}" if written else str(said)


def _judged(endpoint: Endpoint, what: str, words: str, cause: Fault, *, is_busy: bool) -> Fault:
    # A limit of tokens a minute may ask for shorter messages too.
    says_overflow = not is_busy and _CONTEXT_OVERFLOW.search(str(cause))
    if says_overflow or isinstance(cause, ContextOverflow):
        return ContextOverflow(f"{OVERFLOW}{failure(endpoint, f'{what}: {words}')}")
    transient, delay = cause.transient, _RETRY_DELAY.search(str(cause))
    pause = max(cause.retry_after, float(delay[1]) if delay else 0) if transient else 0
    if pause > _LONGEST_PAUSE:
        what += f" and asks for a wait of {pause:.0f} s"
        transient = False
    fault = failure(endpoint, f"{what}: {words}", transient=transient)
    fault.retry_after = pause
    return TooManyRequests(str(fault), pause) if is_busy and transient else fault


def _error_in(body: Json) -> dict[str, Json]:
    if isinstance(body, str):
        try:
            body = json.loads(body)
        except (ValueError, RecursionError):
            return {"message": " ".join(body.split())}
    if isinstance(body, list) and body:  # Google wraps its error in a list.
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    return body if isinstance(body, dict) else {"message": body}


def _status_in(error: dict[str, Json]) -> int | None:
    codes = (str(error.get(key)) for key in ("status_code", "code", "status"))
    return next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), None)


def _words(error: dict[str, Json]) -> str:
    said = error.get("message") or error.get("error") or error.get("detail")
    if not isinstance(said, str):
        said = json.dumps(said or error, ensure_ascii=False) if any(error.values()) else ""
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter quotes its upstream.
        said += f": {metadata['raw']}"
    labels = (error.get(key) for key in ("code", "type"))
    label = next((f" ({each})" for each in labels if each and isinstance(each, str)), "")
    return (said or "no reason was given") + label
