"""Schedules, declared in Python."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from flowc.building.declarable import name_for
from flowc.dsl import syntax as s
from flowc.dsl.python.places import caller
from flowc.dsl.python.values import settings

if TYPE_CHECKING:
    from flowc.building.assembly import Assembly


class ScheduleOptions(TypedDict, total=False):
    every: float | timedelta
    cron: str
    timezone: str
    inputs: Mapping[str, object]
    on_missed: Literal["run", "skip"]
    on_overlap: Literal["run", "skip"]


class Schedule:
    """It starts the flow that is declared with `@flowc.flow(schedules=[...])`, once deployed."""

    def __init__(self, name: str, /, **options: Unpack[ScheduleOptions]) -> None:
        if "flow" in options:
            raise TypeError("to start a flow, write `@flowc.flow(schedules=[...])` above it")
        if isinstance(every := options.get("every"), timedelta):
            options["every"] = every.total_seconds()
        self._name = name_for(None, name, "schedule")
        self._options = options
        self._at = caller()

    def __repr__(self) -> str:
        return f"<Schedule {self._name}>"

    def _declare(self, assembly: Assembly, flow: s.Name) -> s.Declaration:
        at = self._at
        with assembly.declaring(at):
            properties = (
                s.Setting(s.Name("flow", span=at), flow, span=at),
                *settings(self._options),
            )
        return s.Entity(
            s.Name("schedule", span=at), s.Name(self._name, span=at), properties, span=at
        )
