"""What a program means, by walking its tree. It is written from the manual, and uses no flowc.

The modules build on one another: `timing`, `steps`, `statements`, `concurrency`.

Each method is a generator, which yields the times that it is waiting for. Concurrent work is
polled in written order whenever the clock moves, so the oracle also knows who wins a race.
"""

from collections import ChainMap

from tests.generated.oracle.concurrency import Concurrency
from tests.generated.oracle.state import Cancelled, Error, Here, Stopped, Task
from tests.generated.oracle.timing import SETTLING

TOO_CLOSE = 0.0001
"""The language does not order events at one moment, and a retry's pause has some jitter."""


def predict(program, script, text):
    return Oracle(script).run(program, text)


class Oracle(Concurrency):
    def run(self, program, text):
        root, letters, result = Task(), self.script.letters(), self.prediction
        running = self.flow(program.main, text, Here(ChainMap(), root, []))
        try:
            while True:
                awaited = next(running)
                if SETTLING in awaited:
                    continue
                times = sorted([*awaited, *(time for time, _ in letters)])
                if not times:
                    break
                result.is_certain &= len(times) == 1 or times[1] - times[0] > TOO_CLOSE
                self.now = times[0]
                if letters and letters[0][0] == self.now:
                    if (signal := letters.pop(0)[1]) is None:
                        root.told_to_stop = True
                    else:
                        (self.waiters.pop(0) if self.waiters else self.signals).append(signal)
        except StopIteration as end:
            result.status, result.output = "completed", end.value
        except Stopped as stop:
            result.status, result.output = "stopped", stop.output
        except Error as error:
            result.status, result.error = "failed", error.kind
        except Cancelled:
            result.status = "cancelled"
        self.reach(result.status)
        return result
