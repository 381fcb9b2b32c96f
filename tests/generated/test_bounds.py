"""No random program does more than its bounds allow, however the world treats it."""

from collections import Counter

from hypothesis import given

import flowc
from flowc.compiler.analysis.bounds import bounds_of
from tests.generated.programs import cases
from tests.generated.script import Raise, Script
from tests.generated.stage import TOOLS, Stage
from tests.generated.test_programs import INPUT, run_numbers, store  # noqa: F401
from tests.support.soak import examples

CALLS_PER_TURN = 3


class Failing(Script):
    """Every request and call fails in a way that is worth retrying."""

    def begin(self, callee, subject):
        seconds, reply = super().begin(callee, subject)
        return seconds, Raise(ConnectionError) if callee in ("model", *TOOLS) else reply


class Stubborn(Script):
    """The model calls tools for as long as it has any, and never fits a schema."""

    def begin(self, callee, subject):
        seconds, reply = super().begin(callee, subject)
        if callee != "model":
            return seconds, reply
        _, tools, _, history = subject
        calls = [(tools[0], f"{len(history)}.{n}") for n in range(CALLS_PER_TURN) if tools]
        return seconds, calls or "unusable"


def test_no_run_exceeds_its_bounds(store):  # noqa: F811
    seen = Counter()

    @examples(40)
    @given(cases())
    def check(case):
        flow = flowc.loads(repr(case.program))
        bounds = bounds_of(flow.stage("core"), "main")
        for world in (Script, Failing, Stubborn):
            script = world(case.order, case.is_cancelled)
            Stage(store, f"run{next(run_numbers)}", script).run(flow, INPUT)
            made = Counter(callee for callee, _ in script.asked.elements())
            made["tools"] = sum(made[tool] for tool in TOOLS)
            limits = {"model": bounds.model_calls, "tools": bounds.tool_calls, **bounds.by_tool}
            for callee in (it for it in ("model", "tools", *TOOLS) if made[it]):
                most = limits[callee].at({"text": INPUT, "calls_per_turn": CALLS_PER_TURN})
                assert most is None or made[callee] <= most, callee
                seen.update(runs=1, bounded=most is not None, reached=made[callee] == most)
                seen.update(requests=callee == "model" and most is not None)

    check()
    assert seen["bounded"] > 0.7 * seen["runs"]
    assert seen["reached"] > 10
    assert seen["requests"] > 10
