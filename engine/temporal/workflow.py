"""The one workflow, which drives every flow.

It knows nothing of graphs, so a new flow or a new flowc replays its histories as they are. For the
same reason its commands, names and payloads are a stored format: change them with a patch marker.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Final

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

WORKFLOW: Final = "flowc.run"
TURN: Final = "flowc.turn"
EFFECT: Final = "flowc.effect"
WAKE: Final = "flowc.wake"

MAX_IN_FLIGHT: Final = 1000
"""Temporal allows a workflow 2,000 pending activities."""
LONG_HISTORY: Final = 2_000
"""From this many events, it continues as new as soon as nothing is in flight."""
FULL_HISTORY: Final = 8_000
"""From this many it does so anyway, and workers see its calls through. Temporal allows 51,200."""
_DRAINING: Final = timedelta(seconds=1)
_HANDING_OVER: Final = timedelta(seconds=4)
"""In this time a worker learns that Temporal has lost track of its calls, and claims them."""
HEARTBEAT_TIMEOUT: Final = timedelta(seconds=15)
_TIDYING: Final = timedelta(seconds=7)
"""How long what follows a cancelled effect waits for it to hear of that, and to end."""
_AFTER_A_FAILED_TURN: Final = 5.0
_A_YEAR: Final = timedelta(days=365)

# An effect's error is its result, which the graph may retry. These are for lost workers and stores.
_EFFECT_RETRIES: Final = RetryPolicy(timedelta(seconds=0.2), 2, timedelta(seconds=10))
_TURN_RETRIES: Final = RetryPolicy(timedelta(seconds=0.1), maximum_attempts=3)


@dataclass
class Call:
    """An effect. A worker finds its arguments by replaying the run, from its last snapshot."""

    run_id: str
    name: str
    """A digest of the operation's id."""
    function: str
    task_queue: str


@dataclass
class Standing:
    run_id: str
    in_flight: list[str]
    room: int


@dataclass
class Plan:
    start: list[Call] = field(default_factory=list)
    stop: list[str] = field(default_factory=list)
    sleep: float | None = None
    """Seconds until the run's next timer is due."""
    is_over: bool = False


@workflow.defn(name=WORKFLOW, sandboxed=False)
class RunWorkflow:
    """Each turn compares what is in flight with what is pending, so a spare one does no harm."""

    def __init__(self) -> None:
        self._in_flight: dict[str, asyncio.Task[None]] = {}
        self._stopping: set[str] = set()
        self._alarm: tuple[float, asyncio.Task[None]] | None = None
        self._has_news = True
        self._turns = 0

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        """The run has an answer, a signal or a cancellation in its inbox, or has been resumed."""
        self._has_news = True

    @workflow.run
    async def run(self, run_id: str, has_left_calls: bool = False) -> None:
        if has_left_calls:
            await workflow.sleep(_HANDING_OVER)
        while True:
            await workflow.wait_condition(lambda: self._has_news)
            if self._history >= (FULL_HISTORY if self._in_flight else LONG_HISTORY):
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: not self._in_flight, timeout=_DRAINING)
                workflow.continue_as_new(args=[run_id, bool(self._in_flight)])
            self._has_news = False
            plan = await self._turn(run_id)
            stopped = [name for name in plan.stop if self._stop(name)]
            for call in plan.start:
                self._in_flight[call.name] = asyncio.create_task(self._perform(call, stopped))
            self._set_alarm(plan.sleep)
            if plan.is_over and not self._has_news:
                return

    @property
    def _history(self) -> int:
        """Turns that follow one another with no pause are not in the server's count yet."""
        return max(workflow.info().get_current_history_length(), self._turns)

    async def _turn(self, run_id: str) -> Plan:
        self._turns += 1
        try:
            plan: Plan = await workflow.execute_local_activity(
                TURN,
                Standing(run_id, list(self._in_flight), MAX_IN_FLIGHT - len(self._in_flight)),
                result_type=Plan,
                start_to_close_timeout=timedelta(minutes=5),
                retry_policy=_TURN_RETRIES,
            )
        except ActivityError:
            return Plan(sleep=_AFTER_A_FAILED_TURN)
        return plan

    async def _perform(self, call: Call, after: list[str]) -> None:
        try:
            if after:
                with suppress(TimeoutError):
                    await workflow.wait_condition(
                        lambda: self._stopping.isdisjoint(after), timeout=_TIDYING
                    )
            await workflow.execute_activity(
                EFFECT,
                call,
                task_queue=call.task_queue,
                start_to_close_timeout=_A_YEAR,
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=_EFFECT_RETRIES,
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
                summary=call.function,
            )
        except (ActivityError, asyncio.CancelledError):
            pass  # The next turn says whether it is still wanted.
        finally:
            del self._in_flight[call.name]
            self._stopping.discard(call.name)
            self._has_news = True

    def _stop(self, name: str) -> bool:
        if name not in self._in_flight or name in self._stopping:
            return False
        self._stopping.add(name)
        return self._in_flight[name].cancel()

    def _set_alarm(self, sleep: float | None) -> None:
        """One that is set too early is left to ring: most deadlines are never reached."""
        if sleep is None:
            return
        if sleep <= 0:
            self._has_news = True
            return
        sleep = min(sleep, _A_YEAR.total_seconds())
        at = workflow.time() + sleep
        if self._alarm and self._alarm[0] <= at + 0.1:
            return
        if self._alarm:
            self._alarm[1].cancel()
        self._alarm = at, asyncio.create_task(self._ring(sleep))

    async def _ring(self, sleep: float) -> None:
        await workflow.sleep(sleep)
        self._alarm, self._has_news = None, True
