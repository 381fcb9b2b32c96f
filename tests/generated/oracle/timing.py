"""The clock, the world outside, and work that runs at once."""

import itertools
from dataclasses import replace
from functools import partial

from tests.generated.oracle.state import Cancelled, Error, Jump, Prediction, Stopped, Task
from tests.generated.script import Raise

SETTLING = "until all else at this moment has been done"


class Timing:
    def __init__(self, script):
        self.script, self.now = script, 0.0
        self.prediction = Prediction()
        self.reach = self.prediction.reached.add
        self.signals, self.waiters = [], []
        self.numbers = itertools.count()

    def sleep(self, seconds, here):
        due = self.now + seconds
        here.check()
        while True:
            yield [due]
            here.check()
            if self.now >= due:
                return

    def outside(self, callee, subject, here):
        here.check()
        yield [SETTLING]
        here.check()
        seconds, reply = self.script.begin(callee, subject)
        yield from self.sleep(seconds, here)
        self.prediction.calls.append((callee, subject))
        self.prediction.times.append(self.now)
        self.prediction.steps.append(here.steps)
        if isinstance(reply, Raise):
            raise Error(reply.error.__name__)
        return reply

    def signal(self, here):
        here.check()
        if self.signals:
            self.reach("early signal")
            return self.signals.pop(0)
        self.waiters.append(mine := [])
        while not mine:
            yield []
            if here.task.cancelled:
                self.waiters = [each for each in self.waiters if each is not mine]
                raise Cancelled
        return mine[0]

    def whole(self, work, here):
        """Work that was cancelled on its way has no result, even if it got to its end."""
        here.check()
        try:
            value = yield from work
        except (Error, Jump):
            here.check()
            raise
        here.check()
        return value

    def together(self, jobs, here, settle, limit=None, is_ready=lambda index: True):
        """Run jobs until `settle` raises or returns true, then cancel the rest and await them."""
        here.check()
        inside = replace(here, task=Task(here.task))
        left, running, polled, ending = list(range(len(jobs))), {}, {}, None
        while True:
            if here.task.cancelled and not ending:
                ending, polled = Cancelled(), {}
            has_room = not ending and len(running) < (limit or len(jobs))
            index = next((each for each in running if each not in polled), None)
            if index is None and has_room and (ready := list(filter(is_ready, left))):
                left.remove(index := ready[0])
                running[index] = self.whole(jobs[index](inside), inside)
            if index is None:
                if not running:
                    break
                yield [time for awaited in polled.values() for time in awaited]
                polled = {}
                continue
            try:
                polled[index] = next(running[index])
                continue
            except StopIteration as end:
                outcome = end.value
            except (Error, Jump, Cancelled, Stopped) as exception:
                outcome = exception
            del running[index]
            if isinstance(outcome, Stopped) or (isinstance(outcome, Cancelled) and not ending):
                ending = outcome
            elif not ending:
                try:
                    ending = settle(index, outcome)
                except (Error, Jump) as exception:
                    ending = exception
            if ending and not inside.task.told_to_stop:
                inside.task.told_to_stop, polled = True, {}
        if isinstance(ending, Exception):
            raise ending

    def within(self, seconds, work, here):
        """A list of the value, or an empty one if time ran out."""
        values = []

        def settle(index, outcome):
            if isinstance(outcome, Exception):
                raise outcome
            values.extend([outcome] if index == 0 else [])
            return True

        yield from self.together([work, partial(self.sleep, seconds)], here, settle)
        return values
