"""The amount that a cap comes to."""

from collections.abc import Iterator
from typing import Final

from flowc.compiler.analysis.bounds.amounts import ZERO, Amount, Inputs, Quantity, greatest
from flowc.compiler.analysis.bounds.frames import Frame
from flowc.compiler.analysis.bounds.models import line_of
from flowc.compiler.analysis.bounds.shapes import Known, Shape, known
from flowc.compiler.ir.states import Cap

_UNKNOWNS: Final = {
    "calls_per_turn": "the most tool calls in one reply; an agent's `max_calls_per_turn` sets it",
    "summary_parts": 'the most requests that one summary takes, under `condense = "summarize"`',
    "models_in_chain": "the most models in a chain that is computed during the run",
}
_TREES: Final = {
    "groups": "the groups at all levels of a `reduce` of n items by that size",
    "levels": "the levels of a `reduce` of n items by that size",
}


def amount_of(frame: Frame, id: str, cap: Cap) -> Amount:
    if cap.most is None:
        return _unknown(cap)
    value, estimates = frame.before(id, cap.most), frame.program.estimates
    if cap.measure == "fallbacks":
        return greatest(_fallbacks(frame, shape, cap) for shape in value)
    most = estimates.most(value)
    if most.why:
        advice = "give the type that it comes from a `max`, or cut it with a slice or `min`"
        text = f"the number of {cap.counts} is not known before the run: {advice}"
        return Amount.unbounded(text, frame.graph.states[id].position)
    if cap.size is None:
        return most
    size = known(frame.before(id, cap.size))
    is_whole = size and isinstance(size.value, int)
    return _tree(cap.measure, most, max(size.value, 2) if size and is_whole else 2)


def _unknown(cap: Cap) -> Amount:
    return Amount.unknown(cap.counts, _UNKNOWNS.get(cap.counts, "only the run can tell"))


def _fallbacks(frame: Frame, model: Shape, cap: Cap) -> Amount:
    if isinstance(model, Known):
        return Amount.of(len(list(line_of(model.value))) - 1)
    return ZERO if frame.program.estimates.is_text(model) else _unknown(cap)


def _tree(measure: str, items: Amount, size: int) -> Amount:
    def widths(count: int) -> Iterator[int]:
        while count:
            yield (count := -(-count // size))
            if count == 1:
                return

    def at(inputs: Inputs) -> int | None:
        if (count := items.at(inputs)) is None:
            return None
        levels = list(widths(int(count)))
        return sum(levels) if measure == "groups" else len(levels)

    if items.constant is not None:
        return Amount.of(at({}) or 0)
    legend = items.legend | {f"{measure}(n, size)": _TREES[measure]}
    return Amount.of(Quantity(f"{measure}({items}, {size})", at, legend))
