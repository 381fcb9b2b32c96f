"""What can be said of a flow before it runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from flowc.compiler.analysis.bounds import Amount, Bounds, bounds_of
from flowc.compiler.analysis.bounds.models import OF_THE_RUN
from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.conform import build_check
from flowc.compiler.ir.semantics.faults import Fault
from flowc.compiler.ir.spelling import spell_field, spell_type
from flowc.compiler.ir.states import Position
from flowc.compiler.ir.types import Record
from flowc.engine.errors import Refused
from flowc.explaining.reaching import Kind, Reach, reach_of
from flowc.flows import Flow


@dataclass(frozen=True, repr=False)
class Explanation:
    _flow: Flow
    _bounds: Bounds
    _reach: Reach
    _inputs: dict[str, Json] | None
    _default: str | None

    def to_json(self) -> dict[str, Json]:
        """What `flowc explain --json` prints."""
        module, bounds = self._flow.ir, self._bounds
        entry = module.flows[self._flow.name]
        parameters = ", ".join(spell_field(*each) for each in entry.parameters.fields.items())
        return {
            "flow": self._flow.name,
            "signature": f"{self._flow.name}({parameters}) -> {spell_type(entry.returns)}",
            "bounds": {name: self._amount(amount) for name, amount in totals(bounds).items()},
            "critical_path": [
                {"name": step.name, "kind": step.kind, "times": self._amount(step.times)}
                | place(step.position)
                for step in bounds.critical_path
            ],
            **{f"{kind}s": self._things(kind) for kind in self._reach.routes},
            "questions": [
                {"kind": it.kind, "callee": it.callee, "always": it.always, "chain": [*it.chain]}
                | place(it.position)
                for it in self._reach.questions
            ],
            "starts": [
                {"kind": it.kind, "flow": it.flow, "chain": [*it.chain]} | place(it.position)
                for it in self._reach.starts
            ],
        }

    def __str__(self) -> str:
        from flowc.explaining.text import lines_of

        lines = lines_of(self.to_json())
        return "\n".join("".join(text for text, _ in line) for line in lines)

    __repr__ = __str__

    def _things(self, kind: Kind) -> list[Json]:
        counts = {"tool": self._bounds.by_tool, "model": self._by_model()}.get(kind)
        things = []
        for name, routes in sorted(self._reach.routes[kind].items()):
            thing: dict[str, Json] = {"name": name}
            if counts is not None:
                thing["calls"] = self._amount(counts[name]) if name in counts else None
            if kind == "tool":
                tool = self._flow.ir.tools.get(name)
                thing |= {mark: getattr(tool, mark, False) for mark in ("untrusted", "sensitive")}
            thing["routes"] = [
                {"chain": [*it.chain], "through": it.through} | place(it.position) for it in routes
            ]
            things.append(thing)
        return things

    def _by_model(self) -> dict[str, Amount]:
        """Any model of a chain might be sent all of the chain's requests."""
        counts: dict[str, Amount] = {}
        for label, amount in self._bounds.by_model.items():
            for name in label.replace(OF_THE_RUN, self._default or OF_THE_RUN).split(", "):
                counts[name] = counts[name] + amount if name in counts else amount
        return counts

    def _amount(self, amount: Amount) -> dict[str, Json]:
        value = amount.constant if self._inputs is None else amount.at(self._inputs)
        return {
            "formula": str(amount),
            "value": float(value) if isinstance(value, Fraction) else value,
            "where": dict(amount.legend),
            "why": {"text": amount.why.text} | place(amount.why.position) if amount.why else None,
        }


def explain(flow: Flow, inputs: Mapping[str, Json] | None, model: str | None) -> Explanation:
    default = model or os.environ.get("FLOWC_MODEL") or None
    reach = reach_of(flow.ir, flow.name, default, os.environ)
    given = _checked(flow, inputs) if inputs else None
    return Explanation(flow, bounds_of(flow.ir, flow.name), reach, given, default)


def totals(bounds: Bounds) -> dict[str, Amount]:
    return {
        "model_calls": bounds.model_calls,
        "tool_calls": bounds.tool_calls,
        "output_tokens": bounds.output_tokens,
        "output_cost": bounds.output_cost(),
        "critical_path": bounds.critical_length,
    }


def place(position: Position | None) -> dict[str, Json]:
    return {"file": position and position.file, "line": position and position.line}


def _checked(flow: Flow, inputs: Mapping[str, Json]) -> dict[str, Json]:
    """With the defaults filled in. An input that is left out stays a name in the formulas."""
    parameters = flow.ir.flows[flow.name].parameters.fields
    if unknown := sorted(inputs.keys() - parameters.keys()):
        takes = ", ".join(parameters) or "no inputs"
        raise Refused(f"there is no input {unknown[0]}; {flow.name} takes {takes}")
    some = Record(fields={name: field.but(required=False) for name, field in parameters.items()})
    try:
        checked: dict[str, Json] = build_check(some, flow.ir.types, "the inputs")(dict(inputs))
    except Fault as fault:
        raise Refused(str(fault)) from None
    return checked
