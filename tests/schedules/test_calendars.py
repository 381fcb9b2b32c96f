from datetime import datetime

import pytest

from flowc.compiler.ir.schedules import Schedule
from flowc.compiler.ir.semantics.calendars import latest_tick, next_tick

SPRING, AUTUMN = "2027-03-28T", "2027-10-31T"


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


def in_paris(cron):
    return Schedule(flow="f", cron=cron, timezone="Europe/Paris")


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * mon-fri", "2027-03-26T09:00+01", ["2027-03-29T09:00+02"]),
        ("30 2 * * *", SPRING + "00:00+01", [SPRING + "03:00+02", "2027-03-29T02:30+02"]),
        ("0,30 2 * * *", SPRING + "00:00+01", [SPRING + "03:00+02", "2027-03-29T02:00+02"]),
        ("30 * * * *", SPRING + "01:00+01", [SPRING + "01:30+01", SPRING + "03:30+02"]),
        ("30 2 * * *", AUTUMN + "00:00+02", [AUTUMN + "02:30+02", "2027-11-01T02:30+01"]),
        ("30 2 * * *", AUTUMN + "02:10+01", ["2027-11-01T02:30+01"]),
        ("30 * * * *", AUTUMN + "02:00+02", [AUTUMN + "02:30+02", AUTUMN + "02:30+01"]),
    ],
)
def test_daylight_saving(cron, after, expected):
    moment = at(after)
    for each in expected:
        moment = next_tick(in_paris(cron), moment)
        assert moment == at(each)


@pytest.mark.parametrize("day", [SPRING, AUTUMN])
@pytest.mark.parametrize(
    "schedule", [in_paris("30 2 * * *"), in_paris("*/20 * * * *"), Schedule(flow="f", every=700)]
)
def test_the_latest_tick_is_the_one_that_counting_them_all_comes_to(schedule, day):
    midnight = at(day + "00:00Z")
    first = counted = next_tick(schedule, midnight - 3 * 86_400)
    for now in range(midnight - 3600, midnight + 3 * 3600, 600):
        while (following := next_tick(schedule, counted)) <= now:
            counted = following
        assert (
            latest_tick(schedule, first, now) == latest_tick(schedule, first, now + 0.5) == counted
        )
