"""Where the walk is, the ways to leave there, and what it has found."""

from collections import ChainMap
from dataclasses import dataclass, field, replace


class Error(Exception):
    def __init__(self, kind):
        self.kind = kind


class Jump(Exception):
    def __init__(self, how, value=None):
        self.how, self.value = how, value


class Cancelled(Exception):
    pass


class Stopped(Exception):
    def __init__(self, output):
        self.output = output


@dataclass
class Task:
    parent: "Task | None" = None
    told_to_stop: bool = False

    @property
    def cancelled(self):
        return self.told_to_stop or bool(self.parent and self.parent.cancelled)


@dataclass(frozen=True)
class Here:
    variables: ChainMap
    task: Task
    undos: list
    steps: tuple = ()
    """The steps around this point that may be made again, from the outside in."""

    def check(self):
        if self.task.cancelled:
            raise Cancelled

    def shielded(self):
        return replace(self, task=Task())

    def apart(self, **variables):
        return replace(self, variables=self.variables.new_child(variables))


@dataclass
class Prediction:
    status: str = "waiting"
    output: str | None = None
    error: str | None = None
    calls: list = field(default_factory=list)
    """Those that finished, in order: the callee and what it was asked."""
    times: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    """For each call, `Here.steps`."""
    is_certain: bool = True
    """No two events came so close together that either might be first."""
    reached: set = field(default_factory=set)
