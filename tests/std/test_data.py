import time

import pytest

from flowc import std
from tests.tools.calling import call, fault


@pytest.mark.parametrize(
    ("arguments", "iso"),
    [
        ({"time": "2026-01-01T23:30Z"}, "2026-01-02T00:30:00+01:00"),
        ({"time": "2026-03-28 12:00", "add_days": 1}, "2026-03-29T12:00:00+02:00"),
        ({"time": "2026-03-28 12:00", "add_minutes": 1440}, "2026-03-29T13:00:00+02:00"),
        ({"time": "2026-03-29 02:30"}, "2026-03-29T03:30:00+02:00"),
        ({"time": "2026-10-25T01:30Z"}, "2026-10-25T02:30:00+01:00"),
    ],
)
def test_times_are_told_across_changes_of_the_clocks(arguments, iso):
    assert call(std.date_time, timezone="Europe/Paris", **arguments)["iso"] == iso


def test_the_time_is_now_unless_given():
    before = int(time.time())
    assert before <= call(std.date_time)["timestamp"] <= time.time()
    assert call(std.date_time, time="2026-01-01")["weekday"] == "Thursday"


@pytest.mark.parametrize("zone", ["Europe/Pariss", "Europe", "../x", ""])
def test_an_unknown_zone_is_explained(zone):
    assert "is not a time zone; " in str(fault(std.date_time, timezone=zone))


SHOP = {"items": [{"name": "thé\n", "price": 3}, {"name": "pot", "price": 30}]}


def test_a_json_path_selects():
    assert call(std.json_path, value=SHOP, path="$.items[?@.price < 10].name") == ["thé\n"]
    assert call(std.json_path, value=SHOP, path="$.absent") == []
    assert call(std.json_path, value='["ab", "ba"]', path="$[?match(@, 'a.')]") == ["ab"]
    assert "cannot apply the JSONPath `$[`" in str(fault(std.json_path, value=SHOP, path="$["))


def test_a_json_path_is_bounded_in_size_and_in_time(monkeypatch):
    many = "$" + "[0,0,0,0,0,0,0,0,0,0]" * 12
    nested = [[[[[[[[[[[["x" * 100]]]]]]]]]]]]
    assert "limit of 100,000 bytes" in str(fault(std.json_path, value=nested, path=many))
    monkeypatch.setenv("FLOWC_STD_TIMEOUT", "0.3")
    assert fault(std.json_path, value=nested, path=f"{many}.absent").kind == "TimeoutError"
