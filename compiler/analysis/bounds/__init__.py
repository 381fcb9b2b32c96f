"""The most that a run of a flow can do, worked out from the core IR.

Each rewrite that writes a cycle leaves a `Cap` on it. One without, or whose cap depends on a value
of no known size, is unbounded. Crashes, and resuming a failed run, are outside the bounds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from flowc.compiler.analysis.bounds.amounts import ZERO, Amount, Why, greatest, least
from flowc.compiler.analysis.bounds.counting import Count, Counter
from flowc.compiler.analysis.bounds.frames import Frame, Program
from flowc.compiler.analysis.bounds.models import declared_price
from flowc.compiler.analysis.bounds.shapes import Input, Known, Typed, Value
from flowc.compiler.analysis.bounds.tallies import Chain, Step, Tally
from flowc.compiler.collector import collector_paused
from flowc.compiler.ir.module import Module
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.verify import verify

__all__ = ["Amount", "Bounds", "Step", "Why", "bounds_of", "declared_price"]


@dataclass(frozen=True)
class Bounds:
    model_calls: Amount
    tool_calls: Amount
    output_tokens: Amount
    by_model: Mapping[str, Amount]
    """Requests. A chain of models is one entry."""
    by_tool: Mapping[str, Amount]
    critical_path: tuple[Step, ...]
    critical_length: Amount
    _output: Mapping[str, tuple[Amount, list[Json]]] = field(repr=False)

    def output_cost(self, price_of: Callable[[Json], Fraction | None] = declared_price) -> Amount:
        """In dollars. `price_of` gives a lone model's, for a million tokens of output."""
        total = ZERO
        for label, (tokens, line) in self._output.items():
            unpriced = Amount.unbounded(f"no price is known for {label}")
            prices = (
                unpriced if it is None else Amount.of(it / 10**6) for it in map(price_of, line)
            )
            total += tokens * (greatest(prices) if line else unpriced)
        return total


@collector_paused()
def bounds_of(module: Module, flow: str) -> Bounds:
    """Raises `InvalidIR` unless the module is core IR."""
    verify(module, runnable=True, since=module)
    program, entry = Program(module), module.flows[flow]
    inputs = (Typed(entry.parameters, Input()),)

    def given(name: str) -> Value:
        if name in entry.parameters.fields:
            return program.estimates.field(inputs, name)
        return (Known(None),) if name[0] == "@" else ()

    counter = Counter(program)
    try:
        tally = counter.tally(Frame(program, entry.graph, given, None))
    except RecursionError:
        lost = Amount.unbounded(
            "its calls or assignments depend on one another too deeply to follow"
        )
        everything = [*map(Count, ("requests", "calls", "tokens")), Count("tokens", "a model")]
        everything += (Count("calls", tool) for tool in module.tools)
        tally = Tally(dict.fromkeys(everything, lost), Chain(lost))

    def each(of: str) -> dict[str, Amount]:
        counts = ((key, it) for key, it in tally.counts.items() if isinstance(key, Count))
        return {key.by: count for key, count in counts if key.of == of and key.by and count}

    def within(amount: Amount, total: Count) -> Amount:
        """A chain knows nothing of the calls that a manager rations, as the totals do."""
        most = tally.counts.get(total, amount)
        return amount if None in (amount.constant, most.constant) else least(amount, most)

    totals = {"model": Count("requests"), "tool": Count("calls")}
    return Bounds(
        model_calls=tally.counts.get(Count("requests"), ZERO),
        tool_calls=tally.counts.get(Count("calls"), ZERO),
        output_tokens=tally.counts.get(Count("tokens"), ZERO),
        by_model=each("requests"),
        by_tool=each("calls"),
        critical_path=tuple(
            it._replace(times=within(it.times, totals.get(it.kind, Count("steps"))))
            for it in tally.chain.steps()
        ),
        critical_length=within(tally.chain.length, Count("steps")),
        _output={label: (it, counter.models[label]) for label, it in each("tokens").items()},
    )
