"""The moments at which a schedule ticks, in whole seconds since the Unix epoch."""

from bisect import bisect_right
from datetime import UTC, datetime, tzinfo
from functools import partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from flowc import extras
from flowc.compiler.ir.schedules import Schedule


class BadCalendar(Exception):
    """A schedule's ticks cannot be worked out."""


def next_tick(schedule: Schedule, after: float) -> int:
    if schedule.every:
        return (int(after) // schedule.every + 1) * schedule.every
    return next_match(schedule.cron or "", zone_named(schedule.timezone), after)


def latest_tick(schedule: Schedule, first: int, now: float) -> int:
    """The last tick from `first` up to `now`. It bisects, as there may be millions."""
    following = partial(next_tick, schedule)
    if following(first) > now:
        return first
    return first + bisect_right(range(first, int(now) + 1), now, key=following)


def next_match(cron: str, zone: tzinfo, after: float) -> int:
    extras.require("schedules", "`cron`", BadCalendar)
    from cronsim import CronSim, CronSimError

    if len(cron.split()) != 5:
        raise BadCalendar("`cron` has five fields: minute, hour, day of month, month, day of week")
    try:
        matches = CronSim(cron, datetime.fromtimestamp(int(after), zone))
    except (CronSimError, ValueError) as error:
        raise BadCalendar(f"`cron` cannot be read: {str(error).lower()}") from None
    for match in matches:
        if match.timestamp() > after:  # In a repeated hour, the first match may be in the past.
            return int(match.timestamp())
    raise BadCalendar("no date matches this `cron`")


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadCalendar(f"there is no time zone `{name}`") from None
