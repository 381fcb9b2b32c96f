"""`parallel`, `map`, `reduce` and `race`."""

import itertools
from functools import partial

from tests.generated.oracle.state import Error, Jump
from tests.generated.oracle.statements import Statements


class Concurrency(Statements):
    def parallel_(self, node, here):
        self.prediction.reached |= {f"parallel {option}=" for option in node.options}
        finished, failures = set(), []

        def run(branch, here):
            here = here.apart()
            yield from self.block([branch.statement], here)
            return here.variables[branch.name]

        def settle(index, outcome):
            if not isinstance(outcome, Error):
                here.variables[node.branches[index].name] = outcome
                finished.add(node.branches[index].name)
            elif "on_error" in node.options:
                failures.append(outcome)
            else:
                raise outcome

        def is_ready(index):
            return finished.issuperset(node.branches[index].needs)

        jobs = [partial(run, branch) for branch in node.branches]
        yield from self.together(jobs, here, settle, node.options.get("limit"), is_ready)
        if failures:
            raise Error("Parallel")

    def gather(self, jobs, options, here):
        """What the jobs yield, in their order."""
        values, failures = {}, []

        def settle(index, outcome):
            if isinstance(outcome, Jump):
                values[index] = outcome.value
            elif outcome and "on_error" not in options:
                raise outcome
            elif outcome:
                self.reach("skipped a failure")
                failures.append(outcome)
                if len(failures) > options.get("max_failures", len(jobs) - 1):
                    raise Error("Parallel")
            return len(values) == options.get("first")

        yield from self.together(jobs, here, settle, options.get("limit"))
        if len(failures) == len(jobs):
            raise Error("Parallel")
        return [values[index] for index in sorted(values)]

    def each(self, node, items, here):
        self.prediction.reached |= {f"{type(node).__name__.lower()} {o}=" for o in node.options}

        def run(item, here):
            return self.block(node.body, here.apart(**{node.item: item}))

        return self.gather([partial(run, item) for item in items], node.options, here)

    def map_(self, node, here):
        items = yield from self.values(node.items, here)
        here.variables[node.name] = yield from self.each(node, items, here)

    def reduce_(self, node, here):
        items = yield from self.values(node.items, here)
        for level in itertools.count():
            is_last = level == node.options.get("max_levels")
            items = yield from self.each(
                node, [items] if is_last else _cut(items, node.options), here
            )
            if len(items) == 1:
                here.variables[node.name] = items[0]
                return

    def race_(self, node, here):
        def run(call, options, here):
            raise Jump("leave", (yield from self.call(call, options, here)))

        jobs = [partial(run, *entrant) for entrant in node.entrants]
        (here.variables[node.name],) = yield from self.gather(
            jobs, {"on_error": "skip", "first": 1}, here
        )


def _cut(items, options):
    def size(group):
        return len(group) if "size" in options else sum((len(item) + 3) // 4 for item in group)

    groups = []
    for item in items:
        if groups and size([*groups[-1], item]) <= options.get("size", options.get("tokens")):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups
