"""What plans and decisions look like, and what can be wrong with a plan's order."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from flowc.compiler.ir.node import Json
from flowc.compiler.ir.semantics.wording import clip, listing, suggestion
from flowc.compiler.ir.types import (
    ANY,
    NONE,
    STR,
    Bounded,
    Default,
    DictType,
    Field,
    ListType,
    Record,
    Type,
    record,
    union,
)

MAX_STEPS: Final = 20
_ARGUMENTS: Final = DictType(item=ANY)


def plan_type(use: Type = STR) -> Type:
    """`use` is the type of what a step may name."""
    nothing = Default(value=None)
    fields = {
        "id": Field(type=Bounded(base=STR, min=1)),
        "task": Field(type=STR),
        "use": Field(type=use if use == NONE else union(use, NONE), default=nothing),
        "arguments": Field(type=union(_ARGUMENTS, NONE), default=nothing),
        "after": Field(type=ListType(item=STR), default=Default(value=[])),
    }
    return ListType(item=Record(fields=fields))


def decision_type(answer: Type, use: Type = STR) -> Type:
    arguments = Field(type=_ARGUMENTS, default=Default(value={}))
    call = Record(fields={"use": Field(type=use), "arguments": arguments})
    return union(call, record(answer=answer))


def plan_problems(
    steps: Sequence[Json], usable: Sequence[str], finished: Sequence[str], most: int
) -> list[str]:
    """Of steps that fit `plan_type`. They may come after those that have `finished`."""
    if len(steps) > most:
        return [f"the plan has {len(steps)} steps, and may have at most {most}"]
    ids = Counter(step["id"] for step in steps)
    problems = [f"{count} steps have the id `{clip(id)}`" for id, count in ids.items() if count > 1]
    for step in steps:
        faults = _faults_of(step, usable, finished, known=[*ids, *finished])
        problems += (f"step `{clip(step['id'])}` {fault}" for fault in faults)
    if not problems and (cycle := _cycle_in(steps)):
        chain = " after ".join(f"`{clip(id)}`" for id in cycle)
        problems.append(f"these steps wait for one another: {chain}")
    return problems


def _faults_of(
    step: Json, usable: Sequence[str], finished: Sequence[str], known: Sequence[str]
) -> list[str]:
    faults, use = [], step["use"]
    if step["id"] in finished:
        faults.append("has finished already: leave it out, or give new work a new id")
    if use is not None and use not in usable:
        choices = listing([f"`{name}`" for name in usable]) or "there are none"
        hint = suggestion(use, usable) or f" ({choices})"
        faults.append(f"uses `{clip(use)}`, which is not one of the tools or members{hint}")
    if use is None and step["arguments"]:
        faults.append("has `arguments`, but nothing to `use` them with")
    unknown = [id for id in step["after"] if id not in known]
    if unknown:
        hint = suggestion(unknown[0], known)
        faults.append(f"comes after `{clip(unknown[0])}`, which is the id of no step{hint}")
    return faults


def _cycle_in(steps: Sequence[Json]) -> list[str]:
    """One cycle, with its first id again at its end. Empty if there is none."""
    stuck = {step["id"]: step["after"] for step in steps}
    while free := [id for id, after in stuck.items() if stuck.keys().isdisjoint(after)]:
        for id in free:
            del stuck[id]
    if not stuck:
        return []
    path = [next(iter(stuck))]
    while path[-1] not in path[:-1]:
        path.append(next(id for id in stuck[path[-1]] if id in stuck))
    return path[path.index(path[-1]) :]
