"""Whether another attempt may succeed, and how soon."""

import errno
import math
import re
import time
from collections.abc import Mapping
from typing import Any

from flowc.engine.errors import Transient

# Classes go by package and name, so that no library is imported just to be recognised.
_TRANSIENT_CLASSES = {
    "aiohttp": {"ClientConnectionError", "ClientPayloadError"},
    "anthropic": {"APIConnectionError"},
    "http": {"IncompleteRead"},
    "httpx": {"TimeoutException", "NetworkError", "RemoteProtocolError"},
    "httpx2": {"TimeoutException", "NetworkError", "RemoteProtocolError"},
    "openai": {"APIConnectionError"},
    "requests": {"Timeout", "ConnectionError", "ChunkedEncodingError"},
    "socket": {"gaierror"},
    "ssl": {"SSLEOFError"},
    "subprocess": {"TimeoutExpired"},
    "urllib3": {"TimeoutError", "ProtocolError"},
}
_NO_ROUTE = {errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH}

# The bare word "quota" will not do: providers use it for limits that lift within the minute.
_EXHAUSTED_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|spend[_ ]limit"
    r"|quotaId\W+\w*PerDay|ServiceQuotaExceeded",
    re.IGNORECASE,
)


def is_transient_status(status: int) -> bool:
    return status in (408, 429) or 500 <= status <= 599


def tells_of_exhausted_quota(text: str) -> bool:
    return _EXHAUSTED_QUOTA.search(text) is not None


def requested_pause(headers: Mapping[str, str]) -> float:
    """The seconds that a response asks us to wait, or 0."""
    lowered = {name.lower(): value for name, value in headers.items()}
    after = lowered.get("retry-after", "")
    milliseconds = _seconds(lowered.get("retry-after-ms"))
    return milliseconds / 1000 or _seconds(after) or _seconds_until(after)


def is_transient(error: BaseException) -> bool:
    if isinstance(error, Transient):
        return True
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_transient, error.exceptions))
    if (status := status_of(error)) is not None:
        said = f"{error} {_peek(error, 'body')} {_peek(error, 'response', 'text')}"
        return is_transient_status(status) and not tells_of_exhausted_quota(said)
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return False
    classes = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(error).__mro__}
    if ("urllib", "URLError") in classes:
        reason = _peek(error, "reason")
        return isinstance(reason, BaseException) and is_transient(reason)
    return (
        isinstance(error, TimeoutError | ConnectionError)
        or (isinstance(error, OSError) and error.errno in _NO_ROUTE)
        or any(name in _TRANSIENT_CLASSES.get(package, ()) for package, name in classes)
    )


def pause_after(error: BaseException) -> float:
    """The pause that an exception asks for, by its `retry_after` or by its response's headers."""
    headers = _peek(error, "response", "headers") or _peek(error, "headers") or {}
    return _seconds(_peek(error, "retry_after")) or requested_pause(headers)


def status_of(error: BaseException) -> int | None:
    for path in (("response", "status_code"), ("status_code",), ("status",)):
        status = _peek(error, *path)
        if isinstance(status, int) and 400 <= status <= 599:
            return status
    return None


def _peek(value: Any, *path: str) -> Any:
    """An attribute of a stranger's object, whose properties may raise anything."""
    try:
        for name in path:
            value = getattr(value, name)
    except Exception:
        return None
    return value


def _seconds(value: Any) -> float:
    try:
        seconds = float(value)
    except (TypeError, ValueError):
        return 0
    return seconds if 0 < seconds < math.inf else 0


def _seconds_until(date: str) -> float:
    from email.utils import mktime_tz, parsedate_tz  # slow to import, and seldom needed

    try:
        moment = parsedate_tz(date)
        return _seconds(mktime_tz(moment) - time.time()) if moment else 0
    except (ValueError, OverflowError):
        return 0
