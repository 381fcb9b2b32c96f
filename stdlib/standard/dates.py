"""The clock and the calendar."""

import difflib
from datetime import UTC, datetime, timedelta
from typing import TypedDict
from zoneinfo import ZoneInfo, available_timezones

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class DateTime(TypedDict):
    iso: str
    weekday: str
    timestamp: int


def date_time(
    timezone: str = "UTC", time: str | None = None, add_days: int = 0, add_minutes: int = 0
) -> DateTime:
    """Tell the date and time in a zone such as `Europe/Paris`: now, or at an ISO 8601 `time`.

    A `time` with no offset is taken to be in the zone. `add_days` moves by calendar days and keeps
    the time of day; `add_minutes` adds elapsed time. Either may be negative.
    """
    place = _zone(timezone)
    moment = datetime.fromisoformat(time.strip()) if time else datetime.now(UTC)
    moment = moment.astimezone(place) if moment.tzinfo else moment.replace(tzinfo=place)
    if add_days:  # Even adding nothing forgets which of two repeated hours is meant.
        moment += timedelta(days=add_days)
    moment = (moment.astimezone(UTC) + timedelta(minutes=add_minutes)).astimezone(place)
    return DateTime(
        iso=moment.isoformat(timespec="seconds"),
        weekday=_WEEKDAYS[moment.weekday()],
        timestamp=int(moment.timestamp()),
    )


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        near = difflib.get_close_matches(name[:100], available_timezones(), n=1, cutoff=0.5)
        advice = f"did you mean `{near[0]}`?" if near else "give a name such as `Europe/Paris`"
        raise ValueError(f"`{name}` is not a time zone; {advice}") from None
