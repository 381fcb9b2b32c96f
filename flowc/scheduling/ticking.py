"""Starts the runs that are due.

A tick takes three steps: one transaction decides it and names its run, the run starts, and another
transaction notes that. Any keeper finishes a tick that it finds half done. Since the run's id comes
from the schedule and the tick, doing so twice starts one run.
"""

from __future__ import annotations

import secrets
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from flowc.compiler.ir.semantics.calendars import BadCalendar, latest_tick, next_tick
from flowc.engine.errors import Refused, StoreError
from flowc.scheduling.timetable import Standing, Tick, Timetable
from flowc.serving.deployments import Deployments

if TYPE_CHECKING:
    from flowc.engine.stores.protocol import Store
    from flowc.engine.views import Run
    from flowc.flows import Flow
    from flowc.runtime.core import RunOptions
    from flowc.runtime.engine import Engine

GRACE_SECONDS: Final = 60
"""A tick that is found later than this has been missed."""


async def tick(engine: Engine) -> None:
    """A keeper's duty. Any number of keepers may do it at once."""
    store, trouble = engine._core.store, None
    for seen in Timetable(store).all():
        try:
            standing = _decide(store, seen, engine._core.clock.now())
            if standing and (promised := _promise_of(standing)):
                _note(store, standing.name, await _start(engine, standing, promised))
        except StoreError as error:  # One damaged graph must not hold up the other schedules.
            trouble = error
    if trouble:
        raise trouble


def trigger(engine: Engine, name: str, model: str | None = None) -> Run:
    """Runs a schedule's flow here and now, be it paused or not. Its ticks stay as they were."""
    store = engine._core.store
    timetable = Timetable(store)
    standing, run_id = timetable.get(name), f"{name}-{secrets.token_hex(6)}"
    flow, inputs = _newest(store, standing), standing.schedule.inputs
    handle = engine.start(flow, inputs, id=run_id, model=model, metadata={"schedule": name})
    with store.transaction():
        if current := timetable.find(name):
            timetable.put(timetable.with_run(current, run_id))
    return handle.wait()


def _promise_of(standing: Standing) -> Tick | None:
    return standing.last if standing.last and standing.last.outcome == "starting" else None


def _decide(store: Store, seen: Standing, now: float) -> Standing | None:
    """Most beats find nothing due, and take no transaction."""
    timetable = Timetable(store)
    if _advanced(timetable, seen, now) == seen:
        return seen
    with store.transaction():
        current = timetable.find(seen.name)
        return current and timetable.put(_advanced(timetable, current, now))


def _advanced(timetable: Timetable, standing: Standing, now: float) -> Standing:
    if standing.paused or standing.due > now or _promise_of(standing):
        return standing
    schedule = standing.schedule
    try:
        at, due = latest_tick(schedule, standing.due, now), next_tick(schedule, now)
    except BadCalendar as error:  # It stays due, for a keeper that has what this one lacks.
        return replace(standing, last=Tick(standing.due, "refused", reason=str(error)))
    if schedule.on_missed == "skip" and now - at > GRACE_SECONDS:
        last = Tick(at, "skipped", reason="it was missed")
    elif going := timetable.going(standing):
        last = Tick(at, "skipped", reason=f"run {going[0]} had not finished")
    else:
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(at))
        last = Tick(at, "starting", f"{standing.name}-{stamp}")
    return replace(standing, due=due, last=last)


async def _start(engine: Engine, standing: Standing, promised: Tick) -> Tick:
    store, run_id = engine._core.store, str(promised.run)
    try:
        if not store.info(run_id):
            await _launch(engine, standing, run_id)
    except StoreError:
        raise  # The promise stands, for the next beat.
    except Refused as refusal:
        if not store.info(run_id):
            return Tick(promised.at, "refused", reason=str(refusal))
    return replace(promised, outcome="started")


async def _launch(engine: Engine, standing: Standing, run_id: str) -> None:
    flow, inputs = _newest(engine._core.store, standing), standing.schedule.inputs
    options: RunOptions = {"id": run_id, "metadata": {"schedule": standing.name}}
    request = engine._core.request(flow, inputs, options)
    try:
        await engine.astart(flow, inputs, **options)
    except StoreError:
        raise
    except Exception:  # Binding imports the flow's Python, which may raise anything.
        # Every keeper now tries it, and one that cannot take it flags it with the reason.
        await engine._core.set_aside(request)


def _note(store: Store, name: str, done: Tick) -> None:
    """Keepers may differ in what they can run, so one's start outranks another's refusal."""
    timetable = Timetable(store)
    with store.transaction():
        if not (standing := timetable.find(name)):
            return
        if done.run:
            standing = timetable.with_run(standing, done.run)
        if (last := standing.last) and last.at == done.at and last.outcome != "started":
            standing = replace(standing, last=done)
        timetable.put(standing)


def _newest(store: Store, standing: Standing) -> Flow:
    if flow := Deployments(store).newest(standing.schedule.flow):
        return flow
    raise Refused(f"the flow {standing.schedule.flow} is not deployed")
