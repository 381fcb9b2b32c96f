"""Runs that start by the clock."""

from flowc.scheduling.ticking import tick
from flowc.scheduling.timetable import sync

__all__ = ["sync", "tick"]
